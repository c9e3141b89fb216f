"""What a corpus teaches: retrieval after `adapt` and `train --from`, and classes with unlabelled rows.

Settings are chosen with --development, which reads no test split.
"""

import time
from statistics import fmean

import numpy as np
import typer

from benchmarks.work import DEVELOPMENT_SETS, RETRIEVAL_SETS, System, collection, intents
from sentstat import Classifier, Encoder
from sentstat.cli.shell import print_table
from sentstat.evaluation.retrieval import evaluate_retrieval
from sentstat.training.tuning import train_from_model

_DRAWS = 5


def ndcg(encoder: Encoder, name: str) -> float:
    return (
        100 * evaluate_retrieval(System.by_cosine(encoder.encode).rank, collection(name))["ndcg@10"]
    )


def unseen_share(encoder: Encoder, name: str) -> float:
    """The percentage of the queries' ten best documents that are in the odd half of the corpus."""
    texts = collection(name)
    return 100 * np.mean(
        np.array(System.by_cosine(encoder.encode).rank(texts.queries, texts.documents, 10)) % 2
    )


def retrieval(encoder: Encoder, names: tuple[str, ...], training: bool) -> None:
    columns = []
    for name in names:
        documents = collection(name).documents
        half = encoder.adapt(documents[::2])
        column = {
            "bundled": ndcg(encoder, name),
            "adapted": ndcg(encoder.adapt(documents), name),
            "adapted to the even half": ndcg(half, name),
            "  hits in the odd half, %": unseen_share(half, name),
            "  the same before adapting": unseen_share(encoder, name),
        }
        if training:
            started = time.perf_counter()
            tuned = train_from_model(encoder, documents)
            seconds = time.perf_counter() - started
            column["trained"] = ndcg(tuned.encoder, name)
            column |= {"  share kept, %": 100 * tuned.share, "  seconds": seconds}
        columns.append(column)
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    cells = [[label, *(f"{v:.1f}" for v in [*values, fmean(values)])] for label, *values in rows]
    print_table("nDCG@10 x 100 by `encode`", ("", *names, "mean"), cells)


def few_shot(encoder: Encoder, development: bool) -> None:
    rows = []
    for name in ("banking77", "hwu64"):
        (texts, labels), (tests, truth) = intents(name, development)
        random, results = np.random.default_rng(0), []
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        for _ in range(_DRAWS):
            shown = np.concatenate([random.choice(each, 5, replace=False) for each in members])
            few = [texts[at] for at in random.choice(len(texts), 300, replace=False)]
            for unlabelled in (None, few, texts):
                examples = [texts[at] for at in shown]
                classifier = Classifier(encoder, examples, labels[shown], unlabelled=unlabelled)
                found = classifier.predict(tests, closed=True)
                results.append(np.mean([p.label for p in found] == truth))
            results.append(fmean(p.confidence or 0 for p in found))
        rows.append([name, *(f"{100 * r:.1f}" for r in np.reshape(results, (_DRAWS, -1)).mean(0))])
    header = ("", "no unlabelled rows", "300", "the training split", "its mean confidence")
    print_table(f"Accuracy with five examples a class, mean of {_DRAWS} draws", header, rows)


def main(development: bool = False, training: bool = True) -> None:
    encoder = Encoder.load()
    few_shot(encoder, development)
    retrieval(encoder, DEVELOPMENT_SETS if development else RETRIEVAL_SETS, training)
    if not development:
        retrieval(encoder, ("xquad-de",), False)


if __name__ == "__main__":
    typer.run(main)
