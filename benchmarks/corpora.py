"""How well `topics`, `summarize` and `compare` describe whole data sets.

Settings are chosen with --development, which uses other seeds and only the intents' training splits.
"""

from statistics import fmean

import numpy as np
import typer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.common import data_folder
from sentstat import Encoder, compare, read_examples, summarize, topics
from sentstat.cli.shell import print_table

_TOPIC_SETS, _INTENT_SETS = ("agnews", "searchsnippets", "stackoverflow"), ("banking77", "hwu64")
_SIDE, _NEW_ROWS = 3000, 60


def labelled(name: str, *splits: str) -> tuple[np.ndarray, np.ndarray]:
    paths = [data_folder(name) / f"{split}.csv" for split in splits] or [
        data_folder("topics") / f"{name}.csv"
    ]
    texts, labels = read_examples(paths)
    return np.array(texts, object), np.array(labels)


def clustering(encoder: Encoder, seeds: range, split: str) -> None:
    rows = []
    for name in (*_TOPIC_SETS, *_INTENT_SETS):
        texts, truth = labelled(name, *[split] * (name in _INTENT_SETS))
        row = []
        for k in (len(set(truth)), None):
            found = [topics(encoder, texts, k, seed=seed) for seed in seeds]
            row.append(fmean(len(each.topics) for each in found))
            row.append(
                100 * fmean(normalized_mutual_info_score(truth, each.labels) for each in found)
            )
        rows.append([name, *row])
    rows.insert(3, ["mean of those three", *np.mean([row[1:] for row in rows[:3]], 0)])
    cells = [[name, *(f"{value:.1f}" for value in values)] for name, *values in rows]
    print_table(
        f"Topics, mean of {len(seeds)} seeds", ("", "true k", "NMI", "chosen k", "NMI"), cells
    )


def summaries(encoder: Encoder, seeds: range) -> None:
    rows = []
    for name in ("searchsnippets", "stackoverflow", *_INTENT_SETS):
        (texts, truth), covered = labelled(name, *["train"] * (name in _INTENT_SETS)), []
        for random in map(np.random.default_rng, seeds):
            members = [
                np.flatnonzero(truth == label)
                for label in random.choice(np.unique(truth), 8, False)
            ]
            drawn = np.concatenate(
                [random.choice(each, min(map(len, members)), False) for each in members]
            )
            covered.append(len(set(truth[drawn][list(summarize(encoder, texts[drawn], 8).rows)])))
        rows.append([name, f"{fmean(covered):.1f}", min(covered)])
    print_table(
        f"Of eight equal topics, those in a summary of 8 rows, over {len(seeds)} draws",
        ("", "mean", "least"),
        rows,
    )


def changes(encoder: Encoder, seeds: range, splits: tuple[str, ...], only: str | None) -> None:
    rows = []
    for name in [only] if only else _INTENT_SETS:
        (texts, truth), results = labelled(name, *splits), []
        intents, counts = np.unique(truth, return_counts=True)
        for random in map(np.random.default_rng, seeds):
            intent = random.choice(intents[counts >= _NEW_ROWS])
            order = random.permutation(len(texts))
            own, rest = order[truth[order] == intent], order[truth[order] != intent]
            new = np.append(own[:_NEW_ROWS], rest[_SIDE : 2 * _SIDE - _NEW_ROWS])
            found = compare(encoder, texts[rest[:_SIDE]], texts[new]).changes
            right = [
                each.change
                for each in found
                if each.rows and np.mean(truth[new][each.rows] == intent) >= 0.5
            ]
            quiet = not compare(
                encoder, texts[order[:_SIDE]], texts[order[_SIDE : 2 * _SIDE]]
            ).changes
            results.append([bool({"new", "more"} & set(right)), "new" in right, quiet])
        rows.append([name, *(f"{100 * share:.0f}" for share in np.mean(results, 0))])
    header = ("", "a new intent is found", "and called new", "two samples show no change")
    print_table(f"Percent of {len(seeds)} draws of {_SIDE:,} rows a side", header, rows)


def main(development: bool = False, draws: int = 50, only: str | None = None) -> None:
    """With --only, `compare` alone is scored, on that set of intents."""
    encoder, first = Encoder.load(), 1000 * development
    if not only:
        seeds = range(first, first + (1 if development else 5))
        clustering(encoder, seeds, "train" if development else "test")
        summaries(encoder, range(first, first + 5))
    changes(
        encoder, range(first, first + draws), ("train",) if development else ("train", "test"), only
    )


if __name__ == "__main__":
    typer.run(main)
