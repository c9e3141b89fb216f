"""From the poster's configuration to the default, one change at a time, each on a short run."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import typer

from benchmarks.common import wikipedia
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.evaluation.sts import DEVELOPMENT_TASKS, scorer
from sentstat.evaluation.suite import evaluate_tasks
from sentstat.training.lexicon import build_lexicon
from sentstat.training.pipeline import train_sentence_model
from sentstat.training.recipe import DEFAULT_VECTORS, RECIPES, Preset, Recipe
from sentstat.training.vectors import load_vectors

_CHANGES: dict[str, dict[str, Any]] = {
    "the poster's configuration": {},
    "+ whitened unit vectors": {"whiten": True},
    "+ information weights, each word once": {"weighted": True},
    "+ stems and identity codes": {"identity": True},
    "+ f(x) near x, mean on a sphere": {"sphere": True},
    "+ the split-sentence loss": vars(Recipe(contrast=False)),
    "+ contrasts (the default)": {"contrast": True},
}


def main(vectors: str = DEFAULT_VECTORS, steps: int = 300) -> None:
    corpus, word_vectors = wikipedia(), load_vectors(vectors)
    recipe, rows = RECIPES[Preset.POSTER], []
    for name, change in _CHANGES.items():
        recipe = replace(recipe, **change)
        lexicon = build_lexicon(word_vectors, corpus, "en", recipe)
        encoder = Encoder(train_sentence_model(corpus, lexicon, recipe, steps=steps).model)
        results = evaluate_tasks(scorer(encoder), encoder.encode, [*DEVELOPMENT_TASKS, "STS16"])
        development = fmean(results[task]["spearman"]["all"] for task in DEVELOPMENT_TASKS)
        test = results["STS16"]
        scores = (development, test["spearman"]["all"], test["pearson"]["mean"])
        rows.append((name, *(f"{100 * score:.1f}" for score in scores)))
    header = ("", "development Spearman", "STS16 Spearman", "STS16 Pearson")
    print_table(f"One-way KL after {steps} steps, x 100", header, rows)


if __name__ == "__main__":
    typer.run(main)
