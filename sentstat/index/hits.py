"""From queries to hits, by either ranking."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from sentstat.arrays import Indices
from sentstat.corpus.passages import File, Passages
from sentstat.corpus.reader import Corpus, all_texts
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian
from sentstat.index.nearest import Nearest
from sentstat.index.ranking import Ranker
from sentstat.index.segments import Segment
from sentstat.parallel import core_count, map_blocks
from sentstat.text.encoder import Encoder

RANKINGS = ("hybrid", "kl")
_QUERIES = 1024  # The most that a thread ranks at a time.
_SPARE = 3  # Extra rows for each query, in case rounding misplaced one at the cut.

_Found: TypeAlias = tuple[str, int, int]
"""One of `Passages`: its text, start and line."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A row or passage that a search found: its `text`, its `score`, and its `index` among all, from 0.

    Unless the corpus is only texts or named tables, `path` is its file and `line` where it starts, from
    1: a page in a PDF, a paragraph in a Word document, and a row in a table.
    """

    index: int
    score: float
    text: str
    path: str | None = None
    line: int | None = None


def checked(queries: Corpus, k: int, by: str) -> list[str]:
    """The queries as a list. Raises `SentstatError` if they, `k` or the ranking's name is not valid."""
    if k < 1:
        raise SentstatError(f"k must be at least 1, not {k}")
    if by not in RANKINGS:
        raise SentstatError(f"there is no ranking {by!r}; use {' or '.join(RANKINGS)}")
    return [queries] if isinstance(queries, str) else all_texts(queries)


def search_segments(
    ranker: Ranker, files: list[File], queries: Corpus, k: int, by: str
) -> list[list[Hit]]:
    asked = checked(queries, k, by)
    if by == "kl":
        return search_by_kl(ranker.encoder, asked, _passages(ranker), files, k)
    found: list[list[Hit]] = [[] for _ in asked]

    def work(block: slice) -> None:
        rows, scores = ranker.rank(asked[block], k)
        wanted, places = np.unique(rows[rows >= 0], return_inverse=True)
        edges = np.append(0, (rows >= 0).sum(1).cumsum())
        texts = list(_fetch(ranker.segments, wanted))
        found[block] = _hits(wanted, texts, places, scores[rows >= 0], edges, files)

    threads = ranker.encoder.threads or core_count()
    if asked:
        map_blocks(work, len(asked), min(_QUERIES, max(16, -(-len(asked) // threads))), threads)
    return found


def search_by_kl(
    encoder: Encoder, queries: list[str], corpus: Iterable[Passages], files: list[File], k: int
) -> list[list[Hit]]:
    """Exactly, by `encoder.similarity`. The corpus streams past once."""
    asked = encoder.posterior(queries)
    best = Nearest(encoder.query_vectors(asked), k + _SPARE, encoder.threads)
    found: dict[int, _Found] = {}
    start, room = 0, 1 << 16
    for passages in corpus:
        entered = best.offer(start, encoder.document_vectors(passages.texts))
        found.update((index, passages[index - start]) for index in entered.tolist())
        start += len(passages.texts)
        if len(found) > room:
            found = {index: found[index] for index in best.result()[1].tolist()}
            room = max(room, 2 * len(found))
    owners, indices, _ = best.result()
    rows, scores, edges = [], [], [0]
    for query, (first, last) in enumerate(
        pairwise(np.searchsorted(owners, np.arange(len(asked) + 1)))
    ):
        # Scored pair by pair, a hit has the same bits wherever it stands in the file.
        near = np.sort(indices[first:last])
        shape = (last - first, encoder.dimensions)
        own = asked[query]
        repeated = Gaussian(np.broadcast_to(own.mean, shape), np.broadcast_to(own.variance, shape))
        exact = encoder.similarity_pairwise(repeated, [found[row][0] for row in near.tolist()])
        order = np.argsort(-exact, kind="stable")[:k]
        rows.extend(near[order].tolist())
        scores.extend(exact[order].tolist())
        edges.append(len(rows))
    wanted, places = np.unique(np.array(rows, np.int64), return_inverse=True)
    return _hits(
        wanted,
        [found[row] for row in wanted.tolist()],
        places,
        np.array(scores),
        np.array(edges),
        files,
    )


def _passages(ranker: Ranker) -> Iterator[Passages]:
    for segment in ranker.segments:
        for start in range(0, len(segment), 8192):
            yield segment.passages(slice(start, start + 8192))
        ranker.release()


def _fetch(segments: Iterable[Segment], rows: Indices) -> Iterator[_Found]:
    first = 0
    for segment in segments:
        start, stop = np.searchsorted(rows, [first, first + len(segment)])
        if start < stop:
            passages = segment.passages(rows[start:stop] - first)
            yield from zip(passages.texts, passages.starts, passages.lines, strict=True)
        first += len(segment)


def _hits(
    rows: Indices,
    found: list[_Found],
    places: Indices,
    scores: np.ndarray,
    edges: Indices,
    files: list[File],
) -> list[list[Hit]]:
    """Hit i is `rows[places[i]]`, and `edges` divide the hits among the queries."""
    if all(file.by_row for file in files):
        columns: list[list[Any]] = [[text for text, _, _ in found]]
    else:
        starts = np.fromiter(accumulate((file.size for file in files), initial=0), np.int64)
        owners = np.searchsorted(starts, rows, "right") - 1
        numbers = (rows - starts[owners] + 1).tolist()
        columns = [
            [text[start:] for text, start, _ in found],
            [files[owner].name for owner in owners.tolist()],
            [line or number for (_, _, line), number in zip(found, numbers, strict=True)],
        ]
    order = places.tolist()
    hits = list(
        map(
            Hit,
            rows[places].tolist(),
            scores.tolist(),
            *(map(c.__getitem__, order) for c in columns),
        )
    )
    return [hits[start:end] for start, end in pairwise(edges.tolist())]
