"""The rows nearest to each query, by KL(q(c|row) || q(c|query))."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sentstat.arrays import Array, Floats, Indices
from sentstat.errors import SentstatError
from sentstat.files.posteriors import SavedPosteriors
from sentstat.gaussian import Gaussian
from sentstat.parallel import map_blocks, serial_blas
from sentstat.text.encoder import Encoder
from sentstat.tools.batches import Corpus, all_texts, batches

# A matrix product rounds by a row's place, so scores this close are ties, and a few more rows are kept.
_GRAIN, _SPARE = 2.0**-17, 3
_QUERIES, _ROWS = 1024, 1024  # A thread scores so many against so many at a time.


@dataclass(frozen=True, slots=True)
class Hit:
    index: int
    score: float
    text: str


def search(
    encoder: Encoder,
    queries: Corpus,
    corpus: Corpus,
    k: int = 10,
    *,
    posteriors: str | os.PathLike[str] | None = None,
) -> list[list[Hit]]:
    """Each query's `k` best rows by `encoder.similarity(query, row)`, best first. It is exact.

    The corpus streams past once. A text with no words neither finds nor is found. `posteriors` are
    those that `embed_file` saved of the corpus.
    """
    if k < 1:
        raise SentstatError(f"k must be at least 1, not {k}")
    asked = encoder.posterior(all_texts(queries))
    best = Nearest(encoder.query_vectors(asked), k + _SPARE, encoder.threads)
    found: dict[int, str] = {}
    start, room = 0, 1 << 16
    for texts, rows in _rows(encoder, corpus, posteriors):
        entered = best.offer(start, encoder.document_vectors(rows))
        found.update((index, texts[index - start]) for index in entered.tolist())
        start += len(texts)
        if len(found) > room:
            found = {index: found[index] for index in best.result()[1].tolist()}
            room = max(room, 2 * len(found))
    owners, indices, _ = best.result()
    edges = np.searchsorted(owners, np.arange(len(asked) + 1))
    return [
        _ranked(encoder, asked[query], np.sort(indices[first:last]).tolist(), found, k)
        for query, (first, last) in enumerate(pairwise(edges))
    ]


def _ranked(
    encoder: Encoder, query: Gaussian, rows: list[int], texts: dict[int, str], k: int
) -> list[Hit]:
    """Scored pair by pair, a hit has the same bits wherever it stands in the file."""
    shape = len(rows), encoder.dimensions
    repeated = Gaussian(np.broadcast_to(query.mean, shape), np.broadcast_to(query.variance, shape))
    scores = encoder.similarity_pairwise(repeated, [texts[row] for row in rows])
    best = np.argsort(-scores, kind="stable")[:k].tolist()
    return [Hit(rows[at], float(scores[at]), texts[rows[at]]) for at in best]


class Nearest:
    """Each query's `k` largest inner products with rows that come a block at a time.

    The vectors are an encoder's `query_vectors` and `document_vectors`; zeros match nothing. Only
    scores above a query's k-th best so far are kept, which soon leaves very few.
    """

    def __init__(self, queries: Floats, k: int, threads: int | None) -> None:
        self._queries, self._k, self._threads = queries, k, threads
        self._bars = np.where(queries.any(1), -np.inf, np.inf).astype(np.float32)
        none = np.empty(0, np.int64)
        self._parts: list[tuple[Array, Array, Array]] = [(none, none, np.empty(0, np.float32))]

    def offer(self, start: int, rows: Floats) -> Indices:
        """`rows` are numbered from `start`. Returns those that are among some query's best so far."""
        entered = np.zeros(len(rows), bool)

        def work(block: slice) -> None:
            wordless = np.flatnonzero(rows[block, -1] == 0)
            for first in range(0, len(self._queries), _QUERIES):
                scores = self._queries[first : first + _QUERIES] @ rows[block].T
                scores[:, wordless] = -np.inf
                places = np.flatnonzero(scores > self._bars[first : first + _QUERIES, None])
                if len(places) > 2 * self._k * len(scores):
                    least = np.partition(scores, -self._k)[:, -self._k] - _GRAIN
                    places = places[scores.ravel()[places] >= least[places // scores.shape[1]]]
                query, row = np.divmod(places, scores.shape[1])
                rounded = np.rint(scores[query, row] / _GRAIN) * _GRAIN
                self._parts.append((first + query, start + block.start + row, rounded))
                entered[block][row] = True

        with serial_blas():
            map_blocks(work, len(rows), _ROWS, self._threads)
        settled, *pending = (len(part[0]) for part in self._parts)
        if 4 * sum(pending) > settled:
            self.result()
        return start + np.flatnonzero(entered)

    def result(self) -> tuple[Indices, Indices, Floats]:
        """Queries, rows and scores: by query, then best first, then earliest first."""
        queries, rows, scores = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((rows, -scores, queries))
        ranks = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
        last, order = order[ranks == self._k - 1], order[ranks < self._k]
        self._bars[queries[last]] = scores[last] + _GRAIN / 2
        self._parts = [(queries[order], rows[order], scores[order])]
        return self._parts[0]


def _rows(
    encoder: Encoder, corpus: Corpus, posteriors: str | os.PathLike[str] | None
) -> Iterator[tuple[list[str], list[str] | Gaussian]]:
    blocks = batches(corpus, "Searching")
    if posteriors is None:
        return ((texts, texts) for texts in blocks)
    return SavedPosteriors(posteriors, encoder).beside(blocks)
