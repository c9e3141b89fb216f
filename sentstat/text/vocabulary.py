"""The one tokeniser, for training and inference: from texts to words, rows, counts and pieces."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sentstat.arrays import Bytes, Floats, Indices, Keys
from sentstat.jit import kernel
from sentstat.strings import check_texts
from sentstat.text import edits, pieces
from sentstat.text.folding import FoldTable, build_fold_table
from sentstat.text.lookup import MOST_WORDS, build_slots
from sentstat.text.memory import no_arena
from sentstat.text.scanner import MARGIN, SEPARATOR

Counting = Literal["every", "once", "logarithm"]
"""How a word that a text holds n times counts: n times, once, or 1 + ln(n) times."""

KINDS = ("known", "code", "parts", "unaccented", "misspelt", "spelt")
"""The ways in which a word is understood; see `sentstat.text.pieces`."""

_COUNTING = {"every": pieces.EVERY, "once": pieces.ONCE, "logarithm": pieces.LOGARITHM}
_SEPARATOR = bytes([SEPARATOR])


@dataclass(frozen=True, eq=False)
class Pieces:
    """What words add to their texts: word i has the pieces from `offsets[i]` to `offsets[i + 1]`.

    A piece is `factors` times a row of the table or, where `rows` is negative, the code of its key.
    """

    rows: Indices
    keys: Keys
    factors: Floats
    offsets: Indices
    _spans: Indices


@dataclass(frozen=True, eq=False)
class Tokens:
    """The words of several texts, end to end: text i has those from `offsets[i]` to `offsets[i + 1]`.

    - `keys`: their 64-bit hashes.
    - `rows`: their rows in the vocabulary, or a negative number for a word outside it.
    - `counts`: how often each occurs in its text.
    - `kinds`: how each was understood, as an index of `KINDS`.
    - `pieces`: the rows and codes that each adds to its text.
    """

    keys: Keys
    rows: Indices
    counts: NDArray[np.int32]
    kinds: Indices
    offsets: Indices
    pieces: Pieces
    _texts: Sequence[str]
    _vocabulary: "Vocabulary"
    _buffer: Bytes
    _cased: Bytes
    _spans: Indices
    _places: Indices

    def words(self) -> list[list[str]]:
        """Returns each text's words, normalised and in lower case."""
        words = self._spelt(self._spans)
        return [words[start:end] for start, end in pairwise(self.offsets.tolist())]

    def as_written(self, indices: Indices, longest: int) -> list[str]:
        """Returns the words at these `indices`, with those in ASCII in their original case.

        One of over `longest` bytes is empty.
        """
        spans, cased = self._spans[indices], self._cased.data
        spans[spans[:, 1] - spans[:, 0] > longest] = 0
        return [
            str(cased[start:end], "ascii") if word.isascii() else word
            for word, (start, end) in zip(self._spelt(spans), spans.tolist(), strict=True)
        ]

    def readings(self) -> list[list[str]]:
        """Returns what each word was read as: its parts, or the word that it misspells."""
        spelt, rows, found = self._spelt(self.pieces._spans), self.pieces.rows.tolist(), []
        known = self._vocabulary.words
        for first, end in pairwise(self.pieces.offsets.tolist()):
            # Pieces of one span are one part, and a word's own code is its last piece.
            parts = {tuple(self.pieces._spans[at]): at for at in reversed(range(first, end - 1))}
            names = [
                known[rows[at]] if 0 <= rows[at] < len(known) else spelt[at]
                for at in parts.values()
            ]
            found.append([name for name in reversed(names) if name != spelt[end - 1]])
        return found

    def places(self) -> Indices:
        """Returns where each word first starts and ends in its own text, (words, 2)."""
        points = np.frombuffer("\n".join(self._texts).encode("utf-32-le", "replace"), np.uint32)
        ends = MARGIN + np.cumsum(self._vocabulary.folding.sizes(points))
        starts = np.cumsum([0, *(len(text) + 1 for text in self._texts)])[:-1]
        first = np.searchsorted(ends, self._places[:, 0], "right")
        places = np.column_stack([first, np.searchsorted(ends, self._places[:, 1]) + 1])
        return places - np.repeat(starts, np.diff(self.offsets))[:, None]

    def set_keys(self) -> Keys:
        """Returns a hash of each text's words that does not depend on their order."""
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(self.keys)])
        return np.diff(running[self.offsets])

    def _spelt(self, spans: Indices) -> list[str]:
        buffer = self._buffer.data
        return [_composed(buffer[start:end]) for start, end in spans.tolist()]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The rules that split texts into words, and the words that have rows in a model's table.

    folding: what each character becomes. counting: see `Counting`. identifiers: whether `c++` keeps its
    signs and an unknown `getUserName` has parts. spelling: the words in UTF-8, a line each, commonest
    first. keys: their hashes. ngrams: how many rows of n-grams follow those of the words; with 0, unknown
    words are not guessed at. edits: the table of `sentstat.text.edits`.
    """

    folding: FoldTable
    counting: Counting = "every"
    identifiers: bool = False
    spelling: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))
    keys: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    ngrams: int = 0
    edits: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def empty(cls, counting: Counting = "every", identifiers: bool = False) -> "Vocabulary":
        """One with no words. With `identifiers`, accents and other marks are kept too."""
        return cls(build_fold_table(marks=identifiers), counting, identifiers)

    def with_words(self, words: Sequence[str]) -> "Vocabulary":
        """The same rules with these words, each of which `tokenize` must give back as it is."""
        spelling = unicodedata.normalize("NFD", "\n".join(words)).encode()
        bare = Vocabulary(self.folding, "every", self.identifiers)
        keys = self.word_keys(words)[0]
        return replace(
            bare, counting=self.counting, spelling=np.frombuffer(spelling, np.uint8), keys=keys
        )

    def extended(self, words: Sequence[str], keys: Keys) -> "Vocabulary":
        """The same with these unknown words, which have these keys, after its own."""
        more = np.frombuffer(
            unicodedata.normalize("NFD", "\n".join(["", *words])).encode(), np.uint8
        )
        return replace(
            self, spelling=np.append(self.spelling, more), keys=np.append(self.keys, keys)
        )

    def with_guessing(self, ngrams: int, common: int) -> "Vocabulary":
        """The same with this many rows of n-grams, and misspellings of the first `common` words."""
        letters = min(
            edits.LETTER_BYTES, len(self.spelling), len("\n".join(self.words[:common]).encode())
        )
        table = np.zeros(2 * letters + 256, np.uint32)
        edits.file_words(self._letters, min(common, len(self)), table)
        return replace(self, ngrams=ngrams, edits=table)

    def __len__(self) -> int:
        return len(self.keys)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def words(self) -> list[str]:
        return _composed(self.spelling.data).split("\n")[: len(self)]

    @cached_property
    def tables(self) -> tuple[Any, ...]:
        """What the kernels are given."""
        rules = np.array(
            [_COUNTING[self.counting], self.identifiers, len(self), self.ngrams], np.int64
        )
        folding, slots = self.folding, build_slots(self.keys)
        return folding.entries, folding.strings, slots, self._letters, self.edits, rules

    def tokenize(self, texts: Sequence[str], *, repeats: bool = False) -> Tokens:
        """The words that count in each text, or with `repeats` all."""
        *tables, rules = self.tables
        if repeats:
            rules = np.array([pieces.EVERY, *rules[1:]], np.int64)
        (buffer, cased, spans, places), words, parts = _describe(join(texts), (*tables, rules))
        keys, rows, indices, counts, kinds, piece_offsets, offsets = words
        count, filled = len(rows), piece_offsets[-1]
        pairs = 2 * indices[:count, None] + [0, 1]
        piece_spans = parts[3][: 2 * filled].reshape(-1, 2)
        found = Pieces(
            parts[0][:filled], parts[1][:filled], parts[2][:filled], piece_offsets, piece_spans
        )
        each = (
            keys[:count],
            rows,
            counts[:count].astype(np.int32),
            kinds[:count],
            offsets[: len(texts) + 1],
        )
        return Tokens(*each, found, texts, self, buffer, cased, spans[pairs], places[pairs])

    def word_keys(self, texts: Sequence[str]) -> tuple[Keys, Indices]:
        """The key of every word of the texts, and offsets by text."""
        tokens = Vocabulary(self.folding, identifiers=self.identifiers).tokenize(texts)
        return tokens.keys, tokens.offsets

    def ngram_sets(self, words: Sequence[str]) -> tuple[Indices, Indices]:
        """The rows of each word's n-grams, counted from the first n-gram's, and offsets by word."""
        bare = Vocabulary(self.folding, ngrams=self.ngrams).tokenize(words)
        is_ngram = bare.pieces.rows >= 0
        running = np.concatenate([[0], np.cumsum(is_ngram)])
        return bare.pieces.rows[is_ngram], running[bare.pieces.offsets[bare.offsets]]

    def is_consistent(self) -> bool:
        """Whether the kernels, which trust these arrays, stay inside their buffers with them."""
        arrays = (self.spelling, self.keys, self.edits)
        if [(a.dtype, a.ndim) for a in arrays] != [(np.uint8, 1), (np.uint64, 1), (np.uint32, 1)]:
            return False
        entries = self.edits[len(self.edits) // edits.FILTER_SHARE :]
        positions = entries[entries > 0] & edits.LETTER_BYTES
        return bool(
            0 < len(self) <= MOST_WORDS
            and self.counting in _COUNTING
            and 0 <= self.ngrams < 1 << 31
            and np.diff(np.sort(self.keys)).all()
            and np.count_nonzero(self.spelling == ord("\n")) == len(self) - 1
            and np.all((positions > 0) & (positions <= len(self.spelling)))
            and self.folding.is_consistent()
        )

    @cached_property
    def _letters(self) -> Bytes:
        """The spelling, and enough line ends after it for the kernels to read ahead."""
        return np.concatenate([self.spelling, np.full(32, ord("\n"), np.uint8)])


def join(texts: Sequence[str], first: int = 0) -> bytes:
    """The scanner's input. `first` is the position of `texts[0]`, for error messages."""
    try:
        return str.encode(texts[0]) if len(texts) == 1 else _SEPARATOR.join(map(str.encode, texts))
    except (TypeError, UnicodeEncodeError):
        check_texts(texts, first)
        return _SEPARATOR.join(text.encode(errors="replace") for text in texts)


def _composed(utf8: memoryview) -> str:
    return unicodedata.normalize("NFC", str(utf8, "utf-8", "replace"))


@kernel
def _describe(source: bytes, tables: Any) -> Any:
    return pieces.read(source, tables, True, no_arena())
