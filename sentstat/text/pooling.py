"""The encoder's kernel: from joined UTF-8 texts to each text's pooled statistic."""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Floats, Indices, Keys
from sentstat.jit import LINE, add_nibbles, inner_step, kernel, prefetch, reordering_step
from sentstat.text.pieces import read

CODE_SIZE = 8
"""How many dimensions are not zero in the code of an unknown word."""

_RUN = 32  # Words that are added at a time, while the rows of those as far ahead are fetched.


def aligned(table: Bytes) -> Bytes:
    """A copy of the table in which each row fills whole cache lines, as `pool` needs it."""
    count, stride = len(table), -(-table.shape[1] // LINE) * LINE
    memory = np.empty(count * stride + LINE, np.uint8)
    copy = memory[-memory.ctypes.data % LINE :][: count * stride].reshape(count, stride)
    copy[:, : table.shape[1]], copy[:, table.shape[1] :] = table, 0
    return copy


@inner_step
def code_entry(key: Any, part: Any, size: Any) -> tuple[Any, Any]:
    """The dimension and value of one entry of an unknown word's unit-length code.

    Byte `part` of the key picks a sign, and a dimension in that eighth of the `size` dimensions.
    It also runs as plain NumPy, on keys viewed as int64.
    """
    byte = (key >> 8 * part) & 255
    span = size // CODE_SIZE
    return part * span + ((byte >> 1) * span >> 7), (1 - 2 * (byte & 1)) * CODE_SIZE**-0.5


@kernel
def pool(
    source: bytes,
    entries: Any,
    strings: Bytes,
    slots: Keys,
    letters: Bytes,
    edits: Any,
    rules: Indices,
    table: Bytes,
    constants: Floats,
    unit: bool,
    totals: Floats,
    evidence: Floats,
) -> None:
    """Fill `totals` (texts, d), at unit length if `unit`, and `evidence` (texts,).

    The arguments from `entries` to `rules` are a vocabulary's `tables`. `constants` holds each row's
    scale and weight, then 0 and the weight for `NUMBER` and `UNKNOWN`.
    """
    pieces = read(source, entries, strings, slots, letters, edits, rules, False)[2]
    rows, keys, factors, _, offsets = pieces
    starts, scratch = np.empty(offsets[-1], np.int64), np.empty((2, offsets[-1]), np.float32)
    _gather(rows, factors, table, constants, starts, scratch[0], scratch[1])
    words = (keys, rows, starts, scratch[0], scratch[1])
    _add_up(words, offsets, table, unit, np.empty(2 * table.shape[1], np.float32), totals, evidence)


@inner_step
def _gather(
    rows: Indices,
    factors: Floats,
    table: Bytes,
    constants: Floats,
    starts: Indices,
    scales: Floats,
    weights: Floats,
) -> None:
    for piece in range(len(starts)):
        # A piece with no row adds row 0 at scale 0, which spares the loops a branch.
        row, factor = rows[piece], factors[piece]
        starts[piece] = max(row, 0) * table.shape[1]
        scales[piece], weights[piece] = constants[row, 0] * factor, constants[row, 1] * factor
    _fetch(table, starts, 0, _RUN)


@inner_step
def _fetch(table: Bytes, starts: Indices, first: int, last: int) -> None:
    for word in range(first, min(last, len(starts))):
        for column in range(0, table.shape[1], LINE):
            prefetch(table, starts[np.uint64(word)] + column)


@inner_step
def _add_up(
    words: Any,
    offsets: Indices,
    table: Bytes,
    unit: bool,
    sums: Floats,
    totals: Floats,
    evidence: Floats,
) -> None:
    keys, rows, starts, scales, weights = words
    size, stride = totals.shape[1], table.shape[1]
    half = size // 2
    for text in range(len(totals)):
        first, last = offsets[text], offsets[text + 1]
        for run in range(first, max(last, first + 1), _RUN):
            end = min(run + _RUN, last)
            _fetch(table, starts, run + _RUN, end + _RUN)
            for column in range(0, stride, LINE):
                add_nibbles(sums, column, table, starts, scales, run, end, run > first)
        squared_weights = 0.0
        for word in range(first, last):
            weight = weights[np.uint64(word)]
            squared_weights += weight * weight
            if rows[np.uint64(word)] < 0:
                for part in range(CODE_SIZE):
                    dimension, value = code_entry(np.int64(keys[word]), part, size)
                    sums[dimension + (stride - half) * (dimension >= half)] += weight * value
        evidence[text] = squared_weights
        _write_row(totals, text, sums, unit)


@reordering_step
def _write_row(totals: Floats, text: int, sums: Floats, unit: bool) -> None:
    half, stride = np.uint64(totals.shape[1] // 2), np.uint64(len(sums) // 2)
    squared_length = np.float32(0)
    for at in range(half):
        squared_length += sums[at] * sums[at] + sums[stride + at] * sums[stride + at]
    scale = np.float32(1 / np.sqrt(squared_length) if unit and squared_length > 0 else 1)
    for at in range(half):
        totals[text, at] = sums[at] * scale
        totals[text, half + at] = sums[stride + at] * scale
