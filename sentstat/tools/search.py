"""The rows nearest to each query, by KL(q(c|row) || q(c|query))."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sentstat.corpus.reader import Corpus, all_texts, batches
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian
from sentstat.index.nearest import Nearest
from sentstat.storage.posteriors import SavedPosteriors
from sentstat.text.encoder import Encoder

_SPARE = 3  # Extra rows for each query, in case rounding misplaced one at the cut.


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

    A lone string is one query, but as the corpus it is a path. The corpus streams past once. A
    text with no words neither finds nor is found. `posteriors` are
    those that `embed_file` saved of the corpus.
    """
    if k < 1:
        raise SentstatError(f"k must be at least 1, not {k}")
    asked = encoder.posterior([queries] if isinstance(queries, str) else all_texts(queries))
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


def _rows(
    encoder: Encoder, corpus: Corpus, posteriors: str | os.PathLike[str] | None
) -> Iterator[tuple[list[str], list[str] | Gaussian]]:
    blocks = batches(corpus, "Searching")
    if posteriors is None:
        return ((texts, texts) for texts in blocks)
    return SavedPosteriors(posteriors, encoder).beside(blocks)
