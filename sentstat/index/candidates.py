"""Which earlier rows may be near a row, without comparing every pair: locality-sensitive hashing.

A row's signature says on which side of each of 512 random planes its mean lies, so two signatures differ
in about angle / pi of their bits. Each of many tables files the rows under a few of those bits.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.gaussian import Gaussian, kl
from sentstat.jit import bit_count, kernel, prefetch
from sentstat.parallel import map_blocks
from sentstat.progress import progress_bar
from sentstat.text.encoder import Encoder

_BITS, _WORDS = 512, 8
_MOST_TABLES = 96
_COLLISIONS = 5  # The mean number of tables in which a pair at the threshold shares a bucket.
_BLOCK, _ROUNDS = 512, 4


def near_matches(
    encoder: Encoder,
    texts: list[str],
    threshold: float,
    *,
    fixed: int | None,
    drops: Callable[[int, int], bool],
) -> Iterator[tuple[int, int, float]]:
    """Yield a row, the nearest earlier row that it matches, and their similarity in the weaker direction.

    Every text has words. With `fixed`, the later rows are matched only to the first so many. A row for
    whose match `drops` is true is not matched to afterwards.
    """
    if len(texts) < 2:
        return
    scale, blocks = encoder.model.typical_kl, range(0, len(texts), 8192)
    posteriors = (encoder.posterior(texts[start : start + 8192]) for start in blocks)
    tables = _Tables(posteriors, len(texts), (1 - threshold) * scale, encoder.threads)
    dropped = set[int]()
    if fixed is not None:
        tables.listed[fixed:] = False
    with progress_bar("Comparing", len(texts) - (fixed or 0)) as advance:
        stop = fixed or 0
        while (start := stop) < len(texts):
            # A block is small beside the rows before it, which are already settled.
            stop = min(len(texts), start + min(_BLOCK, 16 + start // 32))
            waiting = list(range(start, stop))
            # A row that had a candidate dropped within its own block looks again.
            for round_number in range(_ROUNDS):
                pairs = _scored(encoder, texts, *tables.candidates(np.array(waiting)))
                unmatched, again = set(waiting), set[int]()
                for row, group in groupby(pairs, itemgetter(0)):
                    found = list(group)
                    kept = [p for p in found if p[1] not in dropped and p[1] not in again]
                    if kept and kept[0][2] >= threshold:
                        unmatched.remove(row)
                        dropped.update([row] * drops(row, kept[0][1]))
                        yield kept[0]
                    elif len(kept) < len(found) and round_number < _ROUNDS - 1:
                        again.add(row)
                tables.listed[[row for row in waiting if row in dropped]] = False
                tables.listed[list(unmatched)] = fixed is None
                if not (waiting := sorted(again)):
                    break
            advance(stop - start)


def _scored(
    encoder: Encoder, texts: list[str], rows: Indices, others: Indices
) -> Iterator[tuple[int, int, float]]:
    """The pairs with their scores: by row, and then best first."""
    needed, places = np.unique(np.concatenate([rows, others]), return_inverse=True)
    q = encoder.posterior([texts[index] for index in needed.tolist()])
    a, b = q[places[: len(rows)]], q[places[len(rows) :]]
    scores = 1 - np.maximum(kl(a, b), kl(b, a)).astype(float) / encoder.model.typical_kl
    order = np.lexsort((others, -scores, rows))
    return zip(rows[order].tolist(), others[order].tolist(), scores[order].tolist(), strict=True)


class _Tables:
    """Hash tables of `count` posteriors, for finding the pairs whose KL is at most `most_kl`.

    Only rows that are `listed` are found. A row that is very close to an earlier one is taken off the
    list, since that one stands for it; this keeps the buckets of near-identical rows short.
    """

    def __init__(
        self, posteriors: Iterable[Gaussian], count: int, most_kl: float, threads: int | None
    ) -> None:
        random = np.random.default_rng(0)
        self.listed = np.ones(count, np.bool_)
        self._signatures = np.empty((count, _WORDS), np.uint64)
        planes, start, reach = None, 0, []
        for q in posteriors:
            if planes is None:
                # Where the variances differ by dimension, a signature says less about the KL.
                self._width = 4 if q.is_isotropic else 48
                scale = (q.variance.mean(0) ** -0.5)[:, None]
                planes = (random.normal(size=(len(scale), _BITS)) * scale).astype(np.float32)
            sides = np.packbits(q.mean @ planes > 0, 1)
            self._signatures[start : start + len(q)] = sides.view("u8")
            reach.append((q.mean[::16] ** 2 / q.variance[::16]).sum(1))
            start += len(q)
        # A KL is at least half the squared distance of the means, measured in standard deviations.
        radius = math.sqrt(np.quantile(np.concatenate(reach), 0.1))
        apart = max(0.02, 2 * math.asin(min(1, math.sqrt(2 * most_kl) / radius / 2)) / math.pi)
        spread = math.sqrt(_BITS * apart * (1 - apart))
        self._limits = int(_BITS * apart - 2 * spread), math.ceil(_BITS * apart + 3 * spread)
        agree = max(1 - apart, 0.01)
        bits = min(count.bit_length() + 1, int(math.log(_COLLISIONS / _MOST_TABLES, agree)))
        tables = min(_MOST_TABLES, math.ceil((_COLLISIONS + 2) / agree**bits))
        chosen = np.argsort(random.random((tables, _BITS)), axis=1) < bits
        self._earlier = np.empty((tables, count), np.int32)
        masks = np.packbits(chosen, 1).view("u8")
        map_blocks(
            lambda part: _chain(self._signatures, masks[part], self._earlier[part]),
            tables,
            1 + 1_000_000 // count,
            threads,
        )
        # Crowded buckets are searched only so far, which keeps the time in proportion to the rows.
        self._depth = 16 + 4 * (count >> bits)

    def candidates(self, rows: Indices) -> tuple[Indices, Indices]:
        """Pairs of one of `rows` and an earlier row: each one's few nearest by signature."""
        best = np.full((len(rows), self._width), _BITS + 1 << 32)
        _scan(rows, *self._limits, self._depth, self._signatures, self._earlier, self.listed, best)
        owners, places = np.nonzero(best >> 32 <= _BITS)
        return rows[owners], best[owners, places] & 0xFFFFFFFF


@kernel
def _chain(signatures: Keys, masks: Keys, earlier: Any) -> None:
    """Link each row, in each table, to the last row before it in the same bucket, or to -1."""
    shift = 63
    while 1 << (63 - shift) < len(signatures):
        shift -= 1
    latest, buckets = np.empty(1 << (64 - shift), np.int32), np.empty(len(signatures), np.int64)
    for table in range(len(masks)):
        for bucket in range(len(latest)):
            latest[bucket] = -1
        for row in range(len(signatures)):
            key = np.uint64(0)
            for word in range(_WORDS):
                key ^= signatures[row, word] & masks[table, word]
                key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            buckets[row] = key >> np.uint64(shift)
        for row in range(len(signatures)):
            prefetch(latest, buckets[min(row + 32, len(buckets) - 1)])
            earlier[table, row], latest[buckets[row]] = latest[buckets[row]], row


@kernel
def _scan(
    wanted: Indices,
    close_bits: int,
    most_bits: int,
    depth: int,
    signatures: Keys,
    earlier: Any,
    listed: Any,
    best: Indices,
) -> None:
    """Fill `best` with each wanted row's candidates, as `differing bits << 32 | index`, least first."""
    tables, rows = earlier.shape
    lanes, links = np.empty(tables, np.int64), np.empty(tables, np.int64)
    for at, row in enumerate(wanted):
        found, live = best[at], tables
        for table in range(tables):
            lanes[table], links[table] = table, row
        # The tables advance in step, so that their cache misses overlap.
        for _ in range(depth):
            going = 0
            for lane in range(live):
                table, link = lanes[lane], links[lane]
                other = earlier[table, link]
                while other >= 0 and not listed[other]:
                    other = earlier[table, link] = earlier[table, other]
                if other >= 0:
                    prefetch(signatures, other * _WORDS)
                    prefetch(earlier, table * rows + other)
                    lanes[going], links[going] = table, other
                    going += 1
            live = going
            for lane in range(live):
                other, apart = links[lane], 0
                for word in range(_WORDS):
                    apart += bit_count(signatures[row, word] ^ signatures[other, word])
                entry = apart << 32 | other
                if apart <= most_bits and entry < found[-1]:
                    for place in range(len(found)):
                        if entry == found[place]:
                            break
                        if entry < found[place]:
                            found[place], entry = entry, found[place]
            if not live:
                break
        if found[0] >> 32 <= close_bits:
            listed[row] = False
