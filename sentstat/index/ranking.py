"""The one ranking: BM25 over a query's terms, from 0 to about 1, plus a share of the embeddings' cosine.

The constants were chosen with `python -m benchmarks.searching --development`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sentstat.arrays import Floats, Indices, Keys
from sentstat.index import scoring
from sentstat.index.scoring import EMPTY, ROW_BITS, SCORE_STEP
from sentstat.index.segments import ONE, Segment, padded
from sentstat.index.terms import EXACT, GRAM, JOINED, RARE, WORD, Analyzer
from sentstat.index.typos import corrected
from sentstat.jit import MIDDLE
from sentstat.text.encoder import Encoder

_K1, _B = 2.5, 0.8
_SHARES = np.array([1, 0.5, 0.3, 0.5, 1, 0.6])
"""The factor of a term's weight by its kind, from `WORD` to `GRAM`."""
_COMMON, _NEGLIGIBLE = 5000, 1 / 4
"""A term that so many rows hold is left out if it has under this share of the heaviest term's weight."""
EXACT_ROWS = 12_000
"""Up to this many rows, all are scored. In a larger index, BM25 first chooses the candidates."""
_MODEL_GRAMS = 7  # A model number has at least this many n-grams, and so six characters.
_CANDIDATES, _CHANCE_COSINE = 100, 0.5


@dataclass(frozen=True, eq=False)
class _Queries:
    """`terms`: keys, weights, bonuses and offsets by query. `directions`: levels, factors and middles."""

    terms: tuple[Any, ...]
    directions: tuple[Any, ...]

    @property
    def can_match(self) -> Any:
        """Which queries have a direction or a term."""
        return (self.directions[1] > 0) | (np.diff(self.terms[3]) > 0)


class Ranker:
    """Ranks the rows of segments, which it iterates over several times.

    `release` is called after all of a segment's vectors have been read, to let go of their memory.
    """

    def __init__(
        self,
        encoder: Encoder,
        analyzer: Analyzer,
        segments: Iterable[Segment],
        release: Callable[[], None] = lambda: None,
    ) -> None:
        self.encoder = encoder
        self._analyzer = analyzer
        self._segments = segments
        self.release = release
        sizes = [
            (len(s), np.count_nonzero(s.lengths), s.lengths.sum(dtype=float)) for s in segments
        ]
        self._size, self._texts, words = map(
            int, np.nan_to_num(np.array(sizes).reshape(-1, 3).sum(0))
        )
        self._length = max(1.0, words / max(1, self._texts))
        # Short rows share few words with a query, so their meaning counts for more.
        self._cosine_share = 0.45 + 0.55 / (1 + (self._length / 15) ** 2)

    @property
    def segments(self) -> Iterator[Segment]:
        """A pass over the segments, which frees the mapped memory after every sixteen."""
        for number, segment in enumerate(self._segments, 1):
            yield segment
            if number % 16 == 0:
                self.release()

    def frequencies(self, keys: Keys) -> Indices:
        """The document frequency of each term: the number of rows that hold it."""
        counts = np.zeros(len(keys), np.int64)
        for segment in self.segments:
            scoring.count_frequencies(keys, segment.keys, segment.postings, counts)
        return counts

    def rank(self, queries: list[str], k: int) -> tuple[Indices, Floats]:
        """The numbers and scores of each query's best rows, best first. Empty places have the number -1."""
        queries, k = (
            corrected(queries, self._analyzer, self.frequencies),
            max(1, min(k, self._size)),
        )
        prepared = self._prepared(queries)
        best, unsure = np.full((len(queries), k), EMPTY), prepared.can_match
        if self._size > EXACT_ROWS:
            best = self._best_matches(prepared, k)
            # A row that shares no word with the query could beat these.
            unsure &= (best.min(1) >> ROW_BITS) * SCORE_STEP < self._cosine_share * _CHANCE_COSINE
            prepared = self._prepared([queries[at] for at in np.flatnonzero(unsure)])
        else:
            unsure[:] = True
        if unsure.any():
            best[unsure] = self._best_of_all(prepared, k)
        best = np.sort(best)[:, ::-1]
        return _rows(best), (best >> ROW_BITS) * SCORE_STEP

    def _prepared(self, queries: list[str]) -> _Queries:
        vectors = padded(self.encoder.encode(queries))
        # A query is quantised at the largest scale at which its product with any row fits in 16 bits.
        length = 28_000 / (7.5 * vectors.shape[1] ** 0.5)
        levels = np.rint(vectors * length).astype(np.int16)
        factors = (vectors.any(1) * (self._cosine_share / length)).astype(np.float32)
        return _Queries(
            self._weighted_terms(queries),
            (levels, factors, np.rint(MIDDLE * levels.sum(1)).astype(np.int32)),
        )

    def _weighted_terms(self, queries: list[str]) -> tuple[Any, ...]:
        terms = self._analyzer(queries)
        _, kept, repeats = np.unique(
            terms.keys + terms.owners.astype(np.uint64), True, return_counts=True
        )
        kept, repeats = np.sort(kept), repeats[np.argsort(kept)]
        keys, kinds, owners = terms.keys[kept], terms.kinds[kept], terms.owners[kept]
        frequencies, rows = self.frequencies(keys), terms.rows[terms.words[kept]]

        def shares(weights: Any) -> Any:
            return weights / np.bincount(owners, weights)[owners]

        rarity = np.log1p((self._texts - frequencies + 0.5).clip(min=0.5) / (frequencies + 0.5))
        information = np.where(
            kinds == WORD, self.encoder.model.row_weights[rows].clip(0.01, 1), frequencies > 0
        )
        weights = shares(repeats * _SHARES[kinds] * rarity * np.sqrt(information))
        # An identifier, a model number, or a rare name that is most of the query decides it, if few
        # rows hold it.
        is_alone = np.diff(terms.word_offsets)[owners] == 1
        is_name = (kinds == JOINED) | (kinds == WORD) & ((rows < 0) | (rows >= RARE) | is_alone)
        coverage = (1.6 * shares(weights * (kinds != GRAM))).clip(max=1)
        words, count = terms.words[kept], len(terms.rows)
        grams, joined = (
            np.bincount(words[kinds == kind], minlength=count)[words] for kind in (GRAM, JOINED)
        )
        is_model_number = (grams >= _MODEL_GRAMS) & (kinds == np.where(joined, JOINED, WORD))
        decisive = np.maximum.reduce([kinds == EXACT, is_name * coverage**3, 0.5 * is_model_number])
        bonuses = decisive / frequencies.clip(min=1)
        heaviest = np.zeros(len(queries))
        np.maximum.at(heaviest, owners, weights * (frequencies > 0))
        used = (frequencies > 0) & (
            (frequencies < _COMMON) | (weights >= _NEGLIGIBLE * heaviest[owners])
        )
        offsets = np.searchsorted(owners[used], np.arange(len(queries) + 1))
        return (
            keys[used],
            weights[used].astype(np.float32),
            bonuses[used].astype(np.float32),
            offsets,
        )

    def _best_matches(self, queries: _Queries, k: int) -> Indices:
        count = len(queries.directions[0])
        heaps = np.full((count, min(self._size, max(_CANDIDATES, 2 * k))), EMPTY)
        for first, _, postings in self._each():
            scoring.offer_matches(queries.terms, postings, first, heaps)
        found = np.flatnonzero(heaps > EMPTY)
        found = found[np.argsort(_rows(heaps.ravel()[found]))]
        entries, owners = heaps.ravel()[found], found // heaps.shape[1]
        rows, scores = _rows(entries), ((entries >> ROW_BITS) * SCORE_STEP).astype(np.float32)
        first = 0
        for segment in self.segments:
            part = slice(*np.searchsorted(rows, [first, first + len(segment)]))
            tables = queries.directions, segment.vectors, segment.scales
            scoring.add_cosines(*tables, rows[part] - first, owners[part], scores[part])
            first += len(segment)
        heaps.ravel()[found] = (
            np.rint(scores / SCORE_STEP).astype(np.int64) << ROW_BITS
            | entries & (1 << ROW_BITS) - 1
        )
        return np.sort(heaps)[:, -k:]

    def _best_of_all(self, queries: _Queries, k: int) -> Indices:
        heaps = np.full((len(queries.can_match), k), EMPTY)
        for first, segment, postings in self._each():
            tables = postings, segment.vectors, segment.scales
            scoring.offer_all(queries.terms, queries.directions, *tables, first, heaps)
            self.release()
        heaps[~queries.can_match] = EMPTY
        return heaps

    def _each(self) -> Iterator[tuple[int, Segment, tuple[Any, ...]]]:
        """Each segment, after the number of its first row, and its postings as the kernels take them."""
        first, norm = 0, np.array([1 - _B, _B / self._length], np.float32) * (ONE * _K1)
        for segment in self.segments:
            arrays = segment.keys, segment.postings, segment.rows, segment.counts, segment.lengths
            yield first, segment, (*arrays, *norm)
            first += len(segment)


def _rows(entries: Indices) -> Indices:
    return np.where(entries == EMPTY, -1, ~entries & (1 << ROW_BITS) - 1)
