"""The texts that a tool works on, a batch at a time: from memory, or streamed from a file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from sentstat.corpus.reader import read_texts
from sentstat.corpus.source import Source
from sentstat.corpus.table import BATCH_ROWS
from sentstat.text.encoder import Texts, as_list
from sentstat.text.tokenizer import check_texts

Corpus: TypeAlias = Texts | Path | Source
"""Texts, or a file of them. A `str` is a text, never the name of a file."""

Item = TypeVar("Item")


def batches(corpus: Corpus, label: str | None = None) -> Iterator[list[str]]:
    """`label` names the progress bar of a file."""
    if isinstance(corpus, Path | Source):
        yield from read_texts(corpus, label=label)
        return
    texts, start = corpus if isinstance(corpus, Iterator) else iter(as_list(corpus)), 0
    while batch := list(islice(texts, BATCH_ROWS)):
        if set(map(type, batch)) != {str}:
            check_texts(batch, start)
        yield batch
        start += len(batch)


def all_texts(corpus: Corpus) -> list[str]:
    return [text for batch in batches(corpus) for text in batch]


class Sample(Generic[Item]):
    """A seeded, uniform sample of at most `size` rows of a stream."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self._kept: list[tuple[float, int, Item]] = []
        self._bar = 1.0

    def offer(self, start: int, items: list[Item], wanted: NDArray[np.bool_]) -> None:
        """`items` are the rows from index `start`, of which only those `wanted` may be drawn."""
        draws = self._random.random(len(items))
        for at in np.flatnonzero((draws < self._bar) & wanted).tolist():
            self._kept.append((draws[at], start + at, items[at]))
        if len(self._kept) > 2 * self._size:
            self._kept = sorted(self._kept)[: self._size]
            self._bar = self._kept[-1][0]

    def rows(self) -> dict[int, Item]:
        """By index, in order."""
        return dict(sorted(row[1:] for row in sorted(self._kept)[: self._size]))
