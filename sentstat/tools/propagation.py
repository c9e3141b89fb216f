"""Label propagation: what rows without labels say about a text's class."""

import numpy as np

from sentstat.arrays import Floats
from sentstat.index.graph import links, neighbours
from sentstat.sparse import add_rows

# Chosen on the training splits of BANKING77 and HWU64.
_NEIGHBOURS, _ROUNDS, _NEIGHBOUR_SHARE = 10, 10, 0.8
_EXAMPLE_WEIGHT, _SMOOTHING = 50, 0.003


class Propagation:
    """Spreads beliefs about the classes along the links between near rows.

    vectors: the rows' embeddings, the `examples` first. beliefs: (rows, classes), each row's probabilities.
    """

    def __init__(
        self, vectors: Floats, beliefs: Floats, examples: int, threads: int | None
    ) -> None:
        self._vectors, self._threads = vectors, threads
        first, second, strengths = links(vectors, _NEIGHBOURS, threads)
        spread = own = np.vstack([_EXAMPLE_WEIGHT * beliefs[:examples], beliefs[examples:]])
        for _ in range(_ROUNDS):
            spread = add_rows(
                (1 - _NEIGHBOUR_SHARE) * own, first, spread, second, _NEIGHBOUR_SHARE * strengths
            )
        spread /= spread.sum(0) ** 0.5  # Without this, a class that starts large takes over.
        self._beliefs = spread / spread.sum(1, keepdims=True)

    def votes(self, vectors: Floats) -> Floats:
        """(n, classes), all positive: the beliefs of each embedding's nearest rows, by their nearness."""
        texts, rows, cosines = neighbours(vectors, self._vectors, _NEIGHBOURS, self._threads)
        votes = np.full((len(vectors), self._beliefs.shape[1]), _SMOOTHING, np.float32)
        return add_rows(votes, texts, self._beliefs, rows, cosines.clip(min=0) ** 3)
