"""What each part of the recipe adds on the development sets, from the poster's configuration to ours."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from benchmarks.common import wikipedia
from benchmarks.work import Scores, System, print_means, score
from sentstat import Encoder
from sentstat.training.lexicon import build_lexicon
from sentstat.training.pipeline import train_sentence_model
from sentstat.training.recipe import DEFAULT_VECTORS, RECIPES, Preset, Recipe
from sentstat.training.vectors import load_vectors


def _defaults(*names: str) -> dict[str, Any]:
    return {name: getattr(Recipe(), name) for name in names}


_CHANGES = {
    "the poster's configuration": {},
    "+ f(x) = x, the mean on a sphere": _defaults("sphere", "exponent"),
    "+ whitened unit vectors": _defaults("whiten"),
    "+ information weights": _defaults(
        "weighted", "information_power", "length_power", "number_weight", "negation_weight"
    ),
    "+ a repeat counts for more": _defaults("repeats"),
    "+ stems and identity codes": _defaults("identity"),
    "+ rare words told apart": _defaults("rare_code"),
    "+ identifiers and marks": _defaults("identifiers"),
    "+ spelling (learned)": _defaults("spelling"),
    "+ contrasts (learned)": _defaults("contrast", "rare_contrast"),
    "+ weights of nouns (learned)": _defaults("noun_power"),
}


def _score(encoder: Encoder) -> Scores:
    """Pairs and retrieval by the KL, and the rest by `encode`."""
    return score(replace(System.by_kl(encoder), embed=encoder.encode), development=True)


def main(vectors: str = DEFAULT_VECTORS, steps: int = 1000) -> None:
    """The poster's network trains for `steps`. The others take one step, and the last row the rest."""
    corpus, word_vectors = wikipedia(), load_vectors(vectors)
    recipe, results = RECIPES[Preset.POSTER], {}
    for name, change in _CHANGES.items():
        recipe = replace(recipe, **change)
        lexicon = build_lexicon(word_vectors, corpus, "en", recipe)
        with tempfile.TemporaryDirectory() as folder:
            trained = train_sentence_model(
                corpus, lexicon, recipe, steps=1 if recipe.sphere else steps, folder=Path(folder)
            )
        results[name] = _score(Encoder(trained.model))
    results["+ the ELBO (the bundled model)"] = _score(Encoder.load())
    print_means("Means over the development sets, x 100", results)


if __name__ == "__main__":
    typer.run(main)
