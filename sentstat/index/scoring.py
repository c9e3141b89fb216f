"""The kernels of a search. Each works on one segment, for a block of queries.

A damaged file may give them any values, so they index only by slices, masks and 16-bit rows.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Floats, Indices, Keys
from sentstat.index.segments import MOST_ROWS, slot_of
from sentstat.jit import (
    LINE,
    floats_at_least,
    inlined_step,
    inner_step,
    kernel,
    lowest_bit,
    nibble_product,
    prefetch,
    step,
)

EMPTY = np.iinfo(np.int64).min
"""A free place in a min-heap of a query's best rows. An entry is `score << ROW_BITS | ~row`."""
SCORE_STEP, ROW_BITS = 2.0**-20, 36


@kernel
def count_frequencies(wanted: Keys, keys: Keys, postings: Any, frequencies: Indices) -> None:
    """Add to `frequencies` the number of rows that hold each wanted term."""
    for at in range(len(wanted)):
        prefetch(keys, wanted[min(at + 16, len(wanted) - 1)] & np.uint64(len(keys) - 1))
        slot = slot_of(keys, wanted[at])
        if keys[slot]:
            frequencies[at] += max(
                0, np.int64(postings[slot + np.uint64(1)]) - np.int64(postings[slot])
            )


@kernel
def offer_matches(query: Any, segment: Any, first_row: int, heaps: Indices) -> None:
    """Offer each heap the rows that hold a term of its query, by their lexical scores."""
    lists, norms, scores = _prepare(query, segment)
    for number in range(len(heaps)):
        heap = heaps[number]
        _add_terms(query, segment, lists, number, norms, scores)
        least = max(_score(heap[0]), np.float32(SCORE_STEP))
        for start in range(0, len(segment[4]), LINE):
            entering = floats_at_least(scores, start, least)
            while entering:
                row, entering = start + lowest_bit(entering), entering & entering - np.uint64(1)
                if scores[row] >= least:
                    least = max(least, _offer(heap, scores[row], first_row + row))


@kernel
def add_cosines(
    directions: Any, vectors: Bytes, scales: Floats, rows: Indices, owners: Indices, scores: Floats
) -> None:
    """Add to each score the product of one of the queries' `directions` and one of the rows."""
    levels, factors, middles = directions
    for at in range(len(rows)):
        for column in range(0, vectors.shape[1], 64):
            prefetch(vectors, rows[min(at + 8, len(rows) - 1)] * vectors.shape[1] + column)
        row, query = rows[at], owners[at]
        scores[at] += _product(levels, middles, query, vectors, row) * factors[query] * scales[row]


@kernel
def offer_all(
    query: Any,
    directions: Any,
    segment: Any,
    vectors: Bytes,
    scales: Floats,
    first_row: int,
    heaps: Indices,
) -> None:
    """Offer each heap every row that has words, by its whole score."""
    lists, norms, scores = _prepare(query, segment)
    levels, factors, middles = directions
    for number in range(len(heaps)):
        heap = heaps[number]
        _add_terms(query, segment, lists, number, norms, scores)
        least = _score(heap[0])
        for row in range(len(scales)):
            score = (
                scores[row]
                + _product(levels, middles, number, vectors, row) * factors[number] * scales[row]
            )
            if score >= least and segment[4][row] > 0:
                least = _offer(heap, score, first_row + row)


@step
def _prepare(query: Any, segment: Any) -> tuple[Indices, Floats, Floats]:
    """Where the postings of each term start and end, each row's length norm, and room for scores."""
    wanted = query[0]
    keys, postings, _, _, lengths, least, slope = segment
    lists, norms = np.empty((len(wanted), 2), np.int64), np.empty(MOST_ROWS, np.float32)
    for at in range(len(wanted)):
        later = wanted[min(at + 16, len(wanted) - 1)] & np.uint64(len(keys) - 1)
        prefetch(keys, later)
        prefetch(postings, later)
        slot = slot_of(keys, wanted[at])
        lists[at, 0], lists[at, 1] = postings[slot], postings[slot + np.uint64(1)]
    for row in range(len(lengths)):
        norms[row] = least + slope * lengths[row]
    return lists, norms, np.empty(MOST_ROWS + LINE, np.float32)


@inlined_step
def _add_terms(
    query: Any, segment: Any, lists: Indices, number: int, norms: Floats, scores: Floats
) -> None:
    """Fill `scores` by BM25: a term adds its weight times count / (count + norm), and its bonus."""
    _, weights, bonuses, offsets = query
    for row in range(len(segment[4]) + LINE):
        scores[row] = 0
    for term in range(offsets[number], offsets[number + 1]):
        later = lists[min(term + 2, len(lists) - 1), 0]
        if later < len(segment[2]):
            prefetch(segment[2], later)
            prefetch(segment[3], later)
        rows = segment[2][lists[term, 0] : lists[term, 1]]
        counts = segment[3][lists[term, 0] : lists[term, 1]]
        weight, bonus = weights[term], bonuses[term]
        for at in range(np.uint64(len(rows))):
            count = np.float32(counts[at])
            scores[rows[at]] += weight * count / (count + norms[rows[at]]) + bonus


@inlined_step
def _product(levels: Any, middles: Any, query: int, vectors: Bytes, row: int) -> Any:
    """The inner product of a quantised query and row. `middles` corrects for the rows' zero point."""
    width = vectors.shape[1]
    return np.float32(
        np.int16(
            nibble_product(levels, 2 * width * query, vectors, width * row, width) - middles[query]
        )
    )


@inner_step
def _score(entry: int) -> Any:
    """The least score that may displace this entry."""
    return np.float32(((entry >> ROW_BITS) - 1) * SCORE_STEP)


@inner_step
def _offer(heap: Indices, score: Any, row: int) -> Any:
    """Put a row in the heap if it beats the worst. Returns the least score that may enter now."""
    entry, at = np.int64(np.rint(score / SCORE_STEP)) << ROW_BITS | (1 << ROW_BITS) - 1 - row, 0
    if entry > heap[0]:
        while 2 * at + 1 < len(heap):
            child = 2 * at + 1
            child += child + 1 < len(heap) and heap[child + 1] < heap[child]
            if heap[child] >= entry:
                break
            heap[at], at = heap[child], child
        heap[at] = entry
    return _score(heap[0])
