"""SentEval's transfer tasks by its scikit-learn protocol: logistic regression on fixed embeddings."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold

from sentstat.arrays import Array
from sentstat.evaluation.data import parsing, read_rows, task_folder

Embed: TypeAlias = Callable[[list[str]], Array]

_FOLDS = StratifiedKFold(5, shuffle=True, random_state=1111)
_STRENGTHS = [2.0**power for power in range(-2, 4)]
_FOLDED_STRENGTHS = [2.0**power for power in range(-1, 6)]
_POLAR = {
    "MR": ("rt-polarity.pos", "rt-polarity.neg"),
    "CR": ("custrev.pos", "custrev.neg"),
    "SUBJ": ("subj.objective", "subj.subjective"),
    "MPQA": ("mpqa.pos", "mpqa.neg"),
}
_SST = ("sentiment-train", "sentiment-dev", "sentiment-test")
_ENTAILMENT = {"CONTRADICTION": "0", "NEUTRAL": "1", "ENTAILMENT": "2"}


@dataclass(frozen=True)
class _Layout:
    """`files` are train, perhaps dev, and test. `parse` gives a line's one or two texts and its label."""

    folder: str
    files: tuple[str, ...]
    parse: Callable[[str], list[str]]
    header: int = 0
    encoding: str = "utf-8-sig"


_SPLIT = {
    "SST-2": _Layout("SST/binary", _SST, lambda line: line.split("\t")),
    "SST-5": _Layout("SST/fine", _SST, lambda line: line.split(" ", 1)[::-1]),
    "TREC": _Layout(
        "TREC",
        ("train_5500.label", "TREC_10.label"),
        lambda line: [line.split(" ", 1)[1], line.split(":")[0]],
        encoding="latin-1",
    ),
    "MRPC": _Layout(
        "MRPC",
        ("msr_paraphrase_train.txt", "msr_paraphrase_test.txt"),
        lambda line: [*line.split("\t")[3:5], line[0]],
        header=1,
    ),
    "SICK-E": _Layout(
        "SICK",
        ("SICK_train.txt", "SICK_trial.txt", "SICK_test_annotated.txt"),
        lambda line: [*line.split("\t")[1:3], _ENTAILMENT[line.split("\t")[4]]],
        header=1,
    ),
}


def load_transfer(task: str, data: Path | None = None) -> list[list[list[str]]]:
    """The splits of a task, each as rows of one or two texts and a label.

    Rows are sorted by length as SentEval sorts them, because the folds depend on the order.
    """
    if task in _POLAR:
        folder = task_folder(task, data)
        files = zip(_POLAR[task], "10", strict=True)
        splits = [[[text, y] for name, y in files for text in read_rows(folder / name, "latin-1")]]
    else:
        layout = _SPLIT[task]
        with parsing(folder := task_folder(layout.folder, data)):
            lines = (read_rows(folder / name, layout.encoding) for name in layout.files)
            splits = [[layout.parse(line) for line in rows[layout.header :]] for rows in lines]
    return [
        sorted(rows, key=lambda row: (*(len(text.split()) for text in row[:-1]), row[-1]))
        for rows in splits
    ]


def evaluate_transfer(embed: Embed, splits: list[list[list[str]]]) -> dict[str, float]:
    """Test accuracy, with the regularisation chosen on a dev split or by cross-validation.

    A task with a single split gets nested five-fold cross-validation. Two-class pairs also get F1.
    """
    (x, y), *rest = (_features(embed, rows) for rows in splits)
    if not rest:
        scores = [
            _fit(x[inner], y[inner], _STRENGTHS, _FOLDS).score(x[outer], y[outer])
            for inner, outer in _FOLDS.split(x, y)
        ]
        return {"accuracy": float(np.mean(scores))}
    if len(rest) == 1:
        classifier = _fit(x, y, _FOLDED_STRENGTHS, _FOLDS)
    else:
        dev_x, dev_y = rest[0]
        folds = PredefinedSplit([-1] * len(y) + [0] * len(dev_y))
        classifier = _fit(np.vstack([x, dev_x]), np.append(y, dev_y), _STRENGTHS, folds, len(y))
    test_x, test_y = rest[-1]
    result = {"accuracy": float(classifier.score(test_x, test_y))}
    if len(splits[0][0]) == 3 and len(classifier.classes_) == 2:
        result["f1"] = float(f1_score(test_y, classifier.predict(test_x)))
    return result


def _features(embed: Embed, rows: list[list[str]]) -> tuple[Array, Array]:
    *columns, labels = zip(*rows, strict=True)
    a, *b = (embed(list(texts)) for texts in columns)
    features = np.hstack([np.abs(a - b[0]), a * b[0]]) if b else a
    return features, np.unique(labels, return_inverse=True)[1]


def _fit(x: Array, y: Array, strengths: list[float], folds: Any, end: int | None = None) -> Any:
    """The classifier of the best strength on `folds`, fitted again on the rows up to `end`."""
    search = GridSearchCV(LogisticRegression(), {"C": strengths}, cv=folds, refit=False)
    with warnings.catch_warnings(), parallel_config(n_jobs=-1):
        # The protocol stops at scikit-learn's 100 iterations, converged or not.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression(**search.fit(x, y).best_params_).fit(x[:end], y[:end])
