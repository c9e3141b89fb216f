"""The product of a sparse matrix and a dense one."""

import numpy as np

from sentstat.arrays import Array, Floats, Indices
from sentstat.jit import kernel, prefetch

_AHEAD = 4


def add_rows(
    totals: Floats, targets: Array, rows: Floats, sources: Array, factors: Array
) -> Floats:
    """Add `factors[i] * rows[sources[i]]` to `totals[targets[i]]` for every i, and return `totals`."""
    indices = (np.ascontiguousarray(each, np.int64) for each in (targets, sources))
    _add_rows(
        totals, np.ascontiguousarray(rows), *indices, np.ascontiguousarray(factors, np.float32)
    )
    return totals


@kernel
def _add_rows(
    totals: Floats, rows: Floats, targets: Indices, sources: Indices, factors: Floats
) -> None:
    size = rows.shape[1]
    for at in range(len(factors)):
        later = min(at + _AHEAD, len(factors) - 1)
        for column in range(0, size, 16):
            prefetch(rows, sources[later] * size + column)
            prefetch(totals, targets[later] * size + column)
        total, row, factor = totals[targets[at]], rows[sources[at]], factors[at]
        for column in range(size):
            total[column] += factor * row[column]


def group_means(rows: Floats, groups: Indices) -> Floats:
    """The mean of the rows of each group. The groups are numbered from 0; an empty one gets zeros."""
    sizes = np.bincount(groups)
    totals = np.zeros((len(sizes), rows.shape[1]), np.float32)
    return add_rows(totals, groups, rows, np.arange(len(rows)), 1 / sizes[groups])
