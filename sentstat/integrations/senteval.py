"""The `prepare`, `batcher` and `similarity` hooks that SentEval itself calls."""

from collections.abc import MutableMapping, Sequence
from typing import Any

import numpy as np

from sentstat.arrays import Floats
from sentstat.gaussian import Gaussian
from sentstat.text.encoder import Encoder


class SentEvalHooks:
    """For STS12-16 a row holds the mean and then the variance; for other tasks it is `encode`'s."""

    def __init__(self, encoder: Encoder | None = None) -> None:
        self.encoder = encoder or Encoder.load()

    def prepare(self, params: MutableMapping[str, Any], samples: Sequence[Sequence[str]]) -> None:
        """Nothing is fitted to a task's sentences."""

    def batcher(self, params: MutableMapping[str, Any], batch: Sequence[Sequence[str]]) -> Floats:
        texts = [" ".join(words) for words in batch]
        if not params["current_task"].startswith("STS1"):
            return self.encoder.encode(texts)
        posterior = self.encoder.posterior(texts)
        return np.hstack([posterior.mean, posterior.variance])

    def similarity(self, first: Floats, second: Floats) -> float:
        a, b = (Gaussian(*np.split(row, 2)) for row in (first, second))
        return float(self.encoder.similarity_pairwise(a, b)[0])
