"""A sample of rows that stream past."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")


class Sample(Generic[Item]):
    """A seeded, uniform sample of at most `size` rows of a stream."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self._kept: list[tuple[float, int, Item]] = []
        self._cutoff = 1.0

    def offer(self, start: int, items: list[Item], wanted: NDArray[np.bool_]) -> None:
        """`items` are the rows from index `start`, of which only those `wanted` may be drawn."""
        draws = self._random.random(len(items))
        for at in np.flatnonzero((draws < self._cutoff) & wanted).tolist():
            self._kept.append((draws[at], start + at, items[at]))
        if len(self._kept) > 2 * self._size:
            self._kept = sorted(self._kept)[: self._size]
            self._cutoff = self._kept[-1][0]

    def rows(self) -> dict[int, Item]:
        """By index, in order."""
        return dict(sorted(row[1:] for row in sorted(self._kept)[: self._size]))
