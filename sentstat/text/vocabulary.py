"""Compiled look-up of words by key: open addressing, one uint64 a slot.

A slot holds the high bits of a key above its row plus one, or 0 when it is free.
"""

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.jit import prefetch, step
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


@step
def look_up(
    keys: Keys, offsets: Indices, slots: Keys, once: bool
) -> tuple[Indices, Indices, Indices]:
    """For the words that count: their rows, their places in `keys`, and new offsets."""
    places, offsets = _first_occurrences(keys, offsets) if once else (np.arange(len(keys)), offsets)
    rows = np.empty(offsets[-1], np.int64)
    mask = np.uint64(len(slots) - 1)
    for word in range(len(rows)):
        prefetch(slots, keys[np.uint64(places[min(word + 24, len(rows) - 1)])] & mask)
        key = keys[np.uint64(places[word])]
        at = key & mask
        while slots[at] and (slots[at] ^ key) > _ROW:
            at = (at + np.uint64(1)) & mask
        missing = NUMBER if key >> NUMBER_BIT & np.uint64(1) else UNKNOWN
        rows[word] = np.int64(slots[at] & _ROW) - 1 if slots[at] else missing
    return rows, places, offsets


@step
def _first_occurrences(keys: Keys, offsets: Indices) -> tuple[Indices, Indices]:
    longest = 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    size = 16
    while size < max(2 * longest, min(4 * len(keys), 2048)):
        size *= 2
    # One past the place of the last word to land in each slot. Words of earlier texts have lower
    # places, so their slots read as free and the table is never cleared.
    latest = np.empty(size, np.int64)
    for slot in range(size):
        latest[slot] = 0
    mask = np.uint64(size - 1)
    places, kept = np.empty(len(keys), np.int64), np.empty(len(offsets), np.int64)
    kept[0] = count = 0
    for text in range(len(offsets) - 1):
        first = offsets[text]
        for place in range(first, offsets[text + 1]):
            key = keys[np.uint64(place)]
            at = key & mask
            while (latest[at] > first) & (keys[np.uint64(max(latest[at] - 1, 0))] != key):
                at = (at + np.uint64(1)) & mask
            places[np.uint64(count)] = place
            count += latest[at] <= first
            latest[at] = place + 1
        kept[text + 1] = count
    return places, kept
