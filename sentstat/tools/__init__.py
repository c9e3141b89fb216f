"""Jobs done with an encoder. Each command is a thin call to one of these."""

DEDUPE_THRESHOLD = 0.9
"""Chosen on MRPC's training pairs; see `benchmarks.tasks`."""
PLOT_POINTS = 20_000
