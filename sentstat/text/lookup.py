"""Compiled look-up of words by key: open addressing, one uint64 a slot.

A slot holds the high bits of a key above its row plus one, or 0 when it is free.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.jit import inner_step, prefetch, step
from sentstat.text.memory import allocate
from sentstat.text.scanner import NUMBER_BIT

_ROW_BITS = 22
MOST_WORDS = (1 << _ROW_BITS) - 1
NUMBER, UNKNOWN = -2, -1
"""In place of a row: a word outside the vocabulary that starts with a digit, and any other."""
_ROW = np.uint64(MOST_WORDS)


def build_slots(keys: Keys) -> Keys:
    """The table for distinct `keys`. Earlier words get the shorter searches."""
    slots = np.zeros(1 << (2 * len(keys)).bit_length(), np.uint64)
    rows = np.arange(len(keys), dtype=np.uint64)
    probe = np.uint64(0)
    while len(rows):
        wanted = (keys[rows] + probe) & np.uint64(len(slots) - 1)
        entries = keys[rows] & ~_ROW | rows + np.uint64(1)
        free = np.flatnonzero(slots[wanted] == 0)[::-1]
        slots[wanted[free]] = entries[free]
        rows, probe = rows[slots[wanted] != entries], probe + np.uint64(1)
    return slots


@inner_step
def find(slots: Keys, key: Any) -> int:
    """A word's row, or `NUMBER` or `UNKNOWN`."""
    mask = np.uint64(len(slots) - 1)
    at = key & mask
    while slots[at] and (slots[at] ^ key) > _ROW:
        at = (at + np.uint64(1)) & mask
    missing = NUMBER if key >> NUMBER_BIT & np.uint64(1) else UNKNOWN
    return np.int64(slots[at] & _ROW) - 1 if slots[at] else missing  # type: ignore[return-value]


@step
def look_up(
    keys: Keys, offsets: Indices, slots: Keys, distinct: bool, arena: Indices
) -> tuple[Indices, Indices, Indices]:
    """Keep every word, or each `distinct` word of a text once: `keys` and `offsets` change to suit.

    Returns the kept words' rows, their former indices in `keys`, and how often each occurs.
    """
    longest, words = 0, len(keys)
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    size = 16
    while size < max(2 * longest * distinct, min(8 * words, 2048)):
        size *= 2
    memory = allocate(arena, 3 * words + size)
    indices, counts = memory[:words], memory[words : 2 * words]
    _keep_first(keys, offsets, distinct, slots, memory[3 * words :], indices, counts)
    rows = memory[2 * words : 2 * words + offsets[-1]]
    _find_all(keys, slots, rows)
    return rows, indices, counts


@inner_step
def _keep_first(
    keys: Keys,
    offsets: Indices,
    distinct: bool,
    slots: Keys,
    latest: Indices,
    indices: Indices,
    counts: Indices,
) -> None:
    # `latest` is a hash table. Each slot holds one more than the number of the last kept word to land in
    # it. Words of earlier texts have lower numbers, so their slots read as free without being cleared.
    for slot in range(len(latest)):
        latest[slot] = 0
    mask, count, start = np.uint64(len(latest) - 1), 0, 0
    for text in range(len(offsets) - 1):
        first, stop = count if distinct else len(keys), offsets[text + 1]
        for index in range(start, stop):
            key = keys[np.uint64(index)]
            prefetch(slots, key & np.uint64(len(slots) - 1))
            at = key & mask
            while (latest[at] > first) & (keys[np.uint64(max(latest[at] - 1, 0))] != key):
                at = (at + np.uint64(1)) & mask
            # The word is written whether or not it is new, which avoids a mispredicted branch.
            new, end = latest[at] <= first, np.uint64(count)
            number = count + 1 if new else latest[at]
            keys[end], indices[end], counts[end], latest[at] = key, index, 0, number
            counts[np.uint64(number - 1)] += 1
            count += new
        offsets[text + 1], start = count, stop


@inner_step
def _find_all(keys: Keys, slots: Keys, rows: Indices) -> None:
    for word in range(len(rows)):
        rows[word] = find(slots, keys[word])
