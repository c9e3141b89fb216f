"""How well the tools do their jobs: `dedupe`, `classify` and `summarize`."""

import random

import numpy as np
import typer

from benchmarks.common import data_folder, wikipedia_sentences
from benchmarks.work import intents
from sentstat import Classifier, Encoder, dedupe, read_examples, summarize
from sentstat.cli.shell import print_table
from sentstat.corpus.reader import batches
from sentstat.evaluation.transfer import load_transfer
from sentstat.sets import summary_divergence

_DRAWS, _MIX = 5, (2, 5, 15, 50)


def near_duplicates(encoder: Encoder) -> None:
    pairs, generator = load_transfer("MRPC")[0], random.Random(0)
    same = np.array([label == "1" for *_, label in pairs])
    articles = next(batches(data_folder("wikipedia")))[:500]
    copies = {
        "a date added": [f"{text} Last updated 12 March 2024." for text in articles],
        "2% of words dropped": [
            " ".join(word for word in text.split() if generator.random() > 0.02)
            for text in articles
        ],
    }
    rows = []
    for threshold in (0.8, 0.85, 0.9, 0.95):
        found = np.array([bool(dedupe(encoder, pair[:2], threshold).groups) for pair in pairs])
        cells = [str(threshold), f"{found.sum():,}", f"{100 * same[found].mean():.1f}"]
        for edited in copies.values():
            groups = dedupe(encoder, edited, threshold, against=articles).groups
            reported = sum(len(group.near) + len(group.duplicates) for group in groups)
            cells.append(f"{100 * reported / len(edited):.1f}")
        rows.append(cells)
    title = f"MRPC's {len(pairs):,} training pairs; copies of {len(articles)} articles reported, %"
    print_table(title, ("threshold", "matches", "paraphrases, %", *copies), rows)


def none_of_these(encoder: Encoder, development: bool) -> None:
    """Five examples a class. Rows of the other data set, and of Wikipedia, belong to no class."""
    names, unrelated, rows = ("banking77", "hwu64"), wikipedia_sentences(2000, skip=500_000), []
    for own, other in (names, names[::-1]):
        (texts, labels), (tests, truth) = intents(own, development)
        strangers = intents(other, development)[1][0]
        for count in (2, 10):
            results = []
            for seed in range(4 * _DRAWS):
                draw = np.random.default_rng(seed)
                classes = draw.choice(labels.max() + 1, count, replace=False)
                shown = np.concatenate(
                    [draw.choice(np.flatnonzero(labels == c), 5, replace=False) for c in classes]
                )
                classifier = Classifier(encoder, [texts[at] for at in shown], labels[shown])
                inside = [tests[at] for at in np.flatnonzero(np.isin(truth, classes))]
                results.append(
                    [
                        np.mean([p.label is not None for p in classifier.predict(inside)]),
                        np.mean([p.label is None for p in classifier.predict(strangers)]),
                        np.mean([p.confidence >= 0.9 for p in classifier.predict(unrelated)]),
                    ]
                )
            rows.append((f"{count} of {own}", *(f"{100 * r:.1f}" for r in np.mean(results, 0))))
    header = ("classes", "own rows keep a label", "the other's lose it", "Wikipedia at 0.9")
    print_table(f"None of these, %, mean of {4 * _DRAWS} draws", header, rows)


def few_shot(encoder: Encoder, development: bool) -> None:
    texts, labels = map(np.array, read_examples(data_folder("banking77") / "train.csv"))
    tests, truth = map(np.array, read_examples(data_folder("banking77") / "test.csv"))
    names, rows = np.unique(labels), []
    for choices, adapt in ((sizes, adapt) for sizes in ((5,), _MIX) for adapt in (True, False)):
        results = []
        for seed in range(_DRAWS):
            draw = np.random.default_rng(seed)
            sizes = dict(zip(names, draw.choice(choices, len(names)), strict=True))
            members = {name: draw.permutation(np.flatnonzero(labels == name)) for name in names}
            if development:
                held = np.concatenate([each[-20:] for each in members.values()])
                tests, truth = texts[held], labels[held]
                members = {name: each[:-20] for name, each in members.items()}
            shown = np.concatenate([members[name][: sizes[name]] for name in names])
            predictions = Classifier(encoder, texts[shown], labels[shown], adapt=adapt).predict(
                tests, closed=True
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
    each, draw, rows = encoder.statistics(texts), np.random.default_rng(0), []
    for k in (5, 20, 50):
        drawn = [draw.choice(len(texts), k, replace=False) for _ in range(100)]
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
    none_of_these(encoder, development)
    if not development:
        near_duplicates(encoder)
        summaries(encoder)


if __name__ == "__main__":
    typer.run(main)
