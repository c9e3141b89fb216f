"""The graph that links each row to its nearest rows."""

import numpy as np

from sentstat.arrays import Floats, Indices
from sentstat.index.nearest import Nearest

_BLOCK = 2048


def neighbours(
    queries: Floats, rows: Floats, k: int, threads: int | None
) -> tuple[Indices, Indices, Floats]:
    """As three columns: each query, each of its `k` nearest rows by inner product, and that product."""
    nearest = Nearest(queries, k, threads)
    for start in range(0, len(rows), _BLOCK):
        nearest.offer(start, rows[start : start + _BLOCK])
    return nearest.result()


def links(vectors: Floats, k: int, threads: int | None) -> tuple[Indices, Indices, Floats]:
    """Links from each unit vector to its `k` nearest others, and back: both ends, and the strength.

    A link is weaker the further apart its ends are, and the more links they have.
    """
    first, second, cosines = neighbours(vectors, vectors, k + 1, threads)
    strengths = np.tile(cosines.clip(min=0) ** 3 * (first != second), 2)
    first, second = np.append(first, second), np.append(second, first)
    degrees = np.bincount(first, strengths, len(vectors)) + 1e-3
    return first, second, (strengths / np.sqrt(degrees[first] * degrees[second])).astype(np.float32)
