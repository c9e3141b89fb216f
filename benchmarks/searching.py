"""How well `search` ranks, beside bm25s and trigram TF-IDF.

Settings are chosen with --development, which reads no test split and only the even rows of the lists.
"""

import random
import re
import sysconfig
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import typer
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.baselines import bm25
from benchmarks.common import data_folder
from benchmarks.work import DEVELOPMENT_SETS, RETRIEVAL_SETS, collection, intents, with_typo
from sentstat import Encoder, Index
from sentstat.cli.shell import print_table
from sentstat.corpus.passages import text_batches
from sentstat.evaluation import Ranking
from sentstat.evaluation.retrieval import Ranker, evaluate_retrieval, ranker

_PACKAGES = ("asyncio", "email", "http", "json", "logging", "tomllib", "unittest", "xml")
_OTHER_PACKAGES = (
    "concurrent",
    "ctypes",
    "idlelib",
    "importlib",
    "multiprocessing",
    "tkinter",
    "urllib",
)


def trigrams(queries: list[str], documents: list[str], k: int) -> list[list[int]]:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    rows = vectorizer.fit_transform(documents)
    return np.argsort(-(vectorizer.transform(queries) @ rows.T).toarray())[:, :k].tolist()


def retrieval(rankers: dict[str, Ranker], names: tuple[str, ...]) -> None:
    rows = []
    for label, change in (("", str), (", with typos", with_typo)):
        asked = [replace(c, queries=list(map(change, c.queries))) for c in map(collection, names)]
        for name, rank in rankers.items():
            scores = [100 * evaluate_retrieval(rank, each)["ndcg@10"] for each in asked]
            rows.append([name + label, *(f"{value:.1f}" for value in [*scores, fmean(scores)])])
    print_table("nDCG@10 x 100", ("", *names, "mean"), rows)


def short_rows(rankers: dict[str, Ranker], development: bool) -> None:
    (texts, labels), (tests, truth) = intents("banking77", development)
    columns = {
        "BANKING77, precision at 10": [
            np.mean(labels[rank(tests, texts, 10)] == truth[:, None]) for rank in rankers.values()
        ]
    }
    for name, column in (("abt-buy", "name"), ("dblp-acm", "title")):
        folder = data_folder("matching") / name
        a, b, pairs = (
            pd.read_csv(folder / f"{part}.csv") for part in ("tableA", "tableB", "matches")
        )
        queries, halves = a.set_index("id")[column][pairs.id_a].tolist(), pairs.id_a % 2
        firsts = [np.array(rank(queries, b[column].tolist(), 1))[:, 0] for rank in rankers.values()]
        right = [b.id.to_numpy()[first] == pairs.id_b for first in firsts]
        parts = (
            {"even rows": halves == 0}
            if development
            else {"all": halves >= 0, "odd rows": halves == 1}
        )
        columns |= {
            f"{name}, top 1, {part}": [r[rows].mean() for r in right]
            for part, rows in parts.items()
        }
    rows = [
        [label, *(f"{100 * value:.1f}" for value in values)] for label, values in columns.items()
    ]
    print_table("Short rows, %", ("", *rankers), rows)


def identifiers(encoder: Encoder, packages: tuple[str, ...]) -> None:
    folders = [Path(sysconfig.get_path("stdlib"), name) for name in packages]
    passages = [text for texts in text_batches(folders, "") for text in texts]
    names = [set(re.findall(r"\w*[^\W_]\w*", text, re.ASCII)) for text in passages]
    counts = Counter(name for each in names for name in each)
    lone = [
        (name, at)
        for at, each in enumerate(names)
        for name in sorted(each)
        if counts[name] == 1 and len(name) > 4 and re.search(r"_|[a-z][A-Z]|[A-Za-z]\d", name)
    ]
    lone = random.Random(0).sample(lone, 1000)
    found = Index.build(passages, encoder).search([name for name, _ in lone], 1)
    share = fmean(hits[0].index == at for hits, (_, at) in zip(found, lone, strict=True))
    print(f"Identifiers that one of {len(passages):,} passages of code holds, first: {share:.1%}")


def main(development: bool = False) -> None:
    encoder = Encoder.load()
    rankers = {"sentstat": ranker(encoder, Ranking.HYBRID), "bm25s": bm25}
    retrieval(rankers, DEVELOPMENT_SETS if development else RETRIEVAL_SETS)
    if not development:
        retrieval(rankers, ("xquad-de",))
    short_rows(
        rankers | {"--by kl": ranker(encoder, Ranking.KL), "trigram TF-IDF": trigrams}, development
    )
    identifiers(encoder, _PACKAGES if development else _OTHER_PACKAGES)


if __name__ == "__main__":
    typer.run(main)
