"""Adapting a model to a corpus without labels. Each word is described by the texts that hold it.

1. A word weighs more the fewer texts hold it, and the more those texts repeat it.
2. The directions that all the texts share are shrunk.
3. Each word moves toward the mean of the texts that hold it.

The constants were chosen with `python -m benchmarks.adapting --development`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sentstat.adapt.bags import BaggedCorpus
from sentstat.arrays import Array, Floats, Indices, squared_lengths, unit_rows, whitening
from sentstat.corpus.passages import Documents, text_batches
from sentstat.corpus.reader import Corpus
from sentstat.errors import SentstatError
from sentstat.parallel import map_blocks, serial_blas
from sentstat.sparse import add_rows
from sentstat.storage.spool import spooling
from sentstat.text.encoder import Encoder
from sentstat.text.table import dequantize, quantize

_HALF_STRENGTH = 50  # A corpus of this many texts changes the model half as much as a huge one.
_RARITY_POWER, _REPEAT_POWER, _PULL = 0.55, 0.5, 0.9
_PRIOR_TEXTS = 2  # What is known of a word beforehand counts as much as this many texts.
_SAMPLE, _BLOCK = 30_000, 2048


@dataclass(frozen=True, eq=False)
class Adapted:
    """The new `encoder`, the number of `texts` with words, and the `new_words`, commonest first."""

    encoder: Encoder
    texts: int
    new_words: list[str]

    def nearest_known(self, word: str, count: int = 3) -> list[str]:
        """The words that are now nearest to this one, among the earlier model's 30,000 commonest."""
        cosines = self._known @ self.encoder.encode(word)[0]
        return [self.encoder.model.words[row] for row in np.argsort(-cosines)[:count]]

    @cached_property
    def _known(self) -> Floats:
        words = self.encoder.model.words
        return self.encoder.encode(words[: min(30_000, len(words) - len(self.new_words))])


def adapt(encoder: Encoder, corpus: Corpus | Documents) -> Adapted:
    """Learn a corpus's words. It is read once, and memory does not grow with it.

    Raises `SentstatError` if the corpus cannot be read or has no words, or if the model has a dense head.
    """
    with spooling() as spool:
        return adapt_to_bags(
            encoder, BaggedCorpus(encoder.model, text_batches(corpus, "Reading"), spool)
        )


def adapt_to_bags(encoder: Encoder, corpus: BaggedCorpus) -> Adapted:
    """`adapt`, to a corpus that has been read with the encoder's model."""
    model, known = encoder.model, len(encoder.model.vocabulary)
    if not model.head.keeps_direction:
        raise SentstatError(
            "a model with a dense head, as --preset poster makes, cannot be adapted"
        )
    new = encoder.statistics(corpus.new_words)
    rows = np.empty((len(model.table) + len(new), model.size), np.float32)
    words, ngrams = rows[: len(corpus.stems)], rows[len(corpus.stems) :]
    words[:known], words[known:] = dequantize(model.table[:known], model.scales[:known]), new.total
    ngrams[:] = dequantize(model.table[known:], model.scales[known:])
    weights = np.insert(model.weights, known, np.sqrt(new.evidence))
    del new

    frequencies, log_counts = _count_stems(corpus)
    strength = corpus.size**2 / (corpus.size**2 + _HALF_STRENGTH**2)
    length = max(1.0, frequencies.sum() / corpus.size)
    factors = (_importance(frequencies, log_counts, corpus.size, length) ** strength)[corpus.stems]
    words *= factors[:, None]
    weights[: len(words)] *= factors

    shrinkage = 1 + (30 / length) ** 2  # Short texts are whitened gently.
    _transform_rows(rows, whitening(_sample(corpus, words), shrinkage, strength), encoder.threads)
    held = np.flatnonzero(frequencies[corpus.stems])
    # The stems are numbered again, among those that the corpus holds.
    stems = (np.cumsum(frequencies > 0) - 1)[corpus.stems]
    contexts, frequencies = _contexts(corpus, words, stems, shrinkage), frequencies[frequencies > 0]
    pulls = (strength * _PULL * frequencies / (frequencies + _PRIOR_TEXTS)).astype(np.float32)
    for block in np.split(held, range(_BLOCK, len(held), _BLOCK)):
        moved = unit_rows(words[block]) + pulls[stems[block], None] * contexts[stems[block]]
        words[block] = _at_lengths_of(words[block], moved)

    table, scales = quantize(rows)
    adapted = replace(
        model,
        vocabulary=corpus.vocabulary,
        table=table,
        scales=scales,
        weights=weights,
        provenance={
            **model.provenance,
            "adapted": {"from": model.fingerprint, "texts": corpus.size},
        },
    )
    return Adapted(Encoder(adapted, threads=encoder.threads), corpus.size, corpus.new_words)


def _count_stems(corpus: BaggedCorpus) -> tuple[Array, Array]:
    """Each stem's document frequency, and the sum of its 1 + ln(count) over those texts."""
    size = corpus.stems.max() + 1
    frequencies, log_counts = np.zeros(size), np.zeros(size)
    for bags in corpus:
        pairs = np.repeat(bags.owners * size + corpus.stems[bags.rows], bags.counts)
        pairs, counts = np.unique(pairs, return_counts=True)
        frequencies += np.bincount(pairs % size, minlength=size)
        log_counts += np.bincount(pairs % size, 1 + np.log(counts), size)
    return frequencies, log_counts


def _importance(frequencies: Array, log_counts: Array, texts: int, length: float) -> Floats:
    """The factor of each stem's weight. It is 1 for a stem that the corpus lacks."""

    def rarity(count: Array) -> Array:
        return np.log1p((texts - count + 0.5) / (count + 0.5))

    usual = max(1.0, log_counts.sum() / max(1.0, frequencies.sum()))
    repeats = (log_counts / usual + _PRIOR_TEXTS) / (frequencies + _PRIOR_TEXTS)
    # In short texts a common word is often the subject, so rarity counts for less there.
    power = _RARITY_POWER * length / (length + 8)
    return ((rarity(frequencies) / rarity(0)) ** power * repeats**_REPEAT_POWER).astype(np.float32)


def _sample(corpus: BaggedCorpus, words: Floats) -> Floats:
    return np.concatenate([unit_rows(bags.totals(words)) for bags in corpus.sample(_SAMPLE)])


def _contexts(corpus: BaggedCorpus, words: Floats, stems: Indices, shrinkage: float) -> Floats:
    """For each stem, the direction in which the texts that hold it differ from the mean text."""
    sample = _sample(corpus, words)
    centre = sample.mean(0)
    contexts = np.zeros((stems.max() + 1, words.shape[1]), np.float32)
    for bags in corpus:
        deviations = unit_rows(bags.totals(words)) - centre
        add_rows(contexts, stems[bags.rows], deviations, bags.owners, bags.factors)
    transform = whitening(sample - centre, shrinkage)
    for start in range(0, len(contexts), _BLOCK):
        contexts[start : start + _BLOCK] = unit_rows(contexts[start : start + _BLOCK] @ transform)
    return contexts


def _transform_rows(rows: Floats, transform: Floats, threads: int | None) -> None:
    """Give each row the direction of its product with the transform."""

    def work(block: slice) -> None:
        rows[block] = _at_lengths_of(rows[block], rows[block] @ transform)

    with serial_blas():
        map_blocks(work, len(rows), _BLOCK, threads)


def _at_lengths_of(rows: Floats, directions: Floats) -> Floats:
    """Each direction, scaled to the length of its row."""
    return (
        directions
        * np.sqrt(squared_lengths(rows) / squared_lengths(directions).clip(min=1e-30))[:, None]
    )
