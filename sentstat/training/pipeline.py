"""The whole of `sentstat train`."""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from torch import Generator

from sentstat.core import NeuralStatistician, Objective, Ragged, Schedule, distributed, train
from sentstat.core.checkpoint import CHECKPOINT, CHECKPOINT_NAME
from sentstat.core.devices import choose_device
from sentstat.core.trainer import seeded
from sentstat.storage.downloads import cache_folder
from sentstat.storage.tensors import Format
from sentstat.text.model import SentenceModel
from sentstat.training.contrast import learn_contrasts
from sentstat.training.corpus import CorpusSpec, Sentences, prepare_corpus
from sentstat.training.export import export
from sentstat.training.lexicon import (
    Lexicon,
    build_lexicon,
    ignore_idle_accents,
    tell_rare_words_apart,
)
from sentstat.training.networks import WordSets, build_network
from sentstat.training.recipe import FOR_PAIRS, Recipe
from sentstat.training.usage import weigh_nouns
from sentstat.training.vectors import load_vectors

_FEWEST_STEPS = 100
_SCALE_SENTENCES = 8192
_REFINED, _REFINED_NAME = Format("refined words", version=1), "words.safetensors"


@dataclass(frozen=True, eq=False)
class Trained:
    """The exported model, the network it came from, and the folder with checkpoint and metrics."""

    model: SentenceModel
    network: NeuralStatistician
    folder: Path


def train_from_sources(
    spec: CorpusSpec,
    vectors: str,
    recipe: Recipe,
    *,
    steps: int | None = None,
    seed: int = 0,
    folder: Path | None = None,
    device: str | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> Trained:
    """Train a sentence model on the corpus in `spec`. Returns its `model`, and the `folder` of its log.

    - `vectors`: a spaCy pipeline, a file of word vectors or a gensim-data name.
    - `recipe`: one of `sentstat.training.recipe.RECIPES`.
    - `steps`: by default, one pass over the corpus.
    - `seed`: seeds everything random.
    - `folder`: holds the checkpoint, from which a run resumes. By default it is in the cache.
    - `device`: `cpu`, `cuda` or `mps`; by default the fastest.
    - `report`: is called with each message about progress.

    Raises `SentstatError` if an input cannot be read, and what `sentstat.core.train` does.
    """
    # Settings and vectors are checked first, since preparing a corpus takes minutes.
    where = choose_device(device)
    distributed.join(where)
    recipe = distributed.from_leader(lambda: _recipe_to_resume(recipe, folder))[0]
    loaded = [load_vectors(vectors)] if distributed.rank() == 0 else []
    if loaded and loaded[0].skipped:
        report(
            f"Lines of {vectors} that have too few values, and are left out: {loaded[0].skipped:,}"
        )
    corpus = distributed.cached_first(lambda: prepare_corpus(spec))
    lexicon = distributed.from_leader(
        lambda: build_lexicon(loaded.pop(), corpus, spec.language, recipe)
    )
    report(f"Training on {len(corpus):,} sentences and {len(lexicon.words):,} words, on {where}.")
    return train_sentence_model(
        corpus, lexicon, recipe, steps=steps, seed=seed, folder=folder, device=device
    )


def train_sentence_model(
    corpus: Sentences,
    lexicon: Lexicon,
    recipe: Recipe,
    *,
    steps: int | None = None,
    seed: int = 0,
    folder: Path | None = None,
    device: str | None = None,
) -> Trained:
    """Train for one pass over the corpus, or for `steps`; 0 gives the network before training.

    The default `folder` is in the cache and named for the data and settings, so the same call resumes.
    """
    distributed.join(choose_device(device))
    recipe, settings = distributed.from_leader(lambda: _recipe_to_resume(recipe, folder))
    batch = min(recipe.batch, len(corpus))
    if steps is None:
        steps = max(_FEWEST_STEPS, -(-len(corpus) // (batch * distributed.size())))
    provenance = {
        "sentences": len(corpus),
        "frequencies": lexicon.frequency_source,
        "recipe": settings,
        "steps": steps,
        "seed": seed,
    }
    checksums = [
        zlib.crc32(part.tobytes()) for part in (lexicon.vocabulary.keys, lexicon.inputs[:1000])
    ]
    identity = provenance | {"corpus": corpus.folder.name, "lexicon": checksums}
    name = sha256(json.dumps(identity).encode()).hexdigest()[:16]
    folder = folder or cache_folder() / "runs" / name

    lexicon = distributed.from_leader(
        lambda: _refined_once(lexicon, corpus if steps else None, recipe, folder, name)
    )
    with seeded(seed):
        network = build_network(lexicon, recipe)
    word_sets = WordSets(lexicon)

    def batches(number: int, generator: Generator) -> Ragged:
        return word_sets(corpus.shuffled(number * batch, batch, seed))

    schedule = Schedule(steps, recipe.learning_rate, seed=seed)
    train(
        network,
        batches,
        objective_of(recipe),
        schedule,
        folder,
        device=device,
        identity=identity,
        # The default's matrix products are so small that bfloat16's set-up costs more than it saves.
        bfloat16=not recipe.sphere,
    )
    (folder / _REFINED_NAME).unlink(missing_ok=True)
    sentences = corpus.shuffled(0, _SCALE_SENTENCES, seed)
    return Trained(export(network, lexicon, recipe, sentences, provenance), network, folder)


def objective_of(recipe: Recipe) -> Objective:
    return Objective(
        bound_weight=recipe.bound_weight,
        bound_share=recipe.bound_share,
        context_weight=recipe.context_weight,
        split_weight=recipe.split_weight,
        split_share=0.6,
        sharpness=40.0,
    )


def refine(lexicon: Lexicon, corpus: Sentences | None, recipe: Recipe) -> Lexicon:
    """The stages before the network's. Without a corpus, those that learn from one are left out."""
    if corpus and recipe.contrast:
        lexicon = learn_contrasts(lexicon, corpus.chunks(), recipe.rare_contrast)
    if corpus and recipe.noun_power:
        lexicon = weigh_nouns(lexicon, corpus.chunks(), recipe.noun_power)
    if recipe.rare_code:
        lexicon = tell_rare_words_apart(lexicon, recipe.rare_code)
    return ignore_idle_accents(lexicon) if recipe.identifiers else lexicon


def _refined_once(
    lexicon: Lexicon, corpus: Sentences | None, recipe: Recipe, folder: Path, run: str
) -> Lexicon:
    """`refine`, whose result stays in the folder until the run ends, so that resuming is quick."""
    path = folder / _REFINED_NAME
    if path.exists() and (saved := _REFINED.load(path))[1]["run"] == run:
        return replace(lexicon, inputs=saved[0]["inputs"], weights=saved[0]["weights"])
    lexicon = refine(lexicon, corpus, recipe)
    if not (folder / CHECKPOINT_NAME).exists():
        folder.mkdir(parents=True, exist_ok=True)
        _REFINED.save(path, {"inputs": lexicon.inputs, "weights": lexicon.weights}, {"run": run})
    return lexicon


def _recipe_to_resume(recipe: Recipe, folder: Path | None) -> tuple[Recipe, dict[str, Any]]:
    """The recipe, and its record in a checkpoint. A run that an earlier release began keeps its own."""
    if folder is not None and (folder / CHECKPOINT_NAME).is_file():
        identity = CHECKPOINT.load(folder / CHECKPOINT_NAME)[1]["run"]["identity"] or {}
        stored = identity.get("recipe", {})
        if stored.keys() != asdict(recipe).keys() and stored.get("sphere") == recipe.sphere:
            unrecorded = FOR_PAIRS | {"contrast": False, "reach": 0.3, "width": 512}
            return Recipe(**unrecorded | stored), stored
    return recipe, asdict(recipe)
