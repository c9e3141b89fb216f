"""Other encoders, each a function from texts to vectors that are compared by cosine."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.common import MINILM
from sentstat.arrays import Floats
from sentstat.text.folding import build_fold_table
from sentstat.text.tokenizer import tokenize
from sentstat.text.vocabulary import build_slots
from sentstat.training.corpus import Sentences
from sentstat.training.lexicon import build_lexicon, whitened
from sentstat.training.recipe import RECIPES, Preset
from sentstat.training.vectors import WordVectors

Embed = Callable[[list[str]], Floats]


def glove_baselines(vectors: WordVectors, corpus: Sentences) -> dict[str, Embed]:
    """Averages over every known token, with our tokeniser, all the words and `wordfreq`'s counts."""
    recipe = replace(RECIPES[Preset.POSTER], vocabulary=len(vectors.words))
    lexicon = build_lexicon(vectors, corpus, "en", recipe)
    slots, raw, frequencies = build_slots(lexicon.keys), lexicon.inputs, lexicon.frequencies

    def average(table: Floats) -> Embed:
        def embed(texts: list[str]) -> Floats:
            tokens = tokenize(texts, build_fold_table(), slots)
            parts = (
                (tokens.rows >= 0).astype(np.float32),
                tokens.rows.clip(0),
                tokens.offsets,
            )
            counts = scipy.sparse.csr_array(parts, shape=(len(texts), len(table)))
            return counts @ table / counts.sum(1).clip(1)[:, None]

        return embed

    smooth = raw * (1e-3 / (1e-3 + frequencies[:, None])).astype(np.float32)
    common = np.linalg.svd(average(smooth)(corpus.shuffled(0, 10_000, 0)), full_matrices=False)[2][
        0
    ]
    return {
        "mean GloVe": average(raw),
        "SIF": average(smooth - np.outer(smooth @ common, common)),
        "frequency-weighted whitening": average(whitened(raw, frequencies)),
    }


def wordllama() -> Embed:
    import wordllama

    logging.getLogger().setLevel(logging.WARNING)  # Importing it turns on every library's INFO.
    # Its wheel holds the weights and tokenizer, laid out like its cache.
    model = wordllama.WordLlama.load(
        cache_dir=Path(wordllama.__file__).parent, disable_download=True
    )
    return model.embed


def minilm() -> Embed:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM, device="cpu")
    return lambda texts: model.encode(texts, batch_size=128, show_progress_bar=False)
