"""Embeddings as JSON. A general library takes several times as long to print them as they take to make."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from sentstat.arrays import Array, Bytes, Floats, Indices
from sentstat.jit import inlined_step, kernel, store_eight

_ROWS, _WIDEST = 128, 64  # Rows that are printed at a time, and the most bytes that a number takes.
_POWERS = 10.0 ** np.arange(56)
_FOUR_DIGITS = np.frombuffer(b"".join(b"%04d" % n for n in range(10_000)), "<u4")
_ZEROS = np.uint64(int.from_bytes(b"00000000", "little"))


def json_vectors(vectors: Array) -> Iterator[str]:
    """Each row as a JSON array. Its values are whole numbers under 1,000, or else lie between -1 and 1.

    A fraction gets nine significant digits, which read back as the same float32.
    """
    text = np.empty(_ROWS * (vectors.shape[1] + 1) * _WIDEST, np.uint8)
    for start in range(0, len(vectors), _ROWS):
        ends = _print(vectors[start : start + _ROWS].astype(np.float32), text).tolist()
        yield from (str(text.data[first:last], "ascii") for first, last in pairwise(ends))


@kernel
def _print(vectors: Floats, text: Bytes) -> Indices:
    ends, at = np.zeros(len(vectors) + 1, np.int64), 0
    for row in range(len(vectors)):
        text[at], at = ord("["), at + 1
        for value in vectors[row]:
            text[np.uint64(at)] = ord("-")
            at += value < 0
            size = np.float64(abs(value))
            at = _whole(text, at, size) if size == np.floor(size) else _fraction(text, at, size)
            text[np.uint64(at)], at = ord(","), at + 1
        text[at - 1], ends[row + 1] = ord("]"), at
    return ends


@inlined_step
def _whole(text: Bytes, at: int, size: float) -> int:
    length = 1 + (size >= 10) + (size >= 100)
    store_eight(text, at, _eight_digits(np.uint64(size)) >> np.uint64(64 - 8 * length))
    return at + length


@inlined_step
def _fraction(text: Bytes, at: int, size: float) -> int:
    zeros = (size < 0.1) + (size < 0.01) + (size < 0.001)
    while size * _POWERS[np.uint64(zeros + 1)] < 1:
        zeros += 1
    for place in range(0, zeros + 2, 8):
        store_eight(text, at + place, _ZEROS)
    digits = np.uint64(min(size * _POWERS[np.uint64(zeros + 9)] + 0.5, 999_999_999))
    first, at_first = digits // np.uint64(10**8), at + 2 + zeros
    text[np.uint64(at + 1)], text[np.uint64(at_first)] = ord("."), np.uint64(ord("0")) + first
    store_eight(text, at_first + 1, _eight_digits(digits - first * np.uint64(10**8)))
    return at_first + 9


@inlined_step
def _eight_digits(number: Any) -> Any:
    """A number under 10 ** 8 in ASCII, with zeros before it, as a little-endian uint64."""
    high = number // np.uint64(10_000)
    low = np.uint64(_FOUR_DIGITS[number - high * np.uint64(10_000)])
    return np.uint64(_FOUR_DIGITS[high]) | low << np.uint64(32)
