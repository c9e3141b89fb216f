"""Compiled look-up of words by key: open addressing, one uint64 a slot.

A slot holds the high bits of a key above its row plus one, or 0 when it is free.
"""

from typing import Any

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.jit import inner_step, prefetch, step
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
    keys: Keys, offsets: Indices, slots: Keys, distinct: bool
) -> tuple[Keys, Indices, Indices, Any, Indices]:
    """Every word, or each `distinct` word of a text once.

    Returns their keys, their rows, their indices in `keys`, how often each occurs, and new offsets.
    """
    if distinct:
        keys, indices, counts, offsets = _first_occurrences(keys, offsets)
    else:
        indices, counts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
        for word in range(len(keys)):
            indices[word], counts[word] = word, 1
    rows = np.empty(offsets[-1], np.int64)
    mask = np.uint64(len(slots) - 1)
    for word in range(len(rows)):
        prefetch(slots, keys[np.uint64(min(word + 24, len(rows) - 1))] & mask)
        rows[word] = find(slots, keys[word])
    return keys, rows, indices, counts, offsets


@step
def _first_occurrences(keys: Keys, offsets: Indices) -> tuple[Keys, Indices, Any, Indices]:
    longest = 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    size = 16
    while size < max(2 * longest, min(4 * len(keys), 2048)):
        size *= 2
    # Each slot holds one more than the number of the last kept word to land in it. Words of earlier
    # texts have lower numbers, so their slots read as free and the table is never cleared.
    latest = np.empty(size, np.int64)
    for slot in range(size):
        latest[slot] = 0
    mask = np.uint64(size - 1)
    kept, indices = np.empty(len(keys), np.uint64), np.empty(len(keys), np.int64)
    counts, kept_offsets = np.empty(len(keys), np.int32), np.empty(len(offsets), np.int64)
    kept_offsets[0] = count = 0
    for text in range(len(offsets) - 1):
        first = count
        for index in range(offsets[text], offsets[text + 1]):
            key = keys[np.uint64(index)]
            at = key & mask
            while (latest[at] > first) & (kept[np.uint64(max(latest[at] - 1, 0))] != key):
                at = (at + np.uint64(1)) & mask
            # The word is written whether or not it is new, which spares the loop a branch.
            new, end = latest[at] <= first, np.uint64(count)
            kept[end], indices[end], counts[end] = key, index, 0
            latest[at] = count + 1 if new else latest[at]
            counts[np.uint64(latest[at] - 1)] += 1
            count += new
        kept_offsets[text + 1] = count
    return kept, indices, counts, kept_offsets
