"""The `prepare`, `batcher` and `similarity` hooks that SentEval itself calls."""

from collections.abc import MutableMapping, Sequence
from typing import Any

import numpy as np

from sentstat.arrays import Floats
from sentstat.gaussian import Gaussian
from sentstat.text.encoder import Encoder


class SentEvalHooks:
    """The three functions that SentEval calls, for an `encoder` or else the bundled one."""

    def __init__(self, encoder: Encoder | None = None) -> None:
        self.encoder = encoder or Encoder.load()

    def prepare(self, params: MutableMapping[str, Any], samples: Sequence[Sequence[str]]) -> None:
        """Does nothing with `params` or `samples`: the model is not fitted to a task."""

    def batcher(self, params: MutableMapping[str, Any], batch: Sequence[Sequence[str]]) -> Floats:
        """Returns a row for each tokenised sentence of the `batch`.

        If the task in `params` is one of STS12-16, a row is the posterior's mean and then its variance.
        Otherwise it is the embedding.
        """
        texts = [" ".join(words) for words in batch]
        if not params["current_task"].startswith("STS1"):
            return self.encoder.encode(texts)
        posterior = self.encoder.posterior(texts)
        return np.hstack([posterior.mean, posterior.variance])

    def similarity(self, first: Floats, second: Floats) -> float:
        """Returns the similarity of the posteriors in the rows `first` and `second`."""
        a, b = (Gaussian(*np.split(row, 2)) for row in (first, second))
        return float(self.encoder.similarity_pairwise(a, b)[0])
