"""Digits as sets of points: conditioned samples and summaries."""
