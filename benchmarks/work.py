"""Any encoder on four kinds of work: pairs, retrieval, topics and few-shot classes, with and without typos.

    python -m benchmarks.work [MODEL...] [--development] [--no-peers]

A MODEL is a sentstat model file, or the name of a sentence-transformers model. Settings are chosen with
--development, which reads no test split.
"""

import random
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.baselines import Embed, bm25, cached, minilm, wordllama
from benchmarks.common import data_folder
from sentstat import Encoder, Source, read_examples
from sentstat.arrays import Floats, Indices, unit_rows
from sentstat.cli.shell import print_table
from sentstat.evaluation.retrieval import (
    Collection,
    Ranker,
    evaluate_retrieval,
    inner_product_ranker,
    load_collection,
)
from sentstat.evaluation.sts import DEVELOPMENT_TASKS, STS_TASKS, Scorer, evaluate_sts, load_sts
from sentstat.sparse import group_means

DEVELOPMENT_SETS = ("cranfield", "cisi", "cosqa", "covid-faq")
RETRIEVAL_SETS = ("scifact", "nfcorpus", *DEVELOPMENT_SETS, "xquad-en")
_TOPIC_SETS, _INTENT_SETS = ("agnews", "searchsnippets", "stackoverflow"), ("banking77", "hwu64")
_QUERIES, _SHOTS, _DRAWS, _SEEDS = 500, 5, 20, 5
Scores = dict[str, dict[str, float]]
"""Percentages by kind of work, and then by data set."""


@dataclass(frozen=True)
class System:
    """What an encoder offers. One that only ranks, such as BM25, has no `embed` and no `score`."""

    rank: Ranker
    embed: Embed | None = None
    score: Scorer | None = None

    @classmethod
    def by_cosine(cls, embed: Embed) -> "System":
        def unit(texts: list[str]) -> Floats:
            return unit_rows(np.asarray(embed(texts), np.float32))

        return cls(inner_product_ranker(unit, unit), unit, lambda a, b: (unit(a) * unit(b)).sum(1))

    @classmethod
    def by_kl(cls, encoder: Encoder) -> "System":
        rank = inner_product_ranker(encoder.query_vectors, encoder.document_vectors)
        return cls(rank, score=encoder.similarity_pairwise)


def with_typo(text: str) -> str:
    """One seeded edit in the longest word: a letter dropped, added, replaced or swapped with the next."""
    generator = random.Random(text)
    word = max(re.finditer(r"[A-Za-z]{2,}", text), key=lambda each: len(each[0]), default=None)
    while word:
        at = generator.randrange(word.start(), word.end())
        letter = generator.choice(string.ascii_lowercase)
        pair = min(at, word.end() - 2)
        typed = generator.choice(
            [
                text[:at] + text[at + 1 :],
                text[:at] + letter + text[at:],
                text[:at] + letter + text[at + 1 :],
                text[:pair] + text[pair + 1] + text[pair] + text[pair + 2 :],
            ]
        )
        if typed.lower() != text.lower():
            return typed
    return text


def score(system: System, development: bool = False) -> Scores:
    scores: Scores = {}
    if system.score:
        tasks = DEVELOPMENT_TASKS if development else STS_TASKS
        results = {task: evaluate_sts(system.score, load_sts(task)) for task in tasks}
        scores["pairs"] = {task: result["spearman"]["all"] for task, result in results.items()}
    for kind, change in (("retrieval", str), ("retrieval, typos", with_typo)):
        scores[kind] = {}
        for name in DEVELOPMENT_SETS if development else RETRIEVAL_SETS:
            asked = replace(collection(name), queries=list(map(change, collection(name).queries)))
            scores[kind][name] = evaluate_retrieval(system.rank, asked)["ndcg@10"]
    if embed := system.embed:
        scores["topics"] = {name: _topics(embed, name) for name in _TOPIC_SETS}
        for kind, change in (("5-shot", str), ("5-shot, typos", with_typo)):
            scores[kind] = {}
            for name in _INTENT_SETS:
                (examples, labels), (tests, truth) = intents(name, development)
                queries = embed(list(map(change, tests)))
                scores[kind][name] = _few_shot(embed(examples), labels, queries, truth)
    return {kind: {name: 100 * each[name] for name in each} for kind, each in scores.items()}


def print_means(title: str, results: Mapping[str, Scores]) -> None:
    """A row for each system, and a column for each kind of work."""
    kinds = list({kind: None for scores in results.values() for kind in scores})
    rows = [
        [name, *(f"{fmean(scores[kind].values()):.1f}" if kind in scores else "" for kind in kinds)]
        for name, scores in results.items()
    ]
    print_table(title, ("", *kinds), rows)


@cache
def collection(name: str) -> Collection:
    whole = load_collection(data_folder("retrieval") / name)
    return replace(whole, queries=whole.queries[:_QUERIES], grades=whole.grades[:_QUERIES])


@cache
def intents(name: str, development: bool) -> list[tuple[list[str], Indices]]:
    """Texts and class numbers to draw examples from, and to test on. Development tests on training rows."""
    texts, labels = read_examples(data_folder(name) / "train.csv")
    names, numbers = np.unique(labels, return_inverse=True)
    if not development:
        tests, truth = read_examples(data_folder(name) / "test.csv")
        return [(texts, numbers), (tests, np.searchsorted(names, truth))]
    random, held = np.random.default_rng(0), np.zeros(len(texts), bool)
    for number in range(len(names)):
        held[random.permutation(np.flatnonzero(numbers == number))[:-10][:30]] = True
    return [([texts[at] for at in np.flatnonzero(part)], numbers[part]) for part in (~held, held)]


def _few_shot(examples: Floats, labels: Indices, queries: Floats, truth: Indices) -> float:
    """The accuracy of the nearest mean, by cosine."""
    random, accuracies = np.random.default_rng(0), []
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    for _ in range(_DRAWS):
        shown = np.concatenate([random.choice(rows, _SHOTS, replace=False) for rows in members])
        means = unit_rows(group_means(examples[shown], labels[shown]))
        accuracies.append(np.mean((queries @ means.T).argmax(1) == truth))
    return fmean(accuracies)


def _topics(embed: Embed, name: str) -> float:
    """The NMI of spherical k-means with the true k, from k-means++ seeds."""
    from sklearn.cluster import kmeans_plusplus

    texts, labels = read_examples(Source(data_folder("topics") / f"{name}.csv"))
    vectors, k, results = embed(texts), len(set(labels)), []
    for seed in range(_SEEDS):
        centres, groups = kmeans_plusplus(vectors, k, random_state=seed)[0], None
        for _ in range(100):
            before, groups = groups, (vectors @ centres.T).argmax(1)
            if np.array_equal(before, groups):
                break
            centres = unit_rows(np.eye(k, dtype=np.float32)[groups].T @ vectors)
        results.append(normalized_mutual_info_score(labels, groups))
    return fmean(results)


def main(
    models: Annotated[list[str] | None, typer.Argument()] = None,
    development: bool = False,
    peers: bool = True,
) -> None:
    systems = {}
    for name in models or ["sentstat"]:
        if name == "sentstat" or Path(name).is_file():
            encoder = Encoder.load(None if name == "sentstat" else name)
            systems |= {
                name: System.by_cosine(encoder.encode),
                f"{name}, KL": System.by_kl(encoder),
            }
        else:
            systems[name] = System.by_cosine(cached(name, lambda name=name: minilm(name)))
    if peers:
        systems["WordLlama"] = System.by_cosine(wordllama())
        systems["MiniLM"] = System.by_cosine(cached("MiniLM", minilm))
        systems["bm25s"] = System(bm25)
    results = {name: score(system, development) for name, system in systems.items()}
    for kind, sets in next(iter(results.values())).items():
        rows = [
            [
                name,
                *(f"{value:.1f}" for value in [*each[kind].values(), fmean(each[kind].values())]),
            ]
            for name, each in results.items()
            if kind in each
        ]
        print_table(kind, ("", *sets, "mean"), rows)
    print_means("Means", results)


if __name__ == "__main__":
    typer.run(main)
