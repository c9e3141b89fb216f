"""How well the tools do their jobs: `dedupe` on MRPC, `classify` and `summarize` on BANKING77."""

import numpy as np
import typer

from benchmarks.common import data_folder
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.evaluation.transfer import load_transfer
from sentstat.sets import summary_divergence
from sentstat.tools.classify import Classifier, read_examples
from sentstat.tools.dedupe import dedupe
from sentstat.tools.summarize import summarize

_DRAWS, _MIX = 5, (2, 5, 15, 50)


def dedupe_precision(encoder: Encoder) -> None:
    pairs = load_transfer("MRPC")[0]
    same = np.array([label == "1" for *_, label in pairs])
    rows = []
    for threshold in (0.8, 0.85, 0.9, 0.95):
        cells = [str(threshold)]
        for confirm in (True, False):
            found = np.array(
                [bool(dedupe(encoder, p[:2], threshold, confirm=confirm).groups) for p in pairs]
            )
            cells += [f"{found.sum()}", f"{100 * same[found].mean():.1f}"]
        rows.append(cells)
    title = f"MRPC's {len(pairs):,} training pairs, {100 * same.mean():.0f}% of them paraphrases"
    print_table(title, ("threshold", "matches", "precision", "unconfirmed", "precision"), rows)


def few_shot(encoder: Encoder, development: bool) -> None:
    texts, labels = map(np.array, read_examples(data_folder("banking77") / "train.csv"))
    tests, truth = map(np.array, read_examples(data_folder("banking77") / "test.csv"))
    names, rows = np.unique(labels), []
    for choices, adapt in ((sizes, adapt) for sizes in ((5,), _MIX) for adapt in (True, False)):
        results = []
        for seed in range(_DRAWS):
            random = np.random.default_rng(seed)
            sizes = dict(zip(names, random.choice(choices, len(names)), strict=True))
            members = {name: random.permutation(np.flatnonzero(labels == name)) for name in names}
            if development:
                held = np.concatenate([each[-20:] for each in members.values()])
                tests, truth = texts[held], labels[held]
                members = {name: each[:-20] for name, each in members.items()}
            shown = np.concatenate([members[name][: sizes[name]] for name in names])
            predictions = Classifier(encoder, texts[shown], labels[shown], adapt=adapt).predict(
                tests
            )
            predicted = np.array([each.label for each in predictions])
            counts = [np.array([sizes[name] for name in each]) for each in (predicted, truth)]
            shares = [(counts[0] == n).sum() / (counts[1] == n).sum() for n in choices]
            confidence = np.mean([each.confidence for each in predictions])
            results.append([100 * (predicted == truth).mean(), 100 * confidence, *shares])
        accuracy, confidence, *shares = np.mean(results, 0)
        name = f"{', '.join(map(str, choices))} examples" + ("" if adapt else ", adapt=False")
        rows.append(
            (name, f"{accuracy:.1f}", f"{confidence:.1f}", " ".join(f"{s:.2f}" for s in shares))
        )
    header = ("", "accuracy", "mean confidence", "predicted / true share, by class size")
    print_table(f"BANKING77, mean of {_DRAWS} draws", header, rows)


def summaries(encoder: Encoder) -> None:
    texts, labels = map(np.array, read_examples(data_folder("banking77") / "test.csv"))
    each, random, rows = encoder.statistics(texts), np.random.default_rng(0), []
    for k in (5, 20, 50):
        drawn = [random.choice(len(texts), k, replace=False) for _ in range(100)]
        subsets = np.array([list(summarize(encoder, texts, k).rows), *drawn])
        whole, parts = (
            s.union().at_evidence(each.evidence.mean()) for s in (each[None], each[subsets])
        )
        ours, *others = summary_divergence(whole, parts, encoder.model.head)
        covered, *usual = (len(set(labels[subset])) for subset in subsets)
        rows.append((str(k), f"{ours:.0f}", f"{min(others):.0f}", covered, f"{np.mean(usual):.1f}"))
    header = ("k", "KL", "best of 100 random", "intents", "random, mean")
    print_table("Summaries of BANKING77's test split", header, rows)


def main(development: bool = False) -> None:
    """With --development, `classify` alone is scored, on rows held out of the training split."""
    encoder = Encoder.load()
    few_shot(encoder, development)
    if not development:
        dedupe_precision(encoder)
        summaries(encoder)


if __name__ == "__main__":
    typer.run(main)
