"""A two-dimensional layout that keeps each text close to its nearest neighbours."""

import math

import numpy as np

from sentstat.arrays import Floats, Indices
from sentstat.jit import kernel
from sentstat.tools.clusters import Neighbourhoods

_EPOCHS = 120


def layout(space: Neighbourhoods) -> Floats:
    """A place (n, 2) for each of the texts. Only short distances mean anything.

    From the two main axes, neighbours attract and random pairs repel, as in UMAP. Texts with the same words
    are laid out once, and then drawn a little apart.
    """
    random, places = np.random.default_rng(0), space.smoothed[:, :2].astype(float)
    places = 3 * places / max(places.std(), 1e-3) + random.normal(0, 0.01, places.shape)
    first, second = np.ascontiguousarray(random.permutation(space.links, axis=1))
    for epoch in range(_EPOCHS):
        negatives = random.integers(len(places), size=(len(first), 3))
        _move(places, first, second, negatives, 1 - epoch / _EPOCHS)
    spread = 0.02 * np.log(np.bincount(space.points))[space.points, None]
    return (places[space.points] + spread * random.normal(size=(len(spread), 2))).astype(np.float32)


def middle(places: Floats) -> Floats:
    """The one of these places at which their density is highest."""
    some = places[:: 1 + len(places) // 300]
    return some[(1 / (1 + ((some[:, None] - some) ** 2).sum(2))).sum(1).argmax()]


@kernel
def _move(places: Floats, first: Indices, second: Indices, negatives: Indices, rate: float) -> None:
    for edge in range(len(first)):
        own = first[edge]
        for turn in range(1 + negatives.shape[1]):
            other = negatives[edge, turn - 1] if turn else second[edge]
            x, y = places[own, 0] - places[other, 0], places[own, 1] - places[other, 1]
            square = x * x + y * y
            force = (2 / (square + 0.01) if turn else -1.0) / (1 + square)
            force = rate * min(force, 2 / math.sqrt(square + 1e-9))
            places[own, 0] += force * x
            places[own, 1] += force * y
            if not turn:
                places[other, 0] -= rate * force * x / 2
                places[other, 1] -= rate * force * y / 2
