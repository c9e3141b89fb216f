"""The rows nearest to each query, by KL(q(c|row) || q(c|query))."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sentstat.arrays import Floats, Indices
from sentstat.errors import SentstatError
from sentstat.files.posteriors import SavedPosteriors
from sentstat.gaussian import Gaussian
from sentstat.text.encoder import Encoder
from sentstat.tools.batches import Corpus, all_texts, batches

_SPARE = 2  # Further rows to keep, since a matrix product may round a tie either way.
_QUERIES = 512  # Scored against a batch of rows at a time.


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
    asked = all_texts(queries)
    best = Nearest(encoder.query_vectors(asked), k + _SPARE)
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
    texts = [found[index] for index in indices.tolist()]
    # Scored pair by pair, a hit has the same bits wherever it stands in the file.
    scores = encoder.similarity_pairwise([asked[owner] for owner in owners.tolist()], texts)
    hits: list[list[Hit]] = [[] for _ in asked]
    for at in np.lexsort((indices, -scores)).tolist():
        hits[owners[at]].append(Hit(int(indices[at]), float(scores[at]), texts[at]))
    return [each[:k] for each in hits]


class Nearest:
    """Each query's `k` largest inner products with rows that come a block at a time.

    The vectors are an encoder's `query_vectors` and `document_vectors`; zeros match nothing. Only
    scores above a query's k-th best so far are kept, which soon leaves very few.
    """

    def __init__(self, queries: Floats, k: int) -> None:
        self._queries, self._k = queries, k
        self._bars = np.where(queries.any(1), -np.inf, np.inf).astype(np.float32)
        self._parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
        self._settled = self._pending = 0

    def offer(self, start: int, rows: Floats) -> Indices:
        """`rows` are numbered from `start`. Returns those that are among some query's best so far."""
        wordless, entered = np.flatnonzero(rows[:, -1] == 0), np.zeros(len(rows), bool)
        for first in range(0, len(self._queries), _QUERIES):
            scores = self._queries[first : first + _QUERIES] @ rows.T
            scores[:, wordless] = -np.inf
            bars = self._bars[first : first + _QUERIES]
            above = scores > bars[:, None]
            if np.count_nonzero(above) > 4 * self._k * len(bars):
                above &= scores >= np.partition(scores, -self._k)[:, -self._k, None]
            query, row = np.divmod(np.flatnonzero(above), len(rows))
            self._parts.append((first + query, start + row, scores[query, row]))
            self._pending += len(row)
            entered[row] = True
        if 4 * self._pending > self._settled:
            self.result()
        return start + np.flatnonzero(entered)

    def result(self) -> tuple[Indices, Indices, Floats]:
        """Queries, rows and scores: by query, then best first, then earliest first."""
        queries, rows, scores = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((-scores, queries))
        ranks = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
        last, order = order[ranks == self._k - 1], order[ranks < self._k]
        self._bars[queries[last]] = scores[last]
        self._parts = [(queries[order], rows[order], scores[order])]
        self._settled, self._pending = len(order), 0
        return self._parts[0]


def _rows(
    encoder: Encoder, corpus: Corpus, posteriors: str | os.PathLike[str] | None
) -> Iterator[tuple[list[str], list[str] | Gaussian]]:
    blocks = batches(corpus, "Searching")
    if posteriors is None:
        return ((texts, texts) for texts in blocks)
    return SavedPosteriors(posteriors, encoder).beside(blocks)
