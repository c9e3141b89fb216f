"""Other encoders, each a function from texts to vectors that are compared by cosine."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from hashlib import sha1
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.common import MINILM
from sentstat.arrays import Floats
from sentstat.storage.atomic import atomic_write
from sentstat.storage.downloads import cache_folder
from sentstat.training.corpus import Sentences
from sentstat.training.lexicon import build_lexicon, whitened
from sentstat.training.recipe import RECIPES, Preset
from sentstat.training.vectors import WordVectors

Embed = Callable[[list[str]], Floats]


def glove_baselines(vectors: WordVectors, corpus: Sentences) -> dict[str, Embed]:
    """Averages over every known token, with our tokeniser, all the words and `wordfreq`'s counts."""
    recipe = replace(RECIPES[Preset.POSTER], vocabulary=len(vectors.words))
    lexicon = build_lexicon(vectors, corpus, "en", recipe)
    raw, frequencies = lexicon.inputs, lexicon.frequencies

    def average(table: Floats) -> Embed:
        def embed(texts: list[str]) -> Floats:
            tokens = lexicon.vocabulary.tokenize(texts)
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


def minilm(name: str = MINILM) -> Embed:
    """A sentence-transformers model, with bfloat16 products where the CPU has them."""
    import torch
    from sentence_transformers import SentenceTransformer

    from sentstat.core.devices import bfloat16_is_faster

    model = SentenceTransformer(name, device="cpu")

    @torch.autocast("cpu", enabled=bfloat16_is_faster(torch.device("cpu")))
    def embed(texts: list[str]) -> Floats:
        return model.encode(texts, batch_size=32, show_progress_bar=False)

    return embed


def cached(name: str, load: Callable[[], Embed]) -> Embed:
    """A slow encoder whose vectors are kept in the cache. It is loaded only for texts that are new."""
    path, load = cache_folder() / "peers" / f"{name.replace('/', '--')}.npz", cache(load)
    known: dict[str, Floats] = {}
    if path.exists():
        with np.load(path) as saved:
            known = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def embed(texts: list[str]) -> Floats:
        keys = [sha1(text.encode()).hexdigest() for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known.update(zip(new, load()(list(new.values())), strict=True))
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                np.savez(file, keys=list(known), vectors=list(known.values()))
        return np.array([known[key] for key in keys])

    return embed


def bm25(queries: list[str], documents: list[str], k: int) -> list[list[int]]:
    """The ranking of `bm25s`, on English stems and without stop words."""
    import bm25s
    import Stemmer

    logging.getLogger("bm25s").setLevel(logging.ERROR)
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("en"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(documents, **options), show_progress=False)
    asked = bm25s.tokenize(queries, return_ids=False, **options)
    return index.retrieve(asked, k=min(k, len(documents)), show_progress=False)[0].tolist()
