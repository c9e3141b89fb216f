"""Text to posteriors with NumPy and Numba. Nothing here imports torch."""
