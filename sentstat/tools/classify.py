"""The poster's few-shot rule for text: each class is the set of its examples."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sentstat.arrays import Floats, squared_lengths, unit_rows
from sentstat.corpus.columns import plain
from sentstat.corpus.reader import File, as_source, open_table
from sentstat.corpus.source import Kind
from sentstat.errors import SentstatError
from sentstat.sets import Statistics, few_shot_divergence
from sentstat.storage.atomic import check_output, check_suffix
from sentstat.text.encoder import Encoder, Texts, as_list
from sentstat.tools.batches import Corpus, batches

# Chosen on BANKING77's training split.
_SHRINKAGE, _NOISE_SHARE, _SHARPNESS = 3.0, 0.85, 24.0
_LABEL_NAMES = ("label", "category", "class", "intent", "topic", "target")


@dataclass(frozen=True, slots=True)
class Prediction:
    """Both are None for a text with no words."""

    label: Any
    confidence: float | None


class Classifier:
    """Gives a text the label of the class with the least KL(q(c|class) || q(c|text)).

    Classes and texts are compared at equal evidence. With `adapt`, the examples refine that in two ways.
    Directions in which examples of one class differ are shrunk. And the noise in a class of few examples,
    which makes it seem far from every text, is corrected for, so that large classes are not favoured.
    """

    def __init__(
        self, encoder: Encoder, texts: Texts, labels: Iterable[Hashable], *, adapt: bool = True
    ) -> None:
        self._encoder, labels = encoder, list(labels)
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
        worded = examples.evidence > 0
        owners = np.array([numbers[label] for label in labels])[worded]
        examples, sizes = examples[worded], np.bincount(owners, minlength=len(numbers))
        if not sizes.all():
            raise SentstatError(f"no example of {self.labels[sizes.argmin()]!r:.60} has any words")

        def class_means(rows: Floats) -> Floats:
            sums = np.add.reduceat(rows[np.argsort(owners, kind="stable")], sizes.cumsum() - sizes)
            return (sums / sizes[:, None]).astype(np.float32)

        self._evidence = np.float32(examples.evidence.mean())
        self._transform: Floats | None = None
        self._reliability = np.ones(len(sizes), np.float32)
        if adapt and encoder.model.head.keeps_direction:
            directions = unit_rows(examples.total)
            self._transform = _shrinking(directions - class_means(directions)[owners])
        examples = self._adapted(examples)
        means = class_means(examples.total)
        self._classes = Statistics(means, class_means(examples.evidence[:, None])[:, 0])
        self._classes = self._classes.at_evidence(self._evidence)
        if self._transform is not None:
            scatter = squared_lengths(examples.total - means[owners]).sum()
            noise = scatter / max(1, len(owners) - len(sizes)) / sizes
            signal = 1 - _NOISE_SHARE * noise / squared_lengths(means).clip(min=1e-12)
            self._reliability = np.sqrt(signal.clip(min=0.25), dtype=np.float32)

    def probabilities(self, texts: Texts) -> Floats:
        """(n, classes), in the order of `labels`. A text with no words gets zeros."""
        items = as_list(texts)
        result, start = np.empty((len(items), len(self.labels)), np.float32), 0
        for batch in batches(items):
            result[start : start + len(batch)] = self._probabilities(batch)
            start += len(batch)
        return result

    def predict(self, corpus: Corpus) -> list[Prediction]:
        predictions = []
        for texts in batches(corpus):
            probabilities = self._probabilities(texts)
            best = zip(probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True)
            predictions += [
                Prediction(self.labels[at], share) if share else Prediction(None, None)
                for at, share in best
            ]
        return predictions

    def _probabilities(self, texts: list[str]) -> Floats:
        model, queries = self._encoder.model, self._adapted(self._encoder.statistics(texts))
        divergence = few_shot_divergence(
            self._classes, queries.at_evidence(self._evidence), model.head
        )
        scores = (1 - divergence / model.typical_kl) * (_SHARPNESS / self._reliability)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds * ((queries.evidence > 0) / odds.sum(1))[:, None]

    def _adapted(self, statistics: Statistics) -> Statistics:
        if self._transform is None:
            return statistics
        return Statistics(
            unit_rows(statistics.total @ self._transform), np.sign(statistics.evidence)
        )


def read_examples(file: File, label: str | None = None) -> tuple[list[str], list[str]]:
    """The texts and labels of a table. Rows with no text are left out.

    `label` names the column of labels; by default it is the one so called, or the only other one.
    Labels that differ only in case or in the spaces around them are one class, spelt as it first is.
    """
    source = as_source(file)
    if source.format is None and Kind.named_by(Path(source.path)) is Kind.TEXT:
        source = replace(source, format=Kind.CSV)
    texts: list[str] = []
    labels: list[str] = []
    spellings: dict[str, str] = {}
    with open_table(source, not_text=_LABEL_NAMES if label is None else [plain(label)]) as table:
        others = [name for name in table.columns if name != table.column]
        named = [name for wanted in _LABEL_NAMES for name in others if plain(name) == wanted]
        if label is None and not named and len(others) != 1:
            raise SentstatError(
                f"{table.name} needs a column of labels; call it label, or pass --label with its name"
            )
        column = table.find(label) if label else (named or others)[0]
        for batch in table:
            rows = zip(table.texts(batch), table.texts(batch, column), strict=True)
            for number, (text, name) in enumerate(rows, batch.start + 1):
                if text.strip() and not name.strip():
                    raise SentstatError(f"{table.name}, row {number}: the label is missing")
                if text.strip():
                    texts.append(text)
                    labels.append(spellings.setdefault(plain(name), name.strip()))
    return texts, labels


def classify_file(
    classifier: Classifier, file: File, output: Path | str | None = None
) -> Iterator[tuple[list[str], list[Prediction]]]:
    """Yield the texts and predictions of each batch of rows.

    `output`, a table of the input's columns and `label` and `confidence`, appears after the last.
    """
    if output is not None:
        check_suffix(Path(output), ".csv", ".tsv", ".jsonl", ".parquet")
        check_output(Path(output), [Path(as_source(file).path)])
    typed = output is not None and Kind.named_by(Path(output)) is Kind.PARQUET
    with ExitStack() as stack:
        label = None if output is None else "Classifying"
        table = stack.enter_context(open_table(file, label=label, typed=typed))
        if output is not None:
            import pyarrow as pa

            from sentstat.corpus.writer import appending_rows

            append = stack.enter_context(appending_rows(Path(output), table))
        for batch in table:
            predictions = classifier.predict(texts := table.texts(batch))
            if output is not None:
                names = [None if p.label is None else str(p.label) for p in predictions]
                shares = [p.confidence and round(p.confidence, 4) for p in predictions]
                columns = pa.array(names, pa.string()), pa.array(shares, pa.float64())
                append(batch, dict(zip(("label", "confidence"), columns, strict=True)))
            yield texts, predictions


def _equals_itself(label: Any) -> bool:
    """False for NaN, and for pandas's NA, which compares to nothing."""
    return isinstance(same := label == label, bool | np.bool_) and bool(same)


def _shrinking(deviations: Floats) -> Floats:
    """A partial whitening of the scatter within classes."""
    spread, axes = np.linalg.eigh((deviations.T @ deviations).astype(float))
    relative = spread.clip(min=0) / max(spread.mean(), 1e-6)
    return (axes / np.sqrt(relative + _SHRINKAGE)).astype(np.float32)
