"""The quality table: SentEval's tasks for the bundled model and its peers."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from benchmarks.baselines import Embed, cached, glove_baselines, minilm, wordllama
from benchmarks.common import wikipedia
from sentstat import Encoder
from sentstat.arrays import unit_rows
from sentstat.cli.shell import print_table
from sentstat.evaluation import Measure
from sentstat.evaluation.sts import STS_TASKS, Scorer, scorer
from sentstat.evaluation.suite import evaluate_tasks
from sentstat.training.recipe import DEFAULT_VECTORS
from sentstat.training.vectors import load_vectors

_TRANSFER = ("MR", "CR", "SUBJ", "MPQA", "SST-2", "TREC", "MRPC")
_TRANSFER_ENCODERS = ("sentstat", "mean GloVe", "WordLlama")


def cosine(embed: Embed) -> Scorer:
    return lambda a, b: (unit_rows(embed(a)) * unit_rows(embed(b))).sum(1)


def main(
    vectors: str = DEFAULT_VECTORS,
    poster: Annotated[Path | None, typer.Option(help="From `train --preset poster`.")] = None,
    transfer: Annotated[bool, typer.Option(help="Also run the slow transfer tasks.")] = True,
) -> None:
    corpus, word_vectors = wikipedia(), load_vectors(vectors)
    ours = {"sentstat": Encoder.load()}
    if poster:
        ours["the poster's configuration"] = Encoder.load(poster)
    others = glove_baselines(word_vectors, corpus) | {"WordLlama": wordllama()}
    others["MiniLM"] = cached("MiniLM", minilm)
    scorers = {
        f"{name}, {measure}": scorer(encoder, measure)
        for name, encoder in ours.items()
        for measure in (Measure.KL, Measure.COSINE)
    } | {f"{name}, cosine": cosine(embed) for name, embed in others.items()}

    rows = []
    for name, score in scorers.items():
        results = evaluate_tasks(score, ours["sentstat"].encode, STS_TASKS)
        pooled = [result["spearman"]["all"] for result in results.values()]
        rows.append(_row(name, [*pooled, fmean(pooled), results["STS16"]["pearson"]["mean"]]))
    print_table("Pooled Spearman x 100", ("", *STS_TASKS, "mean", "STS16 Pearson"), rows)
    if transfer:
        rows = []
        embedders = {name: encoder.encode for name, encoder in ours.items()} | others
        for name in _TRANSFER_ENCODERS:
            embed = embedders[name]
            results = evaluate_tasks(cosine(embed), embed, _TRANSFER)
            accuracies = [result["accuracy"] for result in results.values()]
            rows.append(_row(name, [*accuracies, fmean(accuracies)]))
        print_table("Accuracy, %", ("", *_TRANSFER, "mean"), rows)


def _row(name: str, fractions: list[float]) -> list[str]:
    return [name, *(f"{100 * fraction:.1f}" for fraction in fractions)]


if __name__ == "__main__":
    typer.run(main)
