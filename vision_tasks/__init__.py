"""The Neural Statistician's image and point-set experiments, on `sentstat.core`."""
