"""The stored form of a * f(word): four bits a value and one scale a row.

Byte j of a row holds dimension j in its low half and dimension j + d/2 in its high half. A half-byte n
stands for (n - 7.5) * scale.
"""

import numpy as np

from sentstat.arrays import Bytes, Floats
from sentstat.jit import MIDDLE


def quantize(vectors: Floats) -> tuple[Bytes, Floats]:
    """Rows (n, d/2) and scales (n,). Each row takes the step size that keeps its direction best."""
    rows = np.empty((len(vectors), vectors.shape[1] // 2), np.uint8)
    scales = np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), 4096):
        block = slice(start, start + 4096)
        rows[block], scales[block] = _quantize(vectors[block])
    return rows, scales


def dequantize(rows: Bytes, scales: Floats) -> Floats:
    """The vectors that `quantize` stored."""
    levels = np.concatenate([rows & 15, rows >> 4], axis=1).astype(np.float32)
    return (levels - MIDDLE) * scales[:, None]


def _quantize(vectors: Floats) -> tuple[Bytes, Floats]:
    reach = np.abs(vectors).max(1, keepdims=True) + 1e-20
    clipping = np.linspace(0.6, 1.0, 5, dtype=np.float32)[:, None, None]
    trials = np.floor(vectors / (reach * clipping / 8)).clip(-8, 7) + 0.5
    lengths = np.linalg.norm(trials, axis=-1)
    best = (np.einsum("tnd,nd->tn", trials, vectors) / lengths).argmax(0), np.arange(len(vectors))
    low, high = np.split((trials[best] + MIDDLE).astype(np.uint8), 2, axis=1)
    return low | high << 4, np.linalg.norm(vectors, axis=1) / lengths[best]
