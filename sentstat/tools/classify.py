"""The poster's few-shot rule for text: each class is the set of its examples."""

import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from sentstat.arrays import Floats, squared_lengths, unit_rows, whitening
from sentstat.corpus.columns import LABEL_NAMES, listed, plain
from sentstat.corpus.reader import Corpus, as_source, batches, open_corpus
from sentstat.corpus.sample import Sample
from sentstat.corpus.source import Kind
from sentstat.corpus.table import Table
from sentstat.corpus.writer import Cells, appending_rows, check_table
from sentstat.errors import SentstatError
from sentstat.sets import Statistics, few_shot_divergence
from sentstat.sparse import group_means
from sentstat.strings import Texts, as_list
from sentstat.text.encoder import Encoder
from sentstat.tools.novelty import Novelty
from sentstat.tools.propagation import Propagation

# Chosen on BANKING77's training split.
_SHRINKAGE, _NOISE_SHARE, _SHARPNESS = 3.0, 0.85, 24.0
# Exponents that are used with unlabelled rows: of the few-shot probabilities where propagation starts,
# and of those probabilities and the neighbours' votes in the final product.
_START_POWER, _OWN_POWER, _VOTE_POWER = 0.55, 0.3, 0.85
UNLABELLED_ROWS = 20_000
"""Of more unlabelled rows than this, all are adapted to, and a sample serve as neighbours."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """`nearest` is the nearest class. `label` is that class, or None if the text is far from them all.

    `confidence` is the probability of `nearest`. All three are None for a text with no words.
    """

    label: Any
    confidence: float | None
    nearest: Any


_NO_WORDS = Prediction(None, None, None)


class Classifier:
    """Gives a text the label of the class with the least KL(q(c|class) || q(c|text)), by an `encoder`.

    It learns from example `texts` and their `labels`. Classes and texts are compared at equal evidence.
    With `adapt`, the examples refine that in two ways. Directions in which examples of one class differ
    are shrunk. And the noise in a class of few examples, which makes it seem far from every text, is
    corrected for, so that large classes are not favoured.

    `unlabelled` is a corpus of texts like those to be classified. The model is adapted to it, the labels
    spread through its rows, and a text's nearest rows vote on its class.

    Raises `SentstatError` unless each text has a label, there are two classes or more, and each has
    words.
    """

    def __init__(
        self,
        encoder: Encoder,
        texts: Texts,
        labels: Iterable[Hashable],
        *,
        adapt: bool = True,
        unlabelled: Corpus | None = None,
    ) -> None:
        texts, labels, general, rows = as_list(texts), list(labels), encoder, list[str]()
        if unlabelled is not None:
            encoder, rows = _adapted_to(encoder, texts, unlabelled)
        self._encoder = encoder
        examples = encoder.statistics(texts)
        if len(examples) != len(labels):
            raise SentstatError(f"there are {len(examples)} examples but {len(labels)} labels")
        for position, label in enumerate(labels):
            if label is None or not _equals_itself(label):
                raise SentstatError(f"label {position} is missing")
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        self.labels: list[Any] = list(numbers)
        """The classes, in the order of their first examples."""
        if len(numbers) < 2:
            raise SentstatError("the examples must have at least two different labels")
        has_words = examples.evidence > 0
        owners = np.array([numbers[label] for label in labels])[has_words]
        examples, sizes = examples[has_words], np.bincount(owners, minlength=len(numbers))
        if not sizes.all():
            raise SentstatError(f"no example of {self.labels[sizes.argmin()]!r:.60} has any words")

        # A text is far from every class only if the general model and the adapted one both say so.
        shown = list(compress(texts, has_words))
        self._novelties = [
            Novelty(each, shown, owners) for each in dict.fromkeys([general, encoder])
        ]
        self._evidence = np.float32(examples.evidence.mean())
        self._transform: Floats | None = None
        self._reliability = np.ones(len(sizes), np.float32)
        if adapt and encoder.model.head.keeps_direction:
            directions = unit_rows(examples.total)
            self._transform = whitening(
                directions - group_means(directions, owners)[owners], _SHRINKAGE
            )
        examples = self._adapted(examples)
        means = group_means(examples.total, owners)
        self._classes = Statistics(means, group_means(examples.evidence[:, None], owners)[:, 0])
        self._classes = self._classes.at_evidence(self._evidence)
        if self._transform is not None:
            scatter = squared_lengths(examples.total - means[owners]).sum()
            noise = scatter / max(1, len(owners) - len(sizes)) / sizes
            signal = 1 - _NOISE_SHARE * noise / squared_lengths(means).clip(min=1e-12)
            self._reliability = np.sqrt(signal.clip(min=0.25), dtype=np.float32)
        self._propagation: Propagation | None = None
        self._vote_share = len(rows) / (len(rows) + 10 * len(sizes))
        if rows:
            known = np.eye(len(sizes), dtype=np.float32)[owners]
            beliefs = np.vstack([known, _softmax(_START_POWER * self._scores(rows)[0])])
            vectors = encoder.encode([*shown, *rows])
            self._propagation = Propagation(vectors, beliefs, len(known), encoder.threads)

    def probabilities(self, texts: Texts) -> Floats:
        """Returns the probability of each class for each of the `texts`, given that it is of some class.

        The columns are in the order of the attribute `labels`. A text with no words gets zeros.
        """
        items = as_list(texts)
        result, start = np.empty((len(items), len(self.labels)), np.float32), 0
        for batch in batches(items):
            result[start : start + len(batch)] = self._probabilities(batch)
            start += len(batch)
        return result

    def predict(self, corpus: Corpus, *, closed: bool = False) -> list[Prediction]:
        """Returns a prediction for each row of the `corpus`. Here a lone string is one text, not a path.

        With `closed`, every text is taken to be of some class, so each one with words gets a label.
        Raises `SentstatError` if the corpus cannot be read.
        """
        predictions = []
        for texts in batches([corpus] if isinstance(corpus, str) else corpus):
            shares = self._probabilities(texts)
            belonging = np.ones(len(texts), np.float32)
            if not closed:
                belonging = np.maximum.reduce([each.belonging(texts) for each in self._novelties])
            nearest = [self.labels[at] for at in shares.argmax(1).tolist()]
            rows = zip(
                nearest, (shares.max(1) * belonging).tolist(), belonging.tolist(), strict=True
            )
            predictions += [
                Prediction(label if belongs >= 0.5 else None, share, label) if share else _NO_WORDS
                for label, share, belongs in rows
            ]
        return predictions

    def _probabilities(self, texts: list[str]) -> Floats:
        scores, has_words = self._scores(texts)
        if self._propagation is not None:
            votes = np.log(self._propagation.votes(self._encoder.encode(texts)))
            scores += self._vote_share * (_OWN_POWER * scores + _VOTE_POWER * votes - scores)
        return _softmax(scores) * has_words[:, None]

    def _scores(self, texts: list[str]) -> tuple[Floats, Any]:
        """The log-odds of each class by the few-shot rule, and which texts have words."""
        model, queries = self._encoder.model, self._adapted(self._encoder.statistics(texts))
        divergence = few_shot_divergence(
            self._classes, queries.at_evidence(self._evidence), model.head
        )
        scores = (1 - divergence / model.typical_kl) * (_SHARPNESS / self._reliability)
        return scores, queries.evidence > 0

    def _adapted(self, statistics: Statistics) -> Statistics:
        if self._transform is None:
            return statistics
        return Statistics(
            unit_rows(statistics.total @ self._transform), np.sign(statistics.evidence)
        )


def read_examples(file: Corpus, label: str | None = None) -> tuple[list[str], list[str]]:
    """Returns the texts and the labels of the table in `file`. Rows with no text are left out.

    `label` names the column of labels; by default it is the one so called, or the only other one. Labels
    that differ only in case, spacing, Unicode normal form or a final full stop are one class. Raises
    `SentstatError` if a label is missing or the columns are unclear.
    """
    source = as_source(file)
    if source and not source.format and {*map(Kind.named_by, source.paths())} == {Kind.TEXT}:
        file = replace(source, format=Kind.CSV)
    texts: list[str] = []
    labels: list[str] = []
    spellings: dict[str, str] = {}
    with open_corpus(file, not_text=[plain(label or "")]) as reader:
        for batch in reader:
            rows = zip(batch.texts(), batch.texts(_label_column(batch.table, label)), strict=True)
            for number, (text, name) in enumerate(rows, batch.start - batch.table.start + 1):
                if not name.strip() and any(map(str.isalnum, text)):
                    raise SentstatError(f"{batch.table.name}, row {number}: the label is missing")
                if text.strip() and name.strip():
                    texts.append(text)
                    labels.append(spellings.setdefault(_label_key(name), name.strip()))
    return texts, labels


def classify_file(
    classifier: Classifier, file: Corpus, output: Path | str | None = None, *, closed: bool = False
) -> Iterator[tuple[list[str], list[Prediction]]]:
    """Yields the texts of each batch of rows of a `file`, and the predictions of the `classifier`.

    `closed` is as in `Classifier.predict`. `output` appears after the last batch. It is a table of the
    input's columns and `label`, `confidence` and `nearest`, in the format of its name. Raises
    `SentstatError` if the file cannot be read or the output cannot be written.
    """
    if output is not None:
        check_table(Path(output))
    typed = output is not None and Kind.named_by(Path(output)) is Kind.PARQUET
    with ExitStack() as stack:
        label = None if output is None else "Classifying"
        reader = stack.enter_context(open_corpus(file, label=label, copying=typed))
        append = output is not None and stack.enter_context(appending_rows(Path(output), reader))
        for batch in reader:
            predictions = classifier.predict(texts := batch.texts(), closed=closed)
            if append:
                shares = [p.confidence and round(p.confidence, 4) for p in predictions]
                columns = {
                    "label": Cells([_name(p.label) for p in predictions]),
                    "confidence": Cells(shares, float),
                    "nearest": Cells([_name(p.nearest) for p in predictions]),
                }
                append(batch, columns)
            yield texts, predictions


def _adapted_to(
    encoder: Encoder, examples: list[str], unlabelled: Corpus
) -> tuple[Encoder, list[str]]:
    """The encoder adapted to both, and a sample of the other distinct texts that have words."""
    sample: Sample[str] = Sample(UNLABELLED_ROWS)

    def sampled() -> Iterator[str]:
        start = 0
        for texts in batches(unlabelled, "Reading"):
            sample.offer(start, texts, encoder.statistics(texts).evidence > 0)
            start += len(texts)
            yield from texts

    adapted, shown = encoder.adapt(chain(examples, sampled())), set(examples)
    return adapted, [text for text in dict.fromkeys(sample.rows().values()) if text not in shown]


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _label_column(table: Table, wanted: str | None) -> str:
    others = [name for name in table.leaves if name != table.column]
    named = [name for name in others if plain(name) == "label"]
    named = named or [name for name in others if plain(name) in LABEL_NAMES] or others
    if wanted is None and len(named) != 1:
        choices = f" with one of {listed(named)}" * bool(named)
        raise SentstatError(
            f"{table.name} has no obvious column of labels; call one label, or pass --label{choices}"
        )
    return named[0] if wanted is None else table.find(wanted)


def _label_key(label: str) -> str:
    return plain(unicodedata.normalize("NFKC", label)).removesuffix(".")


def _name(label: Any) -> str | None:
    return None if label is None else str(label)


def _equals_itself(label: Any) -> bool:
    """False for NaN, and for pandas's NA, which compares to nothing."""
    return isinstance(same := label == label, bool | np.bool_) and bool(same)
