"""Scoring encoders on SentEval's tasks, and on retrieval."""

from enum import StrEnum


class Measure(StrEnum):
    """How two sentences are compared."""

    KL = "kl"
    SYMMETRIC = "symmetric"
    COSINE = "cosine"


class Ranking(StrEnum):
    """How documents are ranked for a query."""

    HYBRID = "hybrid"
    KL = "kl"
    COSINE = "cosine"
