"""A segment: some consecutive rows of an index, with their texts, vectors and postings."""

from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from sentstat.arrays import Array, Bytes, Floats, Indices, Keys
from sentstat.corpus.passages import Passages
from sentstat.index.terms import Analyzer
from sentstat.jit import inner_step, kernel, prefetch
from sentstat.parallel import core_count, map_ahead
from sentstat.text.encoder import Encoder
from sentstat.text.scanner import SEPARATOR
from sentstat.text.table import quantize
from sentstat.text.vocabulary import join

MOST_ROWS, CHARACTERS = 1 << 16, 1 << 22
"""A segment ends when it has this many rows, or characters."""
ONE = 4
"""What one plain occurrence of a term adds to its count."""

# A text's first words say most about it, so an occurrence counts for more the earlier it comes.
_COUNTS = np.rint(ONE * (1 + 4 * np.exp(-np.arange(64) / 10))).astype(np.uint8)
# In a text of up to 20 words, position means little, so every word counts as the ninth would.
_SHORT_TEXT, _MIDDLE = 20, 8
_BLOCK, _MOST_THREADS = 100_000, 8  # A block's characters fit in a core's cache.


@dataclass(frozen=True, eq=False)
class Segment:
    """An inverted index of some rows, with their texts and vectors.

    - `text`: the rows in UTF-8, each followed by one more byte. `ends`: 0, then where each of them ends.
    - `starts`, `lines`: as in `Passages`. `lengths`: the number of words in each row.
    - `vectors`, `scales`: each row's embedding, as `sentstat.text.table` stores it.
    - `keys`: a hash table of the terms. The term in slot i has the postings from `postings[i]` to
      `postings[i + 1]`. A posting is an item of `rows` and one of `counts`.
    """

    text: Bytes
    ends: Indices
    starts: Array
    lines: Array
    lengths: Floats
    vectors: Bytes
    scales: Floats
    keys: Keys
    postings: Array
    rows: Array
    counts: Bytes

    def __post_init__(self) -> None:
        # Arrays that are mapped from a file are read-only. If all are, each kernel is compiled once.
        for array in vars(self).values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def is_large(self) -> bool:
        """Whether it is at least half full. An update merges smaller ones with their neighbours."""
        return 2 * len(self) >= MOST_ROWS or 2 * len(self.text) >= CHARACTERS

    def passages(self, rows: Any) -> Passages:
        """These rows, given as a slice or as indices."""
        text, spans = self.text.data, (self.ends[:-1][rows].tolist(), self.ends[1:][rows].tolist())
        texts = [
            str(text[start : end - 1], "utf-8", "replace")
            for start, end in zip(*spans, strict=True)
        ]
        return Passages(texts, self.starts[rows].tolist(), self.lines[rows].tolist())

    def is_consistent(self, width: int) -> bool:
        """Whether the arrays have the types and shapes that the kernels rely on."""
        count, slots = len(self), len(self.keys)
        expected = {
            "text": ("u1", self.text.size),
            "ends": ("i8", count + 1),
            "starts": ("u4", count),
            "lines": ("u4", count),
            "lengths": ("f4", count),
            "vectors": ("u1", count, width),
            "scales": ("f4", count),
            "keys": ("u8", slots),
            "postings": ("u4", slots + 1),
            "rows": ("u2", self.rows.size),
            "counts": ("u1", self.rows.size),
        }
        found = {name: (array.dtype.str[1:], *array.shape) for name, array in vars(self).items()}
        return found == expected and count <= MOST_ROWS and slots.bit_count() == 1


def build_segments(
    encoder: Encoder, analyzer: Analyzer, parts: Iterable[Passages | Segment]
) -> Generator[Segment, None, None]:
    """The passages in segments, built on several threads. A segment among the parts is passed on."""
    threads = min(_MOST_THREADS, encoder.threads or core_count())

    def built(part: Passages | Segment) -> Segment:
        return part if isinstance(part, Segment) else _build(encoder, analyzer, part)

    return map_ahead(built, _grouped(parts), threads, ahead=threads)


def padded(vectors: Floats) -> Floats:
    """Embeddings with zeros after them, if that is needed to make their size a multiple of 64."""
    missing = -vectors.shape[1] % 64
    return np.pad(vectors, [(0, 0), (0, missing)]) if missing else vectors


def _grouped(parts: Iterable[Passages | Segment]) -> Iterator[Passages | Segment]:
    texts: list[str] = []
    starts: list[int] = []
    lines: list[int] = []
    size = 0
    for part in parts:
        if isinstance(part, Segment):
            if texts:
                yield Passages(texts, starts, lines)
            texts, starts, lines, size = [], [], [], 0
            yield part
            continue
        sizes, done = [0, *accumulate(map(len, part.texts))], 0
        while done < len(part.texts):
            end = bisect_left(sizes, sizes[done] + CHARACTERS - size, done + 1, len(part.texts))
            end = min(end, done + MOST_ROWS - len(texts))
            texts += part.texts[done:end]
            starts += part.starts[done:end] or [0] * (end - done)
            lines += part.lines[done:end] or [0] * (end - done)
            size, done = size + sizes[end] - sizes[done], end
            if size >= CHARACTERS or len(texts) == MOST_ROWS:
                yield Passages(texts, starts, lines)
                texts, starts, lines, size = [], [], [], 0
    if texts:
        yield Passages(texts, starts, lines)


def _build(encoder: Encoder, analyzer: Analyzer, passages: Passages) -> Segment:
    sources, vectors, scales, lengths, occurrences, first_row = [], [], [], [], [], 0
    block = 1 + len(passages.texts) * _BLOCK // (_BLOCK + sum(map(len, passages.texts)))
    for start in range(0, len(passages.texts), block):
        texts = passages.texts[start : start + block]
        sources.append(join(texts))
        rows, factors = quantize(padded(encoder._encode_joined(sources[-1], len(texts))))
        terms = analyzer.of_joined(sources[-1])
        keys = terms.keys.copy()  # The view would keep its much larger buffer.
        occurrences.append(
            (keys, *_counts(terms.words, terms.offsets, terms.word_offsets, first_row))
        )
        first_row += len(texts)
        vectors.append(rows)
        scales.append(factors)
        lengths.append(np.diff(terms.word_offsets))
    text = np.frombuffer(bytes([SEPARATOR]).join([*sources, b""]), np.uint8)
    return Segment(
        text,
        np.append(0, np.flatnonzero(text == SEPARATOR) + 1),
        np.array(passages.starts, np.uint32),
        np.array(passages.lines, np.uint32),
        np.concatenate(lengths, dtype=np.float32),
        np.concatenate(vectors),
        np.concatenate(scales),
        *_inverted(*map(np.concatenate, zip(*occurrences, strict=True))),
    )


def _inverted(keys: Keys, rows: Any, counts: Bytes) -> tuple[Any, ...]:
    """The last four arrays of a segment, from the key, row and count of each occurrence of a term."""
    slots, places = 1 << (len(keys) // 8 + 8).bit_length(), np.empty(len(keys), np.uint32)
    while not _file_terms(keys, table := np.zeros(slots, np.uint64), places):
        slots *= 2
    return table, *_sorted(places, rows, counts, slots)


@inner_step
def slot_of(table: Keys, key: Any) -> Any:
    """The slot that holds a term, or else a free one. 0 marks a free slot, so no key is stored as 0."""
    mask = np.uint64(len(table) - 1)
    at, key = key & mask, key | np.uint64(key == 0)
    for _ in range(len(table)):
        if table[at] == key or not table[at]:
            break
        at = (at + np.uint64(1)) & mask
    return at


@kernel
def _counts(words: Any, offsets: Indices, word_offsets: Indices, first_row: int) -> Any:
    """For each term of some texts, its row and what it adds to its count there."""
    rows, counts = np.empty(len(words), np.uint16), np.empty(len(words), np.uint8)
    for text in range(len(offsets) - 1):
        is_short = word_offsets[text + 1] - word_offsets[text] <= _SHORT_TEXT
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            position = min(words[at] - word_offsets[text], len(_COUNTS) - 1)
            rows[at], counts[at] = first_row + text, _COUNTS[_MIDDLE if is_short else position]
    return rows, counts


@kernel
def _file_terms(keys: Keys, table: Keys, places: Any) -> bool:
    """Put the terms in the table and their slots in `places`. Gives up if the table gets crowded."""
    used = 0
    for at in range(len(keys)):
        prefetch(table, keys[min(at + 16, len(keys) - 1)] & np.uint64(len(table) - 1))
        places[at] = slot = slot_of(table, keys[at])
        used += table[slot] == 0
        table[slot] = keys[at] | np.uint64(keys[at] == 0)
        if 3 * used > 2 * len(table):
            return False
    return True


@kernel
def _sorted(places: Any, rows: Any, counts: Bytes, slots: int) -> Any:
    """A counting sort by slot, in which the occurrences of a term in one row become one posting."""
    postings, latest = np.zeros(slots + 1, np.uint32), np.full(slots, -1, np.int32)
    for at in range(len(places)):
        postings[places[at]] += latest[places[at]] != rows[at]
        latest[places[at]] = rows[at]
    for slot in range(slots):
        postings[slot + 1], latest[slot] = postings[slot + 1] + postings[slot], -1
    by_term, totals = np.empty(postings[-1], np.uint16), np.zeros(postings[-1], np.uint8)
    for back in range(len(places)):
        last = np.uint64(len(places) - 1 - back)
        place, row = places[last], rows[last]
        postings[place] -= latest[place] != row
        latest[place] = by_term[postings[place]] = row
        totals[postings[place]] = min(255, totals[postings[place]] + counts[last])
    return postings, by_term, totals
