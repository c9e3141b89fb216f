"""What each word adds to its text: one or more pieces, each a row of the table or a code.

A known word is one piece. An unknown word is its own code, so that it matches itself best, and the
first of these that applies:

- its parts, if its case or its digits divide it, as in `getUserName` or `128GB`;
- the known word that it is without accents, or else the one that it misspells;
- the rows of its character 4-grams, whose sum the spelling network has learned to make its vector.

Stored models depend on these rules and their constants.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Indices
from sentstat.jit import bit_count, bytes_above, inner_step, lowest_bit, step
from sentstat.text.edits import code_points, misspelt_row
from sentstat.text.lookup import UNKNOWN, find, look_up
from sentstat.text.memory import allocate
from sentstat.text.scanner import hash_word, scan

COUNTING, IDENTIFIERS, WORDS, NGRAMS = range(4)
"""The items of `rules`. The last two are the numbers of rows of each kind; n-grams come after words."""
EVERY, ONCE, LOGARITHM = range(3)
"""How a word that a text holds n times counts: n times, once, or 1 + ln(n) times."""
KNOWN, CODE, PARTS, UNACCENTED, MISSPELT, SPELT = range(6)
"""How a word was understood."""

LONGEST = 62
"""In bytes. A longer unknown word is only its code."""
NGRAM = 4
_SCRATCH = LONGEST + 2
_ACCENTED_LETTERS = 5  # In a shorter word, an accent is more often a tone or makes another word.
# The factor of a word's own code, by how it was understood, and that of a word that stands in for it.
_CODE_FACTORS = np.array([0, 1, 0.6, 0.2, 0.35, 0.6], np.float32)
_STAND_IN = np.float32(0.95)
_REPEATS = (1 + np.log(np.arange(64).clip(1))).astype(np.float32)


@step
def read(source: bytes, tables: Any, describing: bool, arena: Indices) -> Any:
    """Split joined texts into words and their pieces, by a vocabulary's `tables`. Returns three tuples.

    - The scan: both buffers, spans and places.
    - The words: keys, rows, indices among the scanned words, counts, kinds, the offsets of their pieces,
      and offsets by text.
    - The pieces: rows, keys, factors, spans, and offsets by text.

    Places, kinds, the offsets of pieces and their spans are filled in only if `describing`.
    """
    entries, strings, slots, letters, edits, rules = tables
    buffer, cased, spans, places, keys, offsets = scan(
        source, entries, strings, rules[IDENTIFIERS] != 0, describing, arena
    )
    rows, indices, counts = look_up(keys, offsets, slots, rules[COUNTING] != EVERY, arena)
    unknown = 0
    for word in range(len(rows)):
        unknown += rows[word] < 0
    # An unknown word has at most two more pieces for each of its bytes.
    room = len(rows) + 2 * min(unknown * LONGEST, len(spans))
    described = (len(rows) + 1) * describing
    memory = allocate(
        arena, 2 * described + len(offsets) + 4 * _SCRATCH + (3 + 2 * describing) * room
    )
    kinds, memory = memory[:described], memory[described:]
    piece_offsets, memory = memory[:described], memory[described:]
    text_offsets, memory = memory[: len(offsets)], memory[len(offsets) :]
    scratch, memory = memory[: 4 * _SCRATCH], memory[4 * _SCRATCH :]
    piece_keys = memory[room : 2 * room].view(np.uint64)
    factors = memory[2 * room : 3 * room].view(np.float32)
    words = keys, rows, indices, counts, kinds, piece_offsets, offsets
    pieces = memory[:room], piece_keys, factors, memory[3 * room :], text_offsets
    _split(buffer, cased, spans, words, (slots, letters, edits, rules), scratch, pieces)
    return (buffer, cased, spans, places), words, pieces


@inner_step
def _split(
    buffer: Bytes,
    cased: Bytes,
    spans: Indices,
    words: Any,
    known: Any,
    scratch: Indices,
    pieces: Any,
) -> None:
    keys, rows, indices, counts, kinds, piece_offsets, offsets = words
    piece_rows, _, factors, _, text_offsets = pieces
    rules = known[3]
    filled = text_offsets[0] = 0
    for text in range(len(offsets) - 1):
        for word in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            factor = _repeats(counts[word], rules)
            if rows[word] >= 0 and not len(kinds):
                piece_rows[np.uint64(filled)], factors[np.uint64(filled)] = rows[word], factor
                filled += 1
                continue
            start, stop = spans[2 * indices[word]], spans[2 * indices[word] + 1]
            found = rows[word], keys[word], start, stop
            kind, cuts, dots = KNOWN if rows[word] >= 0 else CODE, 0, 0
            if kind == CODE and rules[IDENTIFIERS] and stop - start <= LONGEST:
                cuts, dots = part_cuts(buffer, cased, start, stop)
            if cuts | dots:
                filled = _parts(
                    buffer, start, stop, cuts, dots, factor, known, scratch, pieces, filled
                )
                kind, factor = PARTS, factor * _CODE_FACTORS[PARTS]
            if kind == CODE and _is_guessed(buffer, found, rules):
                filled, kind = _guess(buffer, found, factor, known, scratch, pieces, filled)
            else:
                filled = _add(pieces, filled, found, factor)
            if len(kinds):
                kinds[word], piece_offsets[word + np.uint64(1)] = kind, filled
        text_offsets[text + 1] = filled
    if len(kinds):
        piece_offsets[0] = 0


@inner_step
def _repeats(count: int, rules: Indices) -> Any:
    """The factor of a word that its text holds `count` times."""
    count = count if rules[COUNTING] == LOGARITHM else 1
    return _REPEATS[np.uint64(count)] if count < len(_REPEATS) else np.float32(1 + np.log(count))


@inner_step
def _add(pieces: Any, at: int, found: Any, factor: Any) -> int:
    """Add a piece, which is `found` as (row, key, start, stop). Returns the new number of pieces."""
    rows, keys, factors, spans, _ = pieces
    place = np.uint64(at)
    rows[place], keys[place], factors[place] = found[0], found[1], factor
    if len(spans):
        spans[2 * at], spans[2 * at + 1] = found[2], found[3]
    return at + 1


@inner_step
def bits_above(buffer: Bytes, start: int, stop: int, limit: int) -> int:
    """Bit i says whether byte i of a word is above the limit."""
    return np.int64(bytes_above(buffer, start, np.uint8(limit))) & (1 << stop - start) - 1  # type: ignore[return-value]


@inner_step
def part_cuts(buffer: Bytes, cased: Bytes, start: int, stop: int) -> tuple[int, int]:
    """As bits: where the later parts of an ASCII word start, and its dots from the second on.

    Both are 0 if the parts are as short as those of a hash or a serial number.
    """
    letters, whole = bits_above(buffer, start, stop, ord("a") - 1), (1 << stop - start) - 1
    numeric = bits_above(buffer, start, stop, ord(".") - 1) & ~letters
    dots = numeric & ~bits_above(buffer, start, stop, ord("."))
    capitals = bits_above(cased, start, stop, ord("A") - 1) & ~bits_above(
        cased, start, stop, ord("Z")
    )
    upper, lower = letters & capitals, letters & ~capitals
    # The last of several capitals starts a word, as in HTTPServer, unless only a plural's s follows.
    plural = (buffer[stop - 1] == ord("s")) << stop - start - 1
    cuts = (
        letters ^ letters << 1
        | numeric ^ numeric << 1
        | upper & (lower << 1 | (lower & ~plural) >> 1)
    )
    cuts &= whole & ~1
    parts = 1 + bit_count(np.uint64(cuts))
    if bits_above(buffer, start, stop, 127) or (parts > 2 and 2 * (stop - start) < 5 * parts):
        return 0, 0
    return cuts, dots & dots - 1


@inner_step
def _parts(
    buffer: Bytes,
    start: int,
    stop: int,
    cuts: int,
    dots: int,
    factor: Any,
    known: Any,
    scratch: Any,
    pieces: Any,
    filled: int,
) -> int:
    """Add the parts of a word. A version such as 3.11.4 also has the part 3.11."""
    first, version, ends = start, start + lowest_bit(np.uint64(dots)), cuts | 1 << stop - start
    while ends:
        end, ends = start + lowest_bit(np.uint64(ends)), ends & ends - 1
        for last in (version * (first < version < end), end * (cuts != 0)):
            if last:
                key = hash_word(buffer, first, last)
                found = find(known[0], key), key, first, last
                if _is_guessed(buffer, found, known[3]):
                    filled = _guess(buffer, found, factor, known, scratch, pieces, filled)[0]
                else:
                    filled = _add(pieces, filled, found, factor)
        first = end
    return filled


@inner_step
def _is_guessed(buffer: Bytes, found: Any, rules: Indices) -> bool:
    """Whether it is an unknown word of letters alone, and neither too short nor too long."""
    row, _, start, stop = found
    if row != UNKNOWN or not rules[NGRAMS] or stop - start > LONGEST:
        return False
    following = bits_above(buffer, start, stop, 0x7F) & ~bits_above(buffer, start, stop, 0xBF)
    letters = bits_above(buffer, start, stop, ord("a") - 1)
    return (
        letters == (1 << stop - start) - 1 and bit_count(np.uint64(letters & ~following)) >= NGRAM
    )


@inner_step
def _guess(
    buffer: Bytes, found: Any, factor: Any, known: Any, scratch: Any, pieces: Any, filled: int
) -> tuple[int, int]:
    """Add the pieces of an undivided unknown word. Also returns its kind."""
    (_, key, start, stop), (slots, letters, edits, rules) = found, known
    points, other = scratch[:_SCRATCH], scratch[_SCRATCH : 2 * _SCRATCH]
    hashes = scratch[2 * _SCRATCH : 3 * _SCRATCH].view(np.uint64)
    plain = scratch[3 * _SCRATCH :].view(np.uint8)
    length = code_points(buffer, start, stop, points)
    kind, meant, accents = SPELT, -1, 0
    for at in range(length if length < stop - start else 0):
        accents += 0x300 <= points[at] < 0x340
    if accents and length - accents >= _ACCENTED_LETTERS:
        size = without_accents(buffer, start, stop, plain)
        length, meant = code_points(plain, 0, size, points), find(slots, hash_word(plain, 0, size))
        kind, accents = UNACCENTED, 0
    if meant < 0 and not accents:
        kind, meant = MISSPELT, misspelt_row(points, length, slots, letters, edits, other, hashes)
    if meant >= 0:
        filled = _add(pieces, filled, (meant, key, start, stop), factor * _STAND_IN)
    else:
        kind, count = SPELT, ngram_rows(points, length, rules[NGRAMS], other)
        share = np.float32(factor / np.sqrt(count))
        for at in range(count):
            filled = _add(pieces, filled, (rules[WORDS] + other[at], key, start, stop), share)
    return _add(pieces, filled, found, factor * _CODE_FACTORS[kind]), kind


@inner_step
def without_accents(buffer: Bytes, start: int, stop: int, plain: Bytes) -> int:
    """Copy a word but for U+0300 to U+033F, whose UTF-8 starts with 0xCC. Returns the copy's size."""
    size = 0
    for at in range(start, stop):
        plain[size] = buffer[at]
        size += buffer[at] != 0xCC and (at == start or buffer[at - 1] != 0xCC)
    return size


@inner_step
def ngram_rows(points: Indices, length: int, rows: int, found: Indices) -> int:
    """Fill `found` with the rows, below `rows`, of the 4-grams of `<word>`. Returns their number.

    One that repeats either of the two before it, as in `hahaha`, is left out.
    """
    points[length] = ord(">")
    window = last = second_last = np.uint64(ord("<"))
    count = 0
    for at in range(np.uint64(length + 1)):
        window, last, second_last = (
            window << np.uint64(16) | np.uint64(points[at] & 0xFFFF),
            window,
            last,
        )
        mixed = (window ^ window >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
        found[np.uint64(count)] = (mixed >> np.uint64(32)) * np.uint64(rows) >> np.uint64(32)
        count += (at >= NGRAM - 2) & (window != last) & (window != second_last)
    return count
