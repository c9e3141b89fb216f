"""The encoder's kernel: from joined UTF-8 texts to each text's pooled statistic."""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Floats, Keys
from sentstat.text.native import LINE, add_nibbles, kernel, prefetch, reordering_step, step
from sentstat.text.scanner import scan
from sentstat.text.vocabulary import look_up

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


@step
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
    table: Bytes,
    factors: Floats,
    once: bool,
    unit: bool,
    totals: Floats,
    evidence: Floats,
) -> None:
    """Fill `totals` (texts, d), at unit length if `unit`, and `evidence` (texts,).

    `factors` holds each row's scale and weight, then 0 and the weight for `NUMBER` and `UNKNOWN`.
    """
    _, _, keys, offsets = scan(source, entries, strings)
    rows, places, offsets = look_up(keys, offsets, slots, once)
    size, stride = totals.shape[1], table.shape[1]
    half = size // 2
    starts, scales = np.empty(len(rows), np.int64), np.empty(len(rows), np.float32)
    weights = np.empty(len(rows), np.float32)
    for word in range(len(rows)):
        # A word outside the vocabulary adds row 0 at scale 0, which spares the loops a branch.
        starts[word] = max(rows[word], 0) * stride
        scales[word], weights[word] = factors[rows[word], 0], factors[rows[word], 1]

    sums = np.empty(2 * stride, np.float32)
    for text in range(len(totals)):
        first, last = offsets[text], offsets[text + 1]
        for run in range(first, max(last, first + 1), _RUN):
            end = min(run + _RUN, last)
            for word in range(run + _RUN, min(end + _RUN, len(rows))):
                for column in range(0, stride, LINE):
                    prefetch(table, starts[np.uint64(word)] + column)
            for column in range(0, stride, LINE):
                add_nibbles(sums, column, table, starts, scales, run, end, run > first)
        squared_weights = 0.0
        for word in range(first, last):
            weight = weights[np.uint64(word)]
            squared_weights += weight * weight
            if rows[np.uint64(word)] < 0:
                for part in range(CODE_SIZE):
                    dimension, value = code_entry(np.int64(keys[places[word]]), part, size)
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
