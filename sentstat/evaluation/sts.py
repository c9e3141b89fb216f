"""Semantic textual similarity: how a score of two sentences correlates with people's judgements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from sentstat.arrays import Array
from sentstat.evaluation import Measure
from sentstat.evaluation.data import parsing, read_rows, task_folder

if TYPE_CHECKING:
    from sentstat.text.encoder import Encoder

Scorer: TypeAlias = Callable[[list[str], list[str]], Array]
"""The similarity of each first sentence to its second."""

_YEARS = {
    "STS12": ("MSRpar", "MSRvid", "SMTeuroparl", "surprise.OnWN", "surprise.SMTnews"),
    "STS13": ("FNWN", "headlines", "OnWN"),
    "STS14": ("deft-forum", "deft-news", "headlines", "images", "OnWN", "tweet-news"),
    "STS15": ("answers-forums", "answers-students", "belief", "headlines", "images"),
    "STS16": ("answer-answer", "headlines", "plagiarism", "postediting", "question-question"),
}
# The folder, the file, the lines of header, and the columns of the two sentences and the score.
_TABLES = {
    "STS-B": ("STS/STSBenchmark", "sts-test.csv", 0, (5, 6, 4)),
    "SICK-R": ("SICK", "SICK_test_annotated.txt", 1, (1, 2, 3)),
    "SICK-train": ("SICK", "SICK_train.txt", 1, (1, 2, 3)),
}
STS_TASKS = (*_YEARS, "STS-B", "SICK-R")
DEVELOPMENT_TASKS = ("STS12", "STS13", "STS14", "STS15", "SICK-train")
"""The tasks on which settings may be chosen."""


@dataclass(frozen=True, eq=False)
class Pairs:
    first: list[str]
    second: list[str]
    gold: Array


def scorer(encoder: "Encoder", measure: Measure = Measure.KL) -> Scorer:
    """The poster's one-way KL, the mean of both directions, or the cosine of `encode`."""
    if measure == Measure.COSINE:
        return lambda a, b: (encoder.encode(a) * encoder.encode(b)).sum(1)
    one_way = encoder.similarity_pairwise
    return one_way if measure == Measure.KL else lambda a, b: (one_way(a, b) + one_way(b, a)) / 2


def load_sts(task: str, data: Path | None = None) -> dict[str, Pairs]:
    """The scored pairs of each subset."""
    if task in _TABLES:
        name, file, header, columns = _TABLES[task]
        with parsing(folder := task_folder(name, data)):
            rows = [line.split("\t") for line in read_rows(folder / file)[header:]]
            return {task: _pairs([[row[column] for column in columns] for row in rows])}
    subsets = {}
    with parsing(folder := task_folder(f"STS/{task}-en-test", data)):
        for subset in _YEARS[task]:
            lines = read_rows(folder / f"STS.input.{subset}.txt")
            scores = read_rows(folder / f"STS.gs.{subset}.txt")
            scored = (pair for pair in zip(lines, scores, strict=True) if pair[1].strip())
            subsets[subset] = _pairs([[*line.split("\t")[:2], score] for line, score in scored])
    return subsets


def evaluate_sts(score: Scorer, subsets: Mapping[str, Pairs]) -> dict[str, Any]:
    """Each correlation by subset, as their `mean` and `wmean` (weighted by size), and pooled (`all`)."""
    predicted = {name: score(pairs.first, pairs.second) for name, pairs in subsets.items()}
    pooled = np.concatenate(list(predicted.values()))
    gold = np.concatenate([pairs.gold for pairs in subsets.values()])
    sizes = [len(pairs.gold) for pairs in subsets.values()]
    result: dict[str, Any] = {}
    details: dict[str, dict[str, float]] = {name: {} for name in subsets}
    for correlation in (pearson, spearman):
        values = [correlation(predicted[name], pairs.gold) for name, pairs in subsets.items()]
        result[correlation.__name__] = {
            "mean": float(np.mean(values)),
            "wmean": float(np.average(values, weights=sizes)),
            "all": correlation(pooled, gold),
        }
        for detail, value, size in zip(details.values(), values, sizes, strict=True):
            detail |= {"pairs": size, correlation.__name__: value}
    return result | {"subsets": details}


def pearson(a: Array, b: Array) -> float:
    """0 if either side is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def spearman(a: Array, b: Array) -> float:
    return pearson(ranks(a), ranks(b))


def ranks(values: Array) -> Array:
    """Ties share their mean rank."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[groups]


def _pairs(rows: list[list[str]]) -> Pairs:
    first, second, gold = zip(*rows, strict=True)
    return Pairs(list(first), list(second), np.array(gold, float))
