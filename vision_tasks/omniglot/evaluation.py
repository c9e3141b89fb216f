"""The poster's table and figure, and the same two jobs on anyone's drawings."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import torch
from torch import Generator, Tensor

from sentstat.core import NeuralStatistician, Ragged
from sentstat.errors import SentstatError
from sentstat.sets import Statistics
from vision_tasks.figures import save_grid
from vision_tasks.omniglot.data import Drawings
from vision_tasks.omniglot.drawings import render
from vision_tasks.omniglot.episodes import (
    TURNS,
    Accuracy,
    drawing_statistics,
    few_shot_accuracy,
    predict,
)

OMNIGLOT_TASKS = ((5, 1), (5, 5), (20, 1), (20, 5))
MNIST_TASKS = ((10, 1), (10, 5))
WITHIN = "20-way 1-shot in one alphabet"
_SHOWN = 5


def accuracies(
    model: NeuralStatistician,
    drawings: Drawings,
    tasks: Iterable[tuple[int, int]],
    episodes: int = 1000,
    seed: int = 0,
    turns: int = TURNS,
) -> dict[str, Accuracy]:
    """The accuracy on each task of (ways, shots), and within an alphabet if the classes have several."""
    statistics, alphabets = drawing_statistics(model, drawings.fields, turns), drawings.alphabets()
    score = partial(
        few_shot_accuracy, model, statistics, drawings.labels, episodes=episodes, seed=seed
    )
    results = {f"{ways}-way {shots}-shot": score(ways=ways, shots=shots) for ways, shots in tasks}
    if alphabets.any() and alphabets.bincount().max() >= 20:
        results[WITHIN] = score(ways=20, shots=1, alphabets=alphabets)
    return results


def within_alphabet_accuracy(
    model: NeuralStatistician, runs: Iterable[tuple[Tensor, Tensor]], turns: int = TURNS
) -> Accuracy:
    scores = []
    for examples, tests in runs:
        support, queries = (drawing_statistics(model, part, turns) for part in (examples, tests))
        predicted = predict(model, support, queries)
        scores.append((predicted == torch.arange(len(tests))).float().mean())
    return Accuracy.over(torch.stack(scores))


@torch.no_grad()
def classify(model: NeuralStatistician, examples: Drawings, queries: Drawings) -> list[str]:
    """The class of each query. Classes are compared at equal evidence, so their size is no bias."""
    if len(examples.classes) < 2:
        raise SentstatError("the examples need a subfolder for each of two or more classes")
    each = drawing_statistics(model, examples.fields)
    belongs = torch.nn.functional.one_hot(examples.labels).float()
    support = Statistics(belongs.T @ each.total, each.evidence @ belongs)
    support = support.at_evidence(support.evidence.min())
    labels = predict(model, support, drawing_statistics(model, queries.fields))
    return [examples.classes[label] for label in labels]


@torch.no_grad()
def save_samples(
    model: NeuralStatistician, drawings: Drawings, members: list[Tensor], path: Path, seed: int = 0
) -> Path:
    """A row for each set of `members`: up to five of its drawings in white, then samples in black."""
    sets = Ragged.of([render(drawings.fields[rows]) for rows in members])
    sets = sets.to(next(model.parameters()).device)
    samples = model.sample_conditioned(sets, 8, Generator().manual_seed(seed)).cpu()
    shown = [render(drawings.fields[rows[:_SHOWN]]) for rows in members]
    inputs = torch.nn.utils.rnn.pad_sequence(shown, batch_first=True)
    return save_grid(path, [inputs, 1 - samples])


def random_sets(drawings: Drawings, count: int, size: int, seed: int = 0) -> list[Tensor]:
    """`size` drawings from each of `count` classes."""
    generator, members = Generator().manual_seed(seed), drawings.members()
    classes = torch.randperm(len(members), generator=generator)[:count].sort().values
    picked = (members[label] for label in classes)
    return [rows[torch.randperm(len(rows), generator=generator)[:size]] for rows in picked]
