"""The last stage of training: a spelling network, which gives a vector to a word that has none.

It is a statistic network over the set of a word's character n-grams: each n-gram has a row, and the
word's vector is their sum over the root of their number. The rows are fitted by ridge regression to the
vectors of the known words.
"""

import numpy as np
import scipy.sparse

from sentstat.arrays import Array, Floats, unit_rows
from sentstat.text.vocabulary import Vocabulary

_COMMON_WORDS = 30_000  # Those whose misspellings are recognised.
_MOST_NGRAMS = 24_576
_PENALTY, _STEPS = 1.0, 12
_LENGTH = 0.9  # The length of a typical spelt vector, as a multiple of the word's weight.


def learn_spelling(vocabulary: Vocabulary, vectors: Floats) -> tuple[Vocabulary, Floats]:
    """The vocabulary with guessing turned on, and the rows of its n-grams.

    `vectors` are those of its words. Unknown words are rare ones, so the commonest are not fitted.
    """
    count = min(_MOST_NGRAMS, max(256, len(vocabulary)))
    vocabulary = vocabulary.with_guessing(count, _COMMON_WORDS)
    rare = slice(len(vocabulary) // 50, None)
    rows, offsets = vocabulary.ngram_sets(vocabulary.words[rare])
    sizes = np.diff(offsets)
    shares = np.repeat(sizes.clip(min=1) ** -0.5, sizes).astype(np.float32)
    sets = scipy.sparse.csr_array((shares, rows, offsets), shape=(len(sizes), count))
    targets = unit_rows(vectors[rare])
    # The mean is removed, or all unknown words would be alike.
    fitted = _ridge(sets, targets - targets.mean(0))
    # Some words are left with no n-grams, such as those of three letters.
    lengths = np.linalg.norm(sets[sizes > 0][::10] @ fitted, axis=1)
    return vocabulary, fitted * np.float32(
        _LENGTH / max(lengths.mean() if len(lengths) else 1, 0.3)
    )


def _ridge(inputs: Array, targets: Floats) -> Floats:
    """Preconditioned conjugate gradients on the normal equations, for all columns at once."""
    transposed = inputs.T.tocsr()
    diagonal = (transposed.power(2).sum(1) + _PENALTY).astype(np.float32)[:, None]
    residual = transposed @ targets
    solution, direction, previous = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(_STEPS):
        size = float(np.sum(residual**2 / diagonal, dtype=float))
        if size < 1e-12:
            break
        direction, previous = residual / diagonal + size / previous * direction, size
        product = transposed @ (inputs @ direction) + _PENALTY * direction
        step = size / float(np.sum(direction * product, dtype=float))
        solution, residual = solution + step * direction, residual - step * product
    return solution
