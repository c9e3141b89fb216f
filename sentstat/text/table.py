"""The stored form of a * f(word): four bits a value and one scale a row.

Byte j of a row holds dimension j in its low half and dimension j + d/2 in its high half. A half-byte n
stands for (n - 7.5) * scale.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Floats
from sentstat.jit import MIDDLE, kernel, reordering_step

# The shares of a row's largest value that are tried as its range.
_CLIPPING = (0.6, 0.7, 0.8, 0.9, 1.0)


def quantize(vectors: Floats) -> tuple[Bytes, Floats]:
    """Rows (n, d/2) and scales (n,). Each row takes the step size that keeps its direction best."""
    rows = np.empty((len(vectors), vectors.shape[1] // 2), np.uint8)
    scales = np.empty(len(vectors), np.float32)
    _quantize(np.ascontiguousarray(vectors, np.float32), rows, scales)
    return rows, scales


def dequantize(rows: Bytes, scales: Floats) -> Floats:
    """The vectors that `quantize` stored."""
    vectors = np.concatenate([rows & 15, rows >> 4], axis=1).astype(np.float32)
    vectors -= MIDDLE
    vectors *= scales[:, None]
    return vectors


@kernel
def _quantize(vectors: Floats, rows: Bytes, scales: Floats) -> None:
    magnitudes = vectors.view(np.int32)
    for row in range(len(rows)):
        # Floats of one sign are in the order of their bits, and a maximum of integers is vectorised.
        largest = np.int32(0)
        for at in range(vectors.shape[1]):
            largest = max(largest, np.int32(magnitudes[row, at] & 0x7FFFFFFF))
        scales[row] = _quantize_row(vectors[row], np.int32(largest).view(np.float32), rows[row])


@reordering_step
def _quantize_row(vector: Floats, reach: Any, row: Bytes) -> Any:
    best, best_factor, best_length = -np.inf, np.float32(0), np.float32(1)
    for clipping in _CLIPPING:
        factor = np.float32(8 / (reach * clipping + 1e-20))
        along = squared_length = np.float32(0)
        for at in range(len(vector)):
            level = np.float32(_nibble(vector[at] * factor)) - np.float32(MIDDLE)
            along, squared_length = along + level * vector[at], squared_length + level * level
        if along / np.sqrt(squared_length) > best:
            best, best_factor, best_length = along / np.sqrt(squared_length), factor, squared_length
    high, squares = vector[len(row) :], np.float32(0)
    for at in range(len(row)):
        row[at] = _nibble(vector[at] * best_factor) | _nibble(high[at] * best_factor) << 4
        squares += vector[at] * vector[at] + high[at] * high[at]
    return np.sqrt(squares / best_length)


@reordering_step
def _nibble(value: Any) -> Any:
    return np.int32(max(np.int32(0), min(np.int32(15), np.int32(value + np.float32(8)))))
