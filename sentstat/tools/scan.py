"""Where two samples differ: a scan statistic with a permutation test.

A region is a point and some of its nearest. It is a change if its mix of old and new rows is further from
the usual than any region's is in 98% of random shuffles of the rows.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Floats, Indices, unit_rows
from sentstat.jit import inlined_step, kernel

_NEAREST, _WIDE_CENTRES, _WIDE_COSINE = 100, 200, 0.3
_SHUFFLES, _CONFIDENCE = 400, 0.98
_SAME_TOPIC = 0.75  # The cosine above which two regions that changed alike are one.


def changed_regions(vectors: Floats, counts: Indices, random: np.random.Generator) -> Indices:
    """For each point, the number of the change that it is in, or -1.

    `vectors` are the points, at unit length, and `counts` (2, points) has each one's old and new rows.
    """
    order, offsets = _rankings(vectors, random)
    sizes, totals = counts.sum(0), counts.sum(1)
    rows = np.arange(totals.sum() + 1)
    table = rows * np.log(rows.clip(min=1))
    shuffled = random.multivariate_hypergeometric(sizes, totals[1], _SHUFFLES, "count")
    by_chance = _scan(order, offsets, sizes, shuffled.T.astype(np.int32, order="C"), totals, table)[
        0
    ]
    cutoff = np.quantile(by_chance, _CONFIDENCE) + 1e-6
    left, regions = counts.copy(), np.full(len(vectors), -1)
    found: list[tuple[bool, Floats]] = []
    while True:
        # A large change would make all else seem to shrink, so the usual mix is that of what is left.
        usual = left.sum(1) if (2 * left.sum(1) >= totals).all() else totals
        new = left[1, :, None].astype(np.int32)
        (ratio,), ((start, end),) = _scan(order, offsets, left.sum(0), new, usual, table)
        if ratio <= cutoff:
            return regions
        points = order[start:end][left[:, order[start:end]].any(0)]
        grew = bool((left[:, points].sum(1) / usual).argmax())
        centre = unit_rows(vectors[points].sum(0, keepdims=True))[0]
        same = (
            at
            for at, each in enumerate(found)
            if each[0] == grew and each[1] @ centre > _SAME_TOPIC
        )
        regions[points] = number = next(same, len(found))
        found += [(grew, centre)] * (number == len(found))
        left[:, points] = 0


def _rankings(vectors: Floats, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Lists of points, nearest first, end to end: a short one around every point and some long ones."""
    lists, count = [], min(_NEAREST, len(vectors))
    for start in range(0, len(vectors), 256):
        distances = -(vectors[start : start + 256] @ vectors.T)
        near = np.argpartition(distances, count - 1)[:, :count]
        distances = np.take_along_axis(distances, near, 1)
        near = np.take_along_axis(near, distances.argsort(kind="stable"), 1)
        lists += [
            each[:size]
            for each, size in zip(near, (distances <= -_WIDE_COSINE).sum(1), strict=True)
        ]
    for cosines in vectors[random.permutation(len(vectors))[:_WIDE_CENTRES]] @ vectors.T:
        near = np.flatnonzero(cosines >= _WIDE_COSINE)
        lists.append(near[np.argsort(-cosines[near], kind="stable")])
    return np.concatenate(lists), np.cumsum([0, *map(len, lists)])


@kernel
def _scan(
    order: Indices, offsets: Indices, sizes: Indices, new: Any, totals: Indices, table: Any
) -> Any:
    """For each column of `new`, the best log-likelihood ratio of a list's prefix, and its span in `order`.

    `sizes` has each point's rows, and `new` (points, columns) how many of them are new.
    """
    columns = new.shape[1]
    best = np.zeros(columns)
    spans = np.zeros((columns, 2), np.int64)
    sums = np.zeros(columns, np.int32)
    for number in range(len(offsets) - 1):
        first, last = offsets[number], offsets[number + 1]
        rows = tested = 0
        sums.fill(0)
        for at in range(first, last):
            own, rows = new[order[at]], rows + sizes[order[at]]
            for column in range(columns):
                sums[column] += own[column]
            # A region is tested each time that it has grown by 8%.
            if rows < max(4, 1.08 * tested) and at < last - 1:
                continue
            tested = rows
            for column in range(columns):
                found = log_likelihood_ratio(sums[column], rows, totals, table)
                if found > best[column]:
                    best[column], spans[column, 0], spans[column, 1] = found, first, at + 1
    return best, spans


@inlined_step
def log_likelihood_ratio(new: int, rows: int, totals: Indices, table: Any) -> float:
    """For a region's own share of new rows, against one share for all. `table[n]` is n ln n."""
    old, whole = rows - new, totals[0] + totals[1]
    inside = table[old] + table[new] - table[rows]
    outside = table[totals[0] - old] + table[totals[1] - new] - table[whole - rows]
    return inside + outside - (table[totals[0]] + table[totals[1]] - table[whole])
