"""What lets one formula serve NumPy arrays and torch tensors without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

Floats: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
Indices: TypeAlias = NDArray[np.int64]
Keys: TypeAlias = NDArray[np.uint64]


def namespace(array: Array) -> Any:
    """The library that `array` belongs to."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length 1. Zeros stay zeros."""
    return vectors / np.sqrt(squared_lengths(vectors)).clip(min=1e-20)[:, None]


def squared_lengths(vectors: Array) -> Array:
    """Along the last axis. NumPy needs no temporary array for it."""
    xp = namespace(vectors)
    return np.einsum("...d,...d->...", vectors, vectors) if xp is np else xp.square(vectors).sum(-1)


def whitening(rows: Floats, shrinkage: float, strength: float = 1.0) -> Floats:
    """A matrix that shortens the directions in which `rows` spread most; less, the more `shrinkage`.

    It does not rotate, so at `strength` 0 it is the identity.
    """
    spread, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    relative = spread.clip(min=0) / max(spread.mean(), 1e-6)
    return (axes * (relative + shrinkage) ** (-0.5 * strength) @ axes.T).astype(np.float32)
