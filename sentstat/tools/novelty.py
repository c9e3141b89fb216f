"""Whether a text belongs to any of a classifier's classes, or to none of them."""

import numpy as np

from sentstat.arrays import Floats, Indices, unit_rows, whitening
from sentstat.sparse import group_means
from sentstat.text.encoder import Encoder

# Chosen on the training splits of BANKING77 and HWU64.
_COMMON_WORDS, _SHRINKAGE = 3000, 1.0
_USUAL_TIGHTNESS, _PRIOR_EXAMPLES = 0.5, 4.0
_BASE, _SLOPE, _STEEPNESS = 0.01, 0.4, 18.0


class Novelty:
    """A text belongs to a class if its cosine with the class's mean passes that class's cut-off.

    The cut-off rises with the class's tightness: how near each example is to the mean of the others.
    Directions that the language's commonest words share count for less, since any two texts have them.
    """

    def __init__(self, encoder: Encoder, examples: list[str], owners: Indices) -> None:
        """`owners` has the number of each example's class."""
        self._encoder = encoder
        common = encoder.encode(encoder.model.words[:_COMMON_WORDS])
        shares = (np.arange(len(common), dtype=np.float32) + 10) ** -0.5
        self._transform = whitening(common * shares[:, None], _SHRINKAGE)
        vectors = self._directions(examples)
        sizes = np.bincount(owners)
        sums = group_means(vectors, owners) * sizes[:, None].astype(np.float32)
        self._means = unit_rows(sums)
        # A lone example has no others, and adds 0 to these totals.
        totals = np.bincount(owners, (vectors * unit_rows(sums[owners] - vectors)).sum(1))
        counts = sizes * (sizes > 1)
        overall = (totals.sum() + _PRIOR_EXAMPLES * _USUAL_TIGHTNESS) / (
            counts.sum() + _PRIOR_EXAMPLES
        )
        tightness = (totals + _PRIOR_EXAMPLES * overall) / (counts + _PRIOR_EXAMPLES)
        self._cutoffs = (_BASE + _SLOPE * tightness).astype(np.float32)

    def belonging(self, texts: list[str]) -> Floats:
        """For each text, the probability that it is of some class: 0.5 at the cut-off."""
        margins = self._directions(texts) @ self._means.T - self._cutoffs
        return 1 / (1 + np.exp(-_STEEPNESS * margins.max(1)))

    def _directions(self, texts: list[str]) -> Floats:
        return unit_rows(self._encoder.encode(texts) @ self._transform)
