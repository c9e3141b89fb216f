"""Text to time on, and the peer to time against."""

import platform
from pathlib import Path
from typing import Any

import numpy as np

from sentstat.data import find
from sentstat.errors import SentstatError
from sentstat.parallel import core_count
from sentstat.training.corpus import Corpus, CorpusSpec, prepare_corpus

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def machine() -> str:
    return f"{platform.machine()}, {core_count()} cores, Python {platform.python_version()}"


def data_folder(name: str) -> Path:
    if (folder := find(name)) is None:
        raise SentstatError(f"set SENTSTAT_DATA to a folder that holds {name}")
    return folder


def wikipedia() -> Corpus:
    """The bundled model's corpus, from the cache if `sentstat train` has prepared it."""
    exclude = [str(data_folder("senteval"))]
    return prepare_corpus(CorpusSpec([str(data_folder("wikipedia"))], exclude=exclude))


def model2vec(columns: int, dtype: str) -> Any:
    """MiniLM's tokenizer with a random 30,522-row table: at 256 columns, potion-base-8M's size.

    Its speed does not depend on the values in the table. Like us, it reads texts to the end.
    """
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MINILM)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    table = np.random.default_rng(0).uniform(-127, 127, (30_522, columns)).astype(dtype)
    return StaticModel(vectors=table, tokenizer=tokenizer, normalize=True, max_length=None)
