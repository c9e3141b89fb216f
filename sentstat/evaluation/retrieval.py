"""Retrieval: how high the relevant documents rank, on any data set in BEIR's layout."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from sentstat.corpus.reader import open_corpus
from sentstat.corpus.source import COMPRESSORS, Source
from sentstat.errors import SentstatError
from sentstat.evaluation import Ranking
from sentstat.index.nearest import Nearest
from sentstat.text.encoder import Encoder
from sentstat.tools.search import search

Ranker: TypeAlias = Callable[[list[str], list[str], int], list[list[int]]]
"""Takes queries, documents and k. Returns the indices of each query's best k documents, best first."""

_DEPTH = 100


@dataclass(frozen=True, eq=False)
class Collection:
    """Documents, the queries that have a relevant one, and for each query its documents' grades by id."""

    ids: list[str]
    documents: list[str]
    queries: list[str]
    grades: list[dict[str, float]]


def load_collection(folder: Path, split: str = "test") -> Collection:
    """Read `corpus.jsonl`, `queries.jsonl` and `qrels/SPLIT.tsv`. A document is its title and its text.

    Raises `SentstatError` if a file is missing or malformed, or if the three do not belong together.
    """
    judgements = _file(folder, f"qrels/{split}.tsv")
    grades: dict[str, dict[str, float]] = {}
    for query, document, grade in _rows(judgements, "query-id", "corpus-id", "score"):
        try:
            if (query or document or grade) and float(grade) > 0:
                grades.setdefault(query, {})[document] = float(grade)
        except ValueError:
            raise SentstatError(f"{judgements}: the score {grade!r:.40} is not a number") from None
    queries = {row[0]: row[1] for row in _rows(_file(folder, "queries.jsonl"), "_id", "text")}
    if missing := sorted(grades.keys() - queries.keys()):
        raise SentstatError(
            f"{judgements} has the query {missing[0]!r:.40}, which queries.jsonl lacks"
        )
    rows = [row for row in _rows(_file(folder, "corpus.jsonl"), "_id", "text", "title") if any(row)]
    ids = [row[0] for row in rows]
    if len(set(ids)) < len(ids):
        raise SentstatError(f"two documents of {folder / 'corpus.jsonl'} have the same _id")
    if not set(ids) & {document for each in grades.values() for document in each}:
        raise SentstatError(f"{judgements} marks no document of corpus.jsonl as relevant")
    documents = [f"{title} {text}".strip() for _, text, title in rows]
    return Collection(ids, documents, [queries[query] for query in grades], list(grades.values()))


def evaluate_retrieval(rank: Ranker, collection: Collection) -> dict[str, float]:
    """Means over the queries, as `trec_eval` defines them: `ndcg@10`, `mrr@10` and `recall@100`."""
    discounts, scores = 1 / np.log2(np.arange(2, 12)), []
    rankings = rank(collection.queries, collection.documents, _DEPTH)
    for ranking, grades in zip(rankings, collection.grades, strict=True):
        gains = np.array([grades.get(collection.ids[index], 0) for index in ranking])
        top, ideal = gains[:10], np.sort(list(grades.values()))[::-1][:10]
        ndcg = top @ discounts[: len(top)] / (ideal @ discounts[: len(ideal)])
        reciprocal = 1 / (1 + np.flatnonzero(top)[0]) if top.any() else 0
        scores.append((ndcg, reciprocal, np.count_nonzero(gains) / len(grades)))
    return dict(zip(("ndcg@10", "mrr@10", "recall@100"), np.mean(scores, 0).tolist(), strict=True))


def ranker(encoder: Encoder, ranking: Ranking) -> Ranker:
    """Ranks with the encoder in one of its three ways."""
    if ranking is Ranking.HYBRID:
        return lambda *asked: [[hit.index for hit in hits] for hits in search(encoder, *asked)]
    if ranking is Ranking.KL:
        return inner_product_ranker(encoder.query_vectors, encoder.document_vectors)
    return inner_product_ranker(encoder.encode, encoder.encode)


def inner_product_ranker(as_queries: Callable, as_documents: Callable) -> Ranker:
    """Ranks by the inner products of the vectors that two functions give for lists of texts."""

    def rank(queries: list[str], documents: list[str], k: int) -> list[list[int]]:
        nearest = Nearest(as_queries(queries), k, None)
        for start in range(0, len(documents), 8192):
            nearest.offer(start, as_documents(documents[start : start + 8192]))
        owners, rows, _ = nearest.result()
        edges = np.searchsorted(owners, range(1, len(queries)))
        return [part.tolist() for part in np.split(rows, edges)]

    return rank


def _file(folder: Path, name: str) -> Path:
    paths = [folder / f"{name}{suffix}" for suffix in ("", *COMPRESSORS)]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise SentstatError(f"there is no file {paths[0]}; the folder must be in BEIR's layout")


def _rows(path: Path, *columns: str) -> list[tuple[str, ...]]:
    """The cells of these columns. A `title` may be absent."""
    with open_corpus(Source(path, columns[0])) as reader:
        names = [name if name == "title" else reader.first.find(name) for name in columns]
        return [row for batch in reader for row in zip(*map(batch.texts, names), strict=True)]
