"""Sets of video frames of one face: conditioned samples and new faces."""
