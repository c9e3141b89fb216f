"""Which earlier rows may be near a row, without comparing every pair: locality-sensitive hashing.

A row's signature says on which side of each of 512 random planes its mean lies, so two signatures differ
in about angle / pi of their bits. Each of many tables files the rows under a few of those bits.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.gaussian import Gaussian
from sentstat.jit import bit_count, kernel, prefetch

_BITS, _WORDS = 512, 8
_MOST_TABLES = 96
_MOST_OFFERED = 12
_MEETINGS = 5  # The tables in which a pair at the threshold shares a bucket, on average.


class Candidates:
    """Steps through the rows in order. A row is offered only those earlier rows that are still `kept`.

    `posteriors` come in blocks. Only rows of equal `salts` meet. `most_kl` is the KL up to which pairs
    are to be found.
    """

    def __init__(self, posteriors: Iterable[Gaussian], salts: Keys, most_kl: float) -> None:
        random, count = np.random.default_rng(0), len(salts)
        self.kept, self._salts = np.ones(count, np.bool_), salts
        self._signatures = np.empty((count, _WORDS), np.uint64)
        planes, start, reach = None, 0, []
        for q in posteriors:
            if planes is None:
                scale = (q.variance.mean(0) ** -0.5)[:, None]
                planes = (random.normal(size=(len(scale), _BITS)) * scale).astype(np.float32)
            self._signatures[start : start + len(q)] = np.packbits(q.mean @ planes > 0, 1).view(
                "u8"
            )
            reach.append((q.mean[::16] ** 2 / q.variance[::16]).sum(1))
            start += len(q)
        # A KL is at least half the squared distance of the means, measured in standard deviations.
        radius = math.sqrt(np.quantile(np.concatenate(reach), 0.1))
        apart = max(0.02, 2 * math.asin(min(1, math.sqrt(2 * most_kl) / radius / 2)) / math.pi)
        self._most_bits = math.ceil(_BITS * apart + 3 * math.sqrt(_BITS * apart * (1 - apart)))
        agree = max(1 - apart, 0.01)
        bits = min(count.bit_length() + 1, int(math.log(_MEETINGS / _MOST_TABLES, agree)))
        tables = min(_MOST_TABLES, math.ceil((_MEETINGS + 2) / agree**bits))
        chosen = np.argsort(random.random((tables, _BITS)), axis=1) < bits
        self._earlier = np.empty((tables, count), np.int32)
        _chain(self._signatures, salts, np.packbits(chosen, 1).view("u8"), self._earlier)
        # Crowded buckets are searched only so far, which keeps the time in proportion to the rows.
        self._depth = 32 + 4 * (count >> bits)
        self._seen, self._found = np.full(count, -1, np.int32), np.empty(count, np.int64)

    def next(self, row: int) -> tuple[int, Indices]:
        """The first row from `row` on that has candidates, and its nearest; else the row count."""
        state = (self._signatures, self._salts, self._earlier, self.kept, self._seen, self._found)
        row, count = _scan(row, self._most_bits, self._depth, *state)
        return row, np.sort(np.sort(self._found[:count])[:_MOST_OFFERED] & 0xFFFFFFFF)


@kernel
def _chain(signatures: Keys, salts: Keys, masks: Keys, earlier: Any) -> None:
    """Link each row, in each table, to the last row before it in the same bucket, or to -1."""
    shift = 63
    while 1 << (63 - shift) < len(signatures):
        shift -= 1
    latest, buckets = np.empty(1 << (64 - shift), np.int32), np.empty(len(signatures), np.int64)
    for table in range(len(masks)):
        for bucket in range(len(latest)):
            latest[bucket] = -1
        for row in range(len(signatures)):
            key = salts[row]
            for word in range(_WORDS):
                key ^= signatures[row, word] & masks[table, word]
                key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            buckets[row] = key >> np.uint64(shift)
        for row in range(len(signatures)):
            earlier[table, row], latest[buckets[row]] = latest[buckets[row]], row


@kernel
def _scan(
    start: int,
    most_bits: int,
    depth: int,
    signatures: Keys,
    salts: Keys,
    earlier: Any,
    kept: Any,
    seen: Any,
    found: Indices,
) -> tuple[int, int]:
    tables, rows = earlier.shape
    lanes, links = np.empty(tables, np.int64), np.empty(tables, np.int64)
    for row in range(start, rows):
        count, live = 0, tables
        for table in range(tables):
            lanes[table], links[table] = table, row
        # The tables advance in step, so that their cache misses overlap.
        for _ in range(depth):
            going = 0
            for lane in range(live):
                table, link = lanes[lane], links[lane]
                other = earlier[table, link]
                while other >= 0 and not kept[other]:
                    other = earlier[table, link] = earlier[table, other]
                if other >= 0:
                    prefetch(signatures, other * _WORDS)
                    prefetch(earlier, table * rows + other)
                    lanes[going], links[going] = table, other
                    going += 1
            live = going
            if not live:
                break
            for lane in range(live):
                other, apart = links[lane], 0
                for word in range(_WORDS):
                    apart += bit_count(signatures[row, word] ^ signatures[other, word])
                if apart <= most_bits and seen[other] != row and salts[other] == salts[row]:
                    seen[other], found[count] = row, apart << 32 | other
                    count += 1
        if count:
            return row, count
    return rows, 0
