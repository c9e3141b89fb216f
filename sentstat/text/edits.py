"""Finding the known word that an unknown one misspells, by symmetric deletion.

Two words that are one edit apart become equal when at most one letter is deleted from each. So a hash
table files each common word under itself and under each of its deletions. An entry holds 13 bits of
that hash above one more than the word's position in `letters`, the UTF-8 of the words, a line each.
Most unknown words misspell nothing, so the table starts with a Bloom filter that says so quickly.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Bytes, Indices, Keys
from sentstat.jit import inner_step, kernel, load_eight, prefetch
from sentstat.text.lookup import find
from sentstat.text.scanner import decode, hash_word

SHORTEST, LONGEST = 4, 24
"""The letters in a word that may be taken for a misspelling."""

_POSITION_BITS = 19
LETTER_BYTES = (1 << _POSITION_BITS) - 1
"""Only the words that start within so many bytes of `letters` can be filed."""

_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(_BASE), -1, 2**64))
_PROBES = 64
FILTER_SHARE = 4
"""The filter is one part in so many of the table."""
# A typist drops, swaps or doubles a given letter far more often than adding one given letter of 26.
_LIKELY, _UNLIKELY = 1, 26
# The most that a word's rank times the cost of the edit may be. Each further letter allows four times
# as much, since it is short words that are near others by chance.
_LIMIT = 20_000


@inner_step
def code_points(buffer: Bytes, start: int, stop: int, points: Indices) -> int:
    """Decode a word, which ends at `stop` or a newline, into `points`. Returns their number."""
    count = 0
    while start < stop and count < len(points) and buffer[start] != 10:
        point, size = np.int64(buffer[start]), 1
        if point > 127:
            point, size = decode(np.int64(load_eight(buffer, start)))
        points[count], start, count = point, start + size, count + 1
    return count


@kernel
def file_words(letters: Bytes, count: int, edits: Any) -> None:
    """Fill the empty table `edits` with the first `count` words of `letters`."""
    points, hashes = np.empty(LONGEST + 2, np.int64), np.empty(LONGEST + 3, np.uint64)
    bloom, entries = edits[: len(edits) // FILTER_SHARE], edits[len(edits) // FILTER_SHARE :]
    start, end = 0, min(len(letters) - 32, LETTER_BYTES)
    for _ in range(count):
        if start >= end:
            break
        length = code_points(letters, start, len(letters) - 32, points)
        for variant in range(
            _deletions(points, length, hashes) * (SHORTEST - 1 <= length <= LONGEST)
        ):
            bloom[_slot(hashes[variant], bloom)] |= _bits(hashes[variant])
            at = _slot(hashes[variant], entries)
            while entries[at]:
                at = (at + 1) % len(entries)
            entries[at] = _check(hashes[variant]) << _POSITION_BITS | start + 1
        while start < end and letters[start] != 10:
            start += 1
        start += 1


@inner_step
def misspelt_row(
    word: Indices,
    length: int,
    slots: Keys,
    letters: Bytes,
    edits: Any,
    other: Indices,
    hashes: Keys,
) -> int:
    """The row of the likeliest word that is one edit from `word[:length]`, or -1.

    `other` and `hashes` are room to work in.
    """
    if not (SHORTEST <= length <= LONGEST and len(edits) >= FILTER_SHARE):
        return -1
    bloom, entries = edits[: len(edits) // FILTER_SHARE], edits[len(edits) // FILTER_SHARE :]
    filed = 0
    for variant in range(_deletions(word, length, hashes)):
        hashes[filed] = value = hashes[variant]
        filed += bloom[_slot(value, bloom)] & _bits(value) == _bits(value)
    for variant in range(filed):
        prefetch(entries, _slot(hashes[variant], entries))
    best, least = -1, _LIMIT << 2 * (length - SHORTEST)
    for variant in range(filed):
        at, check = _slot(hashes[variant], entries), _check(hashes[variant])
        for _ in range(_PROBES):
            entry = np.int64(entries[at])
            if not entry:
                break
            if entry >> _POSITION_BITS == check:
                start = stop = (entry & LETTER_BYTES) - 1
                while letters[stop] != 10:
                    stop += 1
                cost = _edit_cost(word, length, other, code_points(letters, start, stop, other))
                row = find(slots, hash_word(letters, start, stop)) if cost else -1
                if row >= 0 and cost * (row + 1) < least:
                    best, least = row, cost * (row + 1)
            at = at + 1 if at + 1 < len(entries) else 0
    return best


@inner_step
def _deletions(points: Indices, length: int, hashes: Keys) -> int:
    """Fill `hashes` with those of the word and of each different deletion. Returns their number."""
    whole, power = np.uint64(0), _BASE
    for at in range(length):
        whole, power = whole + np.uint64(points[at]) * power, power * _BASE
    hashes[0], count, before, power = whole, 1, np.uint64(0), _BASE
    for at in range(length):
        term = np.uint64(points[at]) * power
        hashes[count] = before + (whole - before - term) * _INVERSE
        count += at == 0 or points[at] != points[at - 1]
        before, power = before + term, power * _BASE
    return count


@inner_step
def _slot(value: Any, edits: Any) -> int:
    return np.int64((value >> np.uint64(32)) * np.uint64(len(edits)) >> np.uint64(32))  # type: ignore[return-value]


@inner_step
def _bits(value: Any) -> int:
    """The three bits that a hash sets in its word of the filter."""
    bits = np.int64(value >> np.uint64(16))
    return 1 << (bits & 31) | 1 << (bits >> 5 & 31) | 1 << (bits >> 10 & 31)  # type: ignore[return-value]


@inner_step
def _check(value: Any) -> int:
    return np.int64(value >> np.uint64(_POSITION_BITS)) & (1 << 32 - _POSITION_BITS) - 1  # type: ignore[return-value]


@inner_step
def _edit_cost(typed: Indices, typed_length: int, meant: Indices, meant_length: int) -> int:
    """How unlikely the one edit between two words is, or 0 if they are not one edit apart."""
    first, a, b = 0, typed_length, meant_length
    while first < min(a, b) and typed[first] == meant[first]:
        first += 1
    while first < min(a, b) and typed[a - 1] == meant[b - 1]:
        a, b = a - 1, b - 1
    extra, missing = a - first, b - first
    if extra == missing == 2:
        return _LIKELY * (typed[first] == meant[first + 1] and typed[first + 1] == meant[first])
    if extra > 1 or missing > 1 or extra == missing == 0:
        return 0
    doubled = missing == 0 and first > 0 and typed[first] == typed[first - 1]
    return _LIKELY if extra == 0 or doubled else _UNLIKELY
