"""A sentence-training run with nothing computed in its inputs, so its checkpoint fits any machine."""

import numpy as np

from sentstat.text.vocabulary import Vocabulary
from sentstat.training.corpus import Sentences
from sentstat.training.lexicon import Lexicon
from sentstat.training.pipeline import train_sentence_model
from sentstat.training.recipe import Recipe

WORDS = ["cat", "dog", "runs", "sleeps", "the", "and"]


def run(folder):
    corpus, lines = (
        Sentences(folder / "corpus"),
        [b"the cat runs and sleeps\n", b"the dog and cat\n"],
    )
    corpus.folder.mkdir()
    (corpus.folder / "sentences.txt").write_bytes(b"".join(lines))
    np.cumsum([0, *map(len, lines)], dtype="<i8").tofile(corpus.folder / "starts.bin")
    lexicon = Lexicon(
        language="en",
        vocabulary=Vocabulary.empty("once").with_words(WORDS),
        stems=np.arange(6),
        frequencies=np.full(6, 0.01),
        inputs=np.eye(6, 8, dtype=np.float32),
        weights=np.ones(6, np.float32),
        held=np.zeros(6, bool),
        number_weight=1.0,
        unknown_weight=1.0,
        frequency_source="test",
    )
    return train_sentence_model(corpus, lexicon, Recipe(), steps=4, folder=folder, device="cpu")
