"""The encoder's kernel: from joined UTF-8 texts to each text's pooled statistic."""

from functools import cache
from typing import Any

import numpy as np
from numba import carray, typeof

from sentstat.arrays import Bytes, Floats, Indices
from sentstat.jit import (
    AHEAD,
    LINE,
    add_nibbles,
    inner_step,
    kernel,
    pointer,
    prefetch,
    reordering_step,
)
from sentstat.text.memory import STACK_WORDS, allocate, stack_memory
from sentstat.text.pieces import read

CODE_SIZE = 8
"""How many dimensions are not zero in the code of an unknown word."""
UNIT = np.empty(0, np.float32)
"""In place of the evidence: none is wanted, and the totals are to have unit length."""

_RUN = 32  # Rows that are added at a time, so that they stay in the first-level cache.


class Tables:
    """A model's arrays, and one `address` by which the kernel finds them while this object lives.

    Passing each array by itself would take longer than encoding a sentence does. `vocabulary` is a
    vocabulary's `tables`. `constants` has the scale and weight of each row, `NUMBER` and `UNKNOWN`.
    """

    def __init__(self, vocabulary: tuple[Any, ...], table: Bytes, constants: Floats) -> None:
        self._arrays = [
            np.ascontiguousarray(each) for each in (*vocabulary, _aligned(table), constants)
        ]
        self._directory = np.array(
            [(a.ctypes.data, len(a), a.shape[-1]) for a in self._arrays], np.int64
        )
        self.address: int = self._directory.ctypes.data


@cache
def compiled_pool() -> Any:
    """`_pool`, to be called without Numba's check of the types of its arguments."""
    examples = b"", 0, np.empty((0, 0), np.float32), UNIT
    return _pool.compile(tuple(map(typeof, examples)))


def _aligned(table: Bytes) -> Bytes:
    """A copy of the table in which each row fills whole cache lines."""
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
def _pool(source: bytes, address: int, totals: Floats, evidence: Floats) -> None:
    """Fill the contiguous `totals` (texts, d) and `evidence` (texts,), by a model's `Tables`."""
    addresses = carray(pointer(address), (8, 3), np.int64)
    vocabulary = (
        carray(pointer(addresses[0, 0]), addresses[0, 1], np.uint32),
        carray(pointer(addresses[1, 0]), addresses[1, 1], np.uint8),
        carray(pointer(addresses[2, 0]), addresses[2, 1], np.uint64),
        carray(pointer(addresses[3, 0]), addresses[3, 1], np.uint8),
        carray(pointer(addresses[4, 0]), addresses[4, 1], np.uint32),
        carray(pointer(addresses[5, 0]), addresses[5, 1], np.int64),
    )
    table = carray(pointer(addresses[6, 0]), (addresses[6, 1], addresses[6, 2]), np.uint8)
    constants = carray(pointer(addresses[7, 0]), (addresses[7, 1], 2), np.float32)
    arena = carray(stack_memory(), STACK_WORDS, np.int64)
    arena[0] = 1
    rows, keys, factors, _, offsets = read(source, vocabulary, False, arena)[2]
    count = offsets[-1]
    memory = allocate(arena, 3 * count + AHEAD + 1 + table.shape[1])
    starts, coded = memory[: count + AHEAD], memory[count + AHEAD : 2 * count + AHEAD + 1]
    floats = memory[2 * count + AHEAD + 1 :].view(np.float32)
    pieces = keys, starts, floats[:count], floats[count : 2 * count], coded
    _gather(rows, factors, table, constants, pieces)
    _add_up(pieces, offsets, table, floats[2 * count :], totals, evidence)


@inner_step
def _gather(rows: Indices, factors: Floats, table: Bytes, constants: Floats, pieces: Any) -> None:
    """Fill in each piece's start in the table, scale and weight, and list the pieces that are codes."""
    _, starts, scales, weights, coded = pieces
    for piece in range(min(len(scales), AHEAD)):
        for column in range(0, table.shape[1], LINE):
            prefetch(table, max(rows[piece], 0) * table.shape[1] + column)
    codes = 0
    for piece in range(len(scales)):
        # A code adds row 0 at scale 0, so that the loops need no branch.
        row, factor = rows[piece], factors[piece]
        starts[piece] = max(row, 0) * table.shape[1]
        scales[piece], weights[piece] = constants[row, 0] * factor, constants[row, 1] * factor
        coded[np.uint64(codes)] = piece
        codes += row < 0
    coded[codes], after = len(scales), starts[len(scales) :]
    for piece in range(AHEAD):
        after[piece] = 0


@inner_step
def _add_up(
    pieces: Any, offsets: Indices, table: Bytes, sums: Floats, totals: Floats, evidence: Floats
) -> None:
    keys, starts, scales, weights, coded = pieces
    size, stride = totals.shape[1], table.shape[1]
    half, code = size // 2, 0
    for text in range(len(totals)):
        first, last = offsets[text], offsets[text + 1]
        for run in range(first, max(last, first + 1), _RUN):
            for column in range(0, stride, LINE):
                add_nibbles(
                    sums, column, table, starts, scales, run, min(run + _RUN, last), run > first
                )
        while coded[code] < last:
            key, weight, code = np.int64(keys[coded[code]]), weights[coded[code]], code + 1
            for part in range(CODE_SIZE):
                dimension, value = code_entry(key, part, size)
                sums[np.uint64(dimension + (stride - half) * (dimension >= half))] += weight * value
        if len(evidence):
            squared_weights = 0.0
            for weight in weights[first:last]:
                squared_weights += weight * weight
            evidence[text] = squared_weights
        _write_row(totals, text, sums, not len(evidence))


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
