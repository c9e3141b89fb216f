"""Scoring encoders on SentEval's tasks."""

from enum import StrEnum


class Measure(StrEnum):
    """How two sentences are compared."""

    KL = "kl"
    SYMMETRIC = "symmetric"
    COSINE = "cosine"
