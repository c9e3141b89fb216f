"""The compiled tokeniser: UTF-8 bytes to words and their 64-bit keys.

Texts arrive joined by `SEPARATOR`. They are folded into a buffer in which a text ends at a newline and
every byte above `.` belongs to a word, so 64 bytes at a time can be searched for the edges of words.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Indices, Keys
from sentstat.jit import (
    bit_count,
    bytes_above,
    inner_step,
    load_eight,
    lowest_bit,
    step,
    store_eight,
)
from sentstat.text.folding import ALONE, CODE_POINTS, ITSELF, LONGEST
from sentstat.text.memory import allocate

SEPARATOR = 0xFF
"""A byte that UTF-8 never uses."""

NUMBER_BIT = np.uint64(57)
"""The bit of a key that says whether its word starts with a digit."""

_NEWLINE, _SPACE, _APOSTROPHE, _COMMA, _DOT, _BACKTICK, _HASH, _PLUS = b"\n ',.`#+"
_ZERO, _NINE, _UPPER_A, _A, _Z, _N = b"09Aazn"
_ONE = np.uint64(1)
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)

# The buffer starts with the words that clitics stand for, so that those too are spans of it.
MARGIN = 64
_FULL_FORMS = b"not can will shall is are am have would ".ljust(MARGIN)
_PREFIX = np.frombuffer(_FULL_FORMS, np.uint8)


def _packed(word: bytes) -> Any:
    return np.uint64(int.from_bytes(word, "little"))


def _expansions(**forms: bytes) -> Indices:
    """Rows of: the short form's bytes, and where its full form starts and ends in the buffer."""
    spans = {short: (_FULL_FORMS.index(full), len(full)) for short, full in forms.items()}
    return np.array(
        [(_packed(short.encode()), at, at + size) for short, (at, size) in spans.items()], np.int64
    )


_AFTER_APOSTROPHE = _expansions(re=b"are", m=b"am", ve=b"have", ll=b"will", d=b"would")
_BEFORE_NOT = _expansions(ca=b"can", wo=b"will", sha=b"shall", ai=b"is")
_S, _T, _CANNOT = map(_packed, (b"s", b"t", b"cannot"))


@step
def scan(
    source: bytes, entries: Any, strings: Bytes, identifiers: bool, placing: bool, arena: Indices
) -> tuple[Bytes, Bytes, Indices, Indices, Keys, Indices]:
    """Split the texts into words. With `identifiers`, `c++` and `c#` keep their signs.

    Returns the buffer; a copy of it in which ASCII letters have their own case; each word's start and
    end in it, in turn; if `placing`, the same for the runs of letters that each word was read from; the
    words' keys; and offsets. The words of text i are those from `offsets[i]` up to `offsets[i + 1]`.
    """
    buffer, cased, end, texts, foreign = _fold_ascii(source, arena)
    if foreign:
        buffer, cased, end = _fold_unicode(buffer, cased, end, foreign, entries, strings, arena)
    memory = allocate(arena, MARGIN + (2 + placing) * end + end // 2 + texts + 1)
    edges, spans = memory[: MARGIN + end], memory[MARGIN + end : MARGIN + 2 * end]
    places, offsets = memory[MARGIN + 2 * end : MARGIN + (2 + placing) * end], memory[-texts - 1 :]
    _find_edges(buffer, end, edges, offsets)
    _find_words(buffer, cased, edges, spans, places, offsets, identifiers)
    keys = memory[-texts - 1 - offsets[texts] : -texts - 1].view(np.uint64)
    _hash_words(buffer, spans, keys, edges.view(np.uint64))
    return buffer, cased, spans, places, keys, offsets


@step
def _new_buffers(capacity: int, arena: Indices) -> tuple[Bytes, Bytes]:
    size = capacity + 2 * MARGIN + 1
    memory = allocate(arena, size // 4 + 1).view(np.uint8)
    buffer, cased = memory[:size], memory[size : 2 * size]
    for index in range(MARGIN):
        buffer[index] = cased[index] = _PREFIX[index]
    return buffer, cased


@inner_step
def _pad(buffer: Bytes, end: int) -> None:
    padding = buffer[end : end + MARGIN]
    for index in range(MARGIN):
        padding[index] = _SPACE


@step
def _fold_ascii(source: bytes, arena: Indices) -> tuple[Bytes, Bytes, int, int, int]:
    """Also returns the end of the content, the number of texts and of bytes outside ASCII."""
    buffer, cased = _new_buffers(len(source), arena)
    content, copy = buffer[MARGIN:], cased[MARGIN:]
    for index in range(len(source)):
        copy[index] = source[index]
    _pad(copy, len(source))
    texts, foreign, whole_blocks = 1, 0, (len(source) + 63) & ~63
    for block in range(0, whole_blocks, 64):
        texts += bit_count(bytes_above(copy, block, SEPARATOR - 1))
        foreign += bit_count(bytes_above(copy, block, 127))
    # With no branches and no remainder, the whole loop is vectorised.
    for index in range(whole_blocks):
        byte = copy[index]
        lower = np.uint8(byte | 32)
        mark = (byte == _APOSTROPHE) | (byte == _COMMA) | (byte == _DOT)
        mark |= (byte == _HASH) | (byte == _PLUS)
        folded = byte if mark | (np.uint8(byte - _ZERO) < 10) | (byte > 127) else np.uint8(_SPACE)
        folded = lower if np.uint8(lower - _A) < 26 else folded
        folded = np.uint8(_APOSTROPHE) if byte == _BACKTICK else folded
        content[index] = np.uint8(_NEWLINE) if byte == SEPARATOR else folded
    content[len(source)] = _NEWLINE
    end = MARGIN + len(source) + 1
    _pad(buffer, end)
    return buffer, cased, end, texts, foreign - (texts - 1)


@step
def _fold_unicode(
    source: Bytes,
    source_cased: Bytes,
    end: int,
    foreign: int,
    entries: Any,
    strings: Bytes,
    arena: Indices,
) -> tuple[Bytes, Bytes, int]:
    # Room for the worst case. Pages that are never written cost no memory.
    buffer, cased = _new_buffers(end + foreign * LONGEST // 2, arena)
    read = write = MARGIN
    while read < end:
        eight = load_eight(source, read)
        store_eight(buffer, write, eight)
        store_eight(cased, write, load_eight(source_cased, read))
        high_bits = eight & np.uint64(0x8080808080808080)
        if not high_bits:
            read, write = read + 8, write + 8
            continue
        plain = lowest_bit(high_bits) >> 3
        read, write = read + plain, write + plain
        while source[read] > 127:
            eight = load_eight(source, read)
            code, size = decode(np.int64(eight))
            entry = entries[entries[code >> 8] + (code & 255)]
            length = entry & 255
            if size == 1:
                buffer[write] = _SPACE
                write += 1
            elif length == ITSELF:
                store_eight(buffer, write, eight)
                write += size
            elif length == ALONE:
                store_eight(buffer, write + 1, eight)
                buffer[write] = buffer[write + size + 1] = _SPACE
                write += size + 2
            else:
                for index in range(length):
                    buffer[write + index] = cased[write + index] = strings[(entry >> 8) + index]
                write += length
            read += size
    _pad(buffer, write)
    return buffer, cased, write


@inner_step
def decode(eight: Any) -> tuple[int, int]:
    """The code point that these bytes start with and its size, which is 1 for a stray byte."""
    second, third, fourth = (eight >> 8) & 63, (eight >> 16) & 63, (eight >> 24) & 63
    if eight & 0xC0E0 == 0x80C0:
        return (eight & 31) << 6 | second, 2
    if eight & 0xC0C0F0 == 0x8080E0:
        return (eight & 15) << 12 | second << 6 | third, 3
    code = (eight & 7) << 18 | second << 12 | third << 6 | fourth
    if eight & 0xC0C0C0F8 == 0x808080F0 and code < CODE_POINTS:
        return code, 4
    return 0, 1


@inner_step
def _find_edges(buffer: Bytes, end: int, edges: Indices, offsets: Indices) -> None:
    """Where runs of letters start and stop, in turn. `offsets` counts those before each text's end."""
    edge_count = text_count = offsets[0] = 0
    carry = np.uint64(0)
    for block in range(MARGIN, end, 64):
        inside = bytes_above(buffer, block, _DOT)
        changes = inside ^ (inside << _ONE | carry)
        carry = inside >> np.uint64(63)
        newlines = ~bytes_above(buffer, block, _NEWLINE)
        while newlines:
            text_count += 1
            offsets[text_count] = edge_count + bit_count(changes & (newlines ^ (newlines - _ONE)))
            newlines &= newlines - _ONE
        at, edge_count = np.uint64(edge_count), edge_count + bit_count(changes)
        while changes:
            # More than most blocks have, since a loop of varying length is mispredicted.
            for _ in range(32):
                edges[at] = block + lowest_bit(changes)
                at += _ONE
                changes &= changes - _ONE


@inner_step
def _find_words(
    buffer: Bytes,
    cased: Bytes,
    edges: Indices,
    spans: Indices,
    places: Indices,
    offsets: Indices,
    signs: bool,
) -> None:
    """Join and split the runs into words, and make `offsets` count those."""
    edge = filled = 0
    for text in range(len(offsets) - 1):
        first, previous_end, initials = filled, 0, -1
        while edge < offsets[text + 1]:
            start, stop = edges[np.uint64(edge)], edges[np.uint64(edge + 1)]
            edge, placed = edge + 2, filled
            spans[np.uint64(filled)], spans[np.uint64(filled + 1)] = start, stop
            filled += 2
            before, after = buffer[np.uint64(start - 1)], buffer[np.uint64(stop)]
            if (load_eight(buffer, start) & _MASKS[6] == _CANNOT) & (stop - start == 6):
                spans[filled - 1] = spans[filled] = start + 3
                spans[filled + 1] = stop
                filled += 2
            elif before == _APOSTROPHE:
                filled = _read_clitic(buffer, spans, first, filled)
            elif before >= _COMMA and previous_end == start - 1:
                filled, initials = _join(buffer, cased, spans, filled, initials)
            elif signs & (stop - start == 1) & ((after == _HASH) | (after == _PLUS)):
                spans[filled - 1] = stop = stop + _signs(buffer, stop)
            if len(places):
                for at in range(placed, filled, 2):
                    places[at], places[at + 1] = start, stop
                places[filled - 1] = stop
            previous_end = stop
        offsets[text + 1] = filled // 2


@inner_step
def _signs(buffer: Bytes, stop: int) -> int:
    """How many of the signs after a lone letter belong to it: the `#` of `c#`, or the `++` of `c++`."""
    length = 1 if buffer[stop] == _HASH else 2 * (buffer[stop + 1] == _PLUS)
    return length * (_A <= buffer[stop - 1] <= _Z and not _A <= buffer[stop + length] <= _Z)


@inner_step
def _read_clitic(buffer: Bytes, spans: Indices, first: int, filled: int) -> int:
    """The last span follows an apostrophe. `n't` becomes `not`, `'ll` `will`, and `'s` stays."""
    word = _first_eight(buffer, spans[filled - 2], spans[filled - 1])
    if word == _S:
        spans[filled - 2] -= 1
    elif word == _T and filled - first > 2 and buffer[spans[filled - 3] - 1] == _N:
        spans[filled - 3] -= 1
        if spans[filled - 3] == spans[filled - 4]:
            filled -= 2
        spans[filled - 2], spans[filled - 1] = 0, len("not")
        if filled - first > 2:
            _expand(buffer, spans, filled - 4, _BEFORE_NOT)
    else:
        _expand(buffer, spans, filled - 2, _AFTER_APOSTROPHE)
    return filled


@inner_step
def _expand(buffer: Bytes, spans: Indices, at: int, expansions: Indices) -> None:
    word = np.int64(_first_eight(buffer, spans[at], spans[at + 1]))
    for row in range(len(expansions)):
        if word == expansions[row, 0]:
            spans[at], spans[at + 1] = expansions[row, 1], expansions[row, 2]


@inner_step
def _join(
    buffer: Bytes, cased: Bytes, spans: Indices, filled: int, initials: int
) -> tuple[int, int]:
    """One dot or comma parts the last two spans: make one word of `3.14`, `1,000` or `u.s`.

    `initials` is the value that `filled` had after the last run of initials grew.
    """
    write, start, stop = spans[filled - 3], spans[filled - 2], spans[filled - 1]
    last, dot = buffer[write - 1], buffer[start - 1] == _DOT
    digits = 0
    while digits < 4 and _ZERO <= buffer[start + digits] <= _NINE:
        digits += 1
    if _ZERO <= last <= _NINE and (digits > 0 if dot else digits == 3):
        start -= dot
    elif (
        dot
        and (initials == filled - 2 or (write - spans[filled - 4] == 1 and _A <= last <= _Z))
        and (stop - start == 1 and _A <= buffer[start] <= _Z)
    ):
        initials = filled - 2
    else:
        return filled, -1
    for index in range(stop - start):
        buffer[write + index], cased[write + index] = buffer[start + index], cased[start + index]
    spans[filled - 3] = write + stop - start
    return filled - 2, initials


@inner_step
def _first_eight(buffer: Bytes, start: int, stop: int) -> Any:
    return load_eight(buffer, start) & _MASKS[np.uint64(max(0, min(stop - start, 8)))]


@inner_step
def _hash_words(buffer: Bytes, spans: Indices, keys: Keys, seconds: Keys) -> None:
    """Saved embeddings depend on this hash: it makes the code of a word outside the vocabulary.

    It takes sixteen bytes a round. The first round, which is all that most words need, is vectorised.
    """
    longest = 0
    for word in range(np.uint64(len(keys))):
        start, stop = spans[word + word], spans[word + word + _ONE]
        keys[word] = _first_eight(buffer, start, stop)
        seconds[word] = _first_eight(buffer, start + 8, stop)
        longest = max(longest, stop - start)
    for word in range(np.uint64(len(keys))):
        keys[word] = _marked(_round(np.uint64(0), keys[word], seconds[word]), keys[word])
    for word in range(np.uint64(len(keys) if longest > 16 else 0)):
        start, stop = spans[word + word], spans[word + word + _ONE]
        if stop - start > 16:
            keys[word] = hash_word(buffer, start, stop)


@inner_step
def hash_word(buffer: Bytes, start: int, stop: int) -> Any:
    """The key of one word. At least 16 bytes of the buffer follow it."""
    key = np.uint64(0)
    for at in range(start, stop, 16):
        key = _round(key, _first_eight(buffer, at, stop), _first_eight(buffer, at + 8, stop))
    return _marked(key, load_eight(buffer, start))


@inner_step
def _round(key: Any, first: Any, second: Any) -> Any:
    return _mix(_mix(key ^ first) ^ second)


@inner_step
def _marked(key: Any, first: Any) -> Any:
    number = np.uint64(np.uint8(first - np.uint64(_ZERO)) < 10)
    return key & ~(_ONE << NUMBER_BIT) | number << NUMBER_BIT


@inner_step
def _mix(value: Any) -> Any:
    """SplitMix64's finaliser."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
