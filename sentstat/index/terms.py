"""The terms that a text is found by. Stored indexes depend on these rules.

Every word is a term, by its stem. So that names are found however they are written, there are also:

- the parts of `getUserName`, and the first letters of a rare word, which stand in for its stem;
- the letters of `get_user_name`, `KX-208` or `os.path` run together, as one word;
- an identifier exactly as it is written;
- the character 3- and 4-grams of a name that mixes letters and digits, as model numbers do.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Indices, Keys
from sentstat.jit import inlined_step, kernel, lowest_bit, prefetch
from sentstat.text.lookup import find
from sentstat.text.memory import no_arena
from sentstat.text.model import SentenceModel
from sentstat.text.pieces import LONGEST, bits_above, part_cuts, without_accents
from sentstat.text.scanner import hash_word, scan
from sentstat.text.stems import stem_words
from sentstat.text.vocabulary import join

WORD, PART, PREFIX, JOINED, EXACT, GRAM = range(6)
"""The kinds of term."""

RARE = 15_000  # Words from this row of the vocabulary on are treated as names too.
_PREFIX_LETTERS, _LONGEST_NUMBER, _SHORTEST_UNACCENTED = 5, 20, 4
_SALTS = np.array([0, 0, 0x9E3779B97F4A7C15, 0, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_UNDERSCORE, _HYPHEN, _SLASH, _DOT = b"_-/."
_ACCENTS = re.compile("[\u0300-\u033f]")


@dataclass(frozen=True, eq=False)
class Terms:
    """Text i has the terms from `offsets[i]` to `offsets[i + 1]`, and the words between its `word_offsets`.

    words: the word that each term starts in. rows: each word's row in the vocabulary, or a negative number.
    """

    keys: Keys
    kinds: Bytes
    words: Any
    offsets: Indices
    rows: Indices
    word_offsets: Indices

    @property
    def owners(self) -> Indices:
        """The text of each term."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


class Analyzer:
    """Splits texts into terms with a model's tokeniser. `stems` has a key for each word's stem."""

    def __init__(self, model: SentenceModel, stems: Keys | None = None) -> None:
        self.model, self.vocabulary = model, model.vocabulary
        self.stems = _stem_keys(model) if stems is None else stems

    def __call__(self, texts: list[str]) -> Terms:
        return self.of_joined(join(texts))

    def of_joined(self, source: bytes) -> Terms:
        """The terms of texts that `sentstat.text.vocabulary.join` has joined."""
        entries, strings, slots, *_ = self.vocabulary.tables
        signs = self.vocabulary.identifiers
        return Terms(*_terms(source, entries, strings, signs, slots, self.stems))


@lru_cache(maxsize=2)
def _stem_keys(model: SentenceModel) -> Keys:
    words = list(model.words)
    for row, word in enumerate(words):
        if not word.isascii() and len(word) >= _SHORTEST_UNACCENTED:
            words[row] = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    # A stem that does not read back as one word leaves its word as it is.
    keys, offsets = model.vocabulary.word_keys(stem_words(words, model.language))
    whole = np.diff(offsets) == 1
    return np.where(whole, keys[offsets[:-1].clip(max=len(keys) - 1)], model.vocabulary.keys)


@kernel
def _terms(
    source: bytes, entries: Any, strings: Bytes, signs: bool, slots: Keys, stems: Keys
) -> Any:
    buffer, cased, spans, _, keys, word_offsets = scan(
        source, entries, strings, signs, False, no_arena()
    )
    rows, room = np.empty(len(keys), np.int64), 0
    for word in range(len(keys)):
        prefetch(slots, keys[min(word + 16, len(keys) - 1)] & np.uint64(len(slots) - 1))
        rows[word] = find(slots, keys[word])
        room += 6 + 3 * min(spans[2 * word + 1] - spans[2 * word], LONGEST)
    terms = np.empty(room, np.uint64), np.empty(room, np.uint8), np.empty(room, np.int32)
    offsets, scratch = np.empty(len(word_offsets), np.int64), np.zeros(3 * LONGEST + 64, np.uint8)
    words = buffer, cased, spans, keys, rows
    filled = offsets[0] = 0
    for text in range(len(offsets) - 1):
        first, last = word_offsets[text], word_offsets[text + 1]
        offsets[text + 1] = filled = _text(words, first, last, slots, stems, scratch, terms, filled)
    return terms[0][:filled], terms[1][:filled], terms[2][:filled], offsets, rows, word_offsets


@inlined_step
def _text(
    words: Any,
    first: int,
    last: int,
    slots: Keys,
    stems: Keys,
    scratch: Bytes,
    terms: Any,
    filled: int,
) -> int:
    """A name is a run of words with one `_`, `-` or `/` between each two; most names are one word."""
    buffer, cased, spans, _, rows = words
    name = dotted = first
    for word in range(first, last):
        at = np.uint64(word)
        start, stop, row = spans[at + at], spans[at + at + np.uint64(1)], rows[at]
        if 0 <= row < RARE:
            filled = _add(terms, filled, stems[np.uint64(row)], WORD, word)
        else:
            filled = _rare_word(words, word, slots, stems, scratch, terms, filled)
        sign = cased[np.uint64(stop)]
        touches = (
            word + 1 < last and spans[at + at + np.uint64(2)] == stop + 1 and buffer[stop - 1] < 128
        )
        if touches and ((sign == _UNDERSCORE) | (sign == _HYPHEN) | (sign == _SLASH)):
            continue
        marked = (sign == _UNDERSCORE) | (cased[np.uint64(max(start - 1, 0))] == _UNDERSCORE)
        if name < word or marked or (not 0 <= row < RARE and not _is_plain(cased, start, stop)):
            filled = _name(words, name, word, slots, stems, scratch, terms, filled)
        size = _run_together(buffer, spans, dotted, word, scratch) if dotted < name else 0
        if size:
            filled = _add(terms, filled, _stem(scratch, 0, size, slots, stems), JOINED, dotted)
        dotted, name = name if touches and sign == _DOT else word + 1, word + 1
    return filled


@inlined_step
def _is_plain(cased: Bytes, start: int, stop: int) -> bool:
    """Whether the word starts with a letter, and has only small ones after it."""
    size = min(stop - start, LONGEST)
    return (
        cased[start] > ord("9")
        and bits_above(cased, start, start + size, ord("Z")) | 1 == (1 << size) - 1
    )


@inlined_step
def _rare_word(
    words: Any, word: int, slots: Keys, stems: Keys, scratch: Bytes, terms: Any, filled: int
) -> int:
    buffer, cased, spans, keys, rows = words
    start, stop = spans[2 * word], spans[2 * word + 1]
    key = stems[rows[word]] if rows[word] >= 0 else keys[word]
    if stop - start > LONGEST:
        return _add(terms, filled, key, WORD, word)
    if _is_plain(cased, start, stop) and not bits_above(buffer, start, stop, 127):
        filled = _add(terms, filled, key, WORD, word)
        if stop - start >= _PREFIX_LETTERS:
            filled = _add(
                terms, filled, hash_word(buffer, start, start + _PREFIX_LETTERS), PREFIX, word
            )
        return filled
    size = without_accents(buffer, start, stop, scratch)
    letters = prefix = 0
    for at in range(size):
        letters += scratch[at] & 0xC0 != 0x80
        prefix += letters <= _PREFIX_LETTERS
    if rows[word] < 0 and size < stop - start and letters >= _SHORTEST_UNACCENTED:
        key = _stem(scratch, 0, size, slots, stems)
    filled = _add(terms, filled, key, WORD, word)
    cuts = part_cuts(buffer, cased, start, stop)[0]
    ends, first = (cuts | 1 << stop - start) * (cuts != 0), start
    while ends:
        end, ends = start + lowest_bit(np.uint64(ends)), ends & ends - 1
        filled = _add(terms, filled, _stem(buffer, first, end, slots, stems), PART, word)
        first = end
    is_word = bits_above(buffer, start, stop, ord("9")) == (1 << stop - start) - 1
    if is_word and not cuts and letters >= _PREFIX_LETTERS:
        filled = _add(terms, filled, hash_word(scratch, 0, prefix), PREFIX, word)
    return filled


@inlined_step
def _name(
    words: Any,
    first: int,
    last: int,
    slots: Keys,
    stems: Keys,
    scratch: Bytes,
    terms: Any,
    filled: int,
) -> int:
    """Add the terms of the name that the words from `first` to `last`, inclusive, make."""
    buffer, cased, spans, _, _ = words
    size = _run_together(buffer, spans, first, last, scratch)
    if not size or bits_above(scratch, 0, size, 127):
        return filled
    if first < last:
        filled = _add(terms, filled, _stem(scratch, 0, size, slots, stems), JOINED, first)
    start, stop = spans[2 * first], spans[2 * last + 1]
    for _ in range(2):
        start -= start > 0 and cased[start - 1] == _UNDERSCORE
        stop += buffer[stop] == ord(" ") and cased[stop] == _UNDERSCORE
    underscores = capitals = small = 0
    for at in range(start, stop):
        underscores += cased[at] == _UNDERSCORE
        capitals += (ord("A") <= cased[at] <= ord("Z")) & (at > start)
        small += cased[at] >= ord("a")
    if underscores or (capitals and small and first == last):
        filled = _add(terms, filled, hash_word(cased, start, stop), EXACT, first)
    letters = bits_above(scratch, 0, size, ord("9"))
    if size <= _LONGEST_NUMBER and 0 < letters < (1 << size) - 1:
        for length in (3, 4):
            for at in range(size - length + 1):
                filled = _add(terms, filled, hash_word(scratch, at, at + length), GRAM, first)
    return filled


@inlined_step
def _run_together(buffer: Bytes, spans: Indices, first: int, last: int, scratch: Bytes) -> int:
    """Copy the words end to end. Returns the size of the copy, or 0 if it would be too long."""
    size = 0
    for word in range(first, last + 1):
        start, stop = spans[2 * word], spans[2 * word + 1]
        if size + stop - start > LONGEST:
            return 0
        for at in range(start, stop):
            scratch[size], size = buffer[at], size + 1
    return size


@inlined_step
def _stem(buffer: Bytes, start: int, stop: int, slots: Keys, stems: Keys) -> Any:
    key = hash_word(buffer, start, stop)
    row = find(slots, key)
    return stems[row] if row >= 0 else key


@inlined_step
def _add(terms: Any, filled: int, key: Any, kind: int, word: int) -> int:
    at = np.uint64(filled)
    terms[0][at], terms[1][at], terms[2][at] = key ^ _SALTS[kind], kind, word
    return filled + 1
