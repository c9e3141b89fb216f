"""The one tokeniser, for training and inference: Python's side of `scanner`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Indices, Keys
from sentstat.jit import kernel
from sentstat.strings import check_texts
from sentstat.text.folding import FoldTable
from sentstat.text.scanner import SEPARATOR, scan
from sentstat.text.vocabulary import look_up

_SEPARATOR = bytes([SEPARATOR])


@dataclass(frozen=True, eq=False)
class Tokens:
    """The words of several texts, end to end: text i has those from `offsets[i]` to `offsets[i + 1]`.

    `rows` are their rows in the vocabulary, or `NUMBER` or `UNKNOWN`, which are negative.
    """

    keys: Keys
    rows: Indices
    offsets: Indices
    _buffer: Bytes
    _spans: Indices

    def words(self) -> list[list[str]]:
        """Each text's words, as folded."""
        buffer = self._buffer.data
        words = [str(buffer[start:end], "utf-8") for start, end in self._spans.tolist()]
        return [words[start:end] for start, end in pairwise(self.offsets.tolist())]

    def set_keys(self, counted: Any = True) -> Keys:
        """One key for each text, from its `counted` words in any order."""
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(self.keys * counted)])
        return np.diff(running[self.offsets])


def tokenize(
    texts: Sequence[str], table: FoldTable, slots: Keys | None = None, *, once: bool = False
) -> Tokens:
    """Split texts into words, and find them in the vocabulary of `slots`. `once` drops repeats."""
    slots = np.zeros(1, np.uint64) if slots is None else slots
    source = join(texts)
    buffer, spans, keys, rows, places, offsets = _tokenize(
        source, table.entries, table.strings, slots, once
    )
    places, spans = places[: len(rows)], spans[: 2 * len(keys)].reshape(-1, 2)
    return Tokens(keys[places], rows, offsets[: len(texts) + 1], buffer, spans[places])


def join(texts: Sequence[str], first: int = 0) -> bytes:
    """The scanner's input. `first` is the position of `texts[0]`, for error messages."""
    try:
        return _SEPARATOR.join(map(str.encode, texts))
    except (TypeError, UnicodeEncodeError):
        check_texts(texts, first)
        return _SEPARATOR.join(text.encode(errors="replace") for text in texts)


@kernel
def _tokenize(source: bytes, entries: Any, strings: Bytes, slots: Keys, once: bool) -> Any:
    buffer, spans, keys, offsets = scan(source, entries, strings)
    rows, places, offsets = look_up(keys, offsets, slots, once)
    return buffer, spans, keys, rows, places, offsets
