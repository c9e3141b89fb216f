"""Dividing texts into groups of like meaning: spherical k-means on vectors smoothed over their neighbours.

The constants were chosen with `python -m benchmarks.corpora --development`.
"""

import numpy as np

from sentstat.arrays import Floats, Indices, unit_rows
from sentstat.errors import SentstatError
from sentstat.index.graph import neighbours
from sentstat.sparse import add_rows, group_means
from sentstat.text.encoder import Encoder

SAMPLE = 20_000
"""Of more rows than this, a seeded sample is clustered, and the others join the nearest group."""

_NEIGHBOURS, _OWN_SHARE, _ROUNDS, _DIMENSIONS = 15, 0.2, 3, 128
_COUNTS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64, 80, 100)
_STARTS, _STEPS, _SEED_TRIALS = 8, 25, 6


class Neighbourhoods:
    """The nearest-neighbour graph of some texts. Those with the same words are one point.

    - `encoder`: the one that is adapted to the texts.
    - `points`: each text's point. `firsts`: each point's first text.
    - `vectors`: the points' centred embeddings.
    - `links`: (2, edges), from each point to each of its nearest.
    - `smoothed`: the vectors averaged with their neighbours', on the principal components.
    """

    def __init__(self, encoder: Encoder, texts: list[str]) -> None:
        starts = range(0, len(texts), 1024)
        keys = np.concatenate([encoder.tokenize(texts[at : at + 1024]).set_keys() for at in starts])
        _, self.firsts, self.points = np.unique(keys, True, True)
        distinct = [texts[at] for at in self.firsts.tolist()]
        self.encoder = encoder.adapt(distinct) if encoder.model.head.keeps_direction else encoder
        vectors, count = self.encoder.encode(distinct), len(distinct)
        self._centre = vectors.sum(0) / np.float32(count + 10)
        self.vectors = vectors = unit_rows(vectors - self._centre)

        nearest = min(_NEIGHBOURS, max(2, int(count**0.5 / 2)))
        self.links = np.stack(neighbours(vectors, vectors, nearest + 1, encoder.threads)[:2])
        self.links = self.links[:, self.links[0] != self.links[1]]
        own, other = np.hstack([self.links, self.links[::-1]])
        # A hub, which is the neighbour of many points, pulls each of them less.
        pulls = np.bincount(own)[other] ** -0.5
        pulls *= (1 - _OWN_SHARE) / np.bincount(own, pulls)[own]
        for _ in range(_ROUNDS if count > 2 * nearest + 2 else 0):
            vectors = unit_rows(add_rows(_OWN_SHARE * vectors, own, vectors, other, pulls))
        axes = np.linalg.eigh((vectors.T @ vectors).astype(float))[1][:, : -_DIMENSIONS - 1 : -1]
        self.smoothed = unit_rows(vectors @ axes.astype(np.float32))

    def groups(self, k: int | None, seed: int = 0, starts: int = _STARTS) -> Indices:
        """Each point's group, of at most `k`. Without `k`, the number that divides them best is taken."""
        random, count = np.random.default_rng(seed), len(self.smoothed)
        if k is None:
            counts = [k for k in _COUNTS if k <= max(count // 8, 3) and 2 * k <= count]
            k = max(
                counts, key=lambda k: self._quality(k_means(self.smoothed, k, random, 2)), default=1
            )
        return k_means(self.smoothed, min(k, count), random, starts)

    def all_groups(self, groups: Indices, texts: list[str], drawn: Indices) -> Indices:
        """The group of each text, or -1 if it has no words. `drawn` indexes the texts of the graph.

        `groups` has each point's. Any other text joins the group whose mean is nearest.
        """
        means, found = unit_rows(group_means(self.vectors, groups)), np.empty(len(texts), np.int64)
        # A copy of a text of the graph gets that text's group.
        known = {
            texts[at]: group
            for at, group in zip(drawn.tolist(), groups[self.points].tolist(), strict=True)
        }
        for start in range(0, len(texts), 8192):
            vectors = self.encoder.encode(block := texts[start : start + 8192])
            nearest = np.where(
                vectors.any(1), (vectors @ means.T - self._centre @ means.T).argmax(1), -1
            )
            found[start : start + 8192] = np.array([*map(known.get, block, nearest.tolist())])
        return found

    def most_central(self, points: Indices, count: int) -> Indices:
        """Of these points, the `count` that are nearest to their mean."""
        vectors = self.vectors[points]
        return points[np.argsort(-(vectors @ vectors.sum(0)), kind="stable")[:count]]

    def _quality(self, groups: Indices) -> float:
        """Silhouette plus modularity, less a penalty for the number of groups."""
        shares = np.bincount(groups) / len(groups)
        compactness = _silhouette(self.vectors, groups) + 0.3 * _silhouette(self.smoothed, groups)
        modularity = (
            np.mean(groups[self.links[0]] == groups[self.links[1]]) - 0.75 * shares @ shares
        )
        cost = 0.02 * np.log(len(shares)) + 0.03 * np.log(min(len(shares), 20))
        return float(compactness + 0.4 * modularity - cost)


def sample_with_words(encoder: Encoder, texts: list[str], size: int, seed: int) -> Indices:
    """The indices of up to `size` random texts that have words. Raises `SentstatError` if none has."""
    order, found = np.random.default_rng(seed).permutation(len(texts)), np.empty(0, np.int64)
    for part in np.split(order, range(8192, len(order), 8192)):
        found = np.append(
            found, part[encoder.statistics([texts[at] for at in part.tolist()]).evidence > 0]
        )
        if len(found) >= size:
            break
    if not len(found):
        raise SentstatError("there are no words to find topics in")
    return np.sort(found[:size])


def k_means(vectors: Floats, k: int, random: np.random.Generator, starts: int) -> Indices:
    """Each unit vector's group, from the best of several starts. Groups are numbered without gaps."""
    best, best_fit = np.zeros(len(vectors), np.int64), -np.inf
    for _ in range(starts):
        centres, groups = _seeds(vectors, k, random), best
        for step in range(_STEPS):
            cosines, before = vectors @ centres.T, groups
            groups = cosines.argmax(1)
            if step and np.mean(groups != before) < 0.001:
                break
            centres = unit_rows(group_means(vectors, groups))
        if (fit := cosines.max(1).mean()) > best_fit:
            best, best_fit = groups, fit
    return np.unique(best, return_inverse=True)[1]


def _seeds(vectors: Floats, k: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++, on a sample."""
    vectors = vectors[random.permutation(len(vectors))[: max(3000, 4 * k)]]
    chosen, distances = [0], 1 - vectors @ vectors[0]
    for _ in range(k - 1):
        odds = distances.clip(min=1e-9).cumsum(dtype=float)
        trials = np.searchsorted(odds, random.random(_SEED_TRIALS) * odds[-1])
        nearer = np.minimum(distances, 1 - vectors[trials] @ vectors.T)
        best = nearer.sum(1).argmin()
        chosen.append(trials[best])
        distances = nearer[best]
    return vectors[chosen]


def _silhouette(vectors: Floats, groups: Indices) -> float:
    """The mean silhouette, by cosine distance."""
    distances, own = 1 - vectors @ group_means(vectors, groups).T, (np.arange(len(groups)), groups)
    sizes = np.bincount(groups)[groups]
    inside = distances[own] * sizes / (sizes - 1).clip(min=1)
    distances[own] = 2
    outside = distances.min(1)
    return float(
        np.mean((sizes > 1) * (outside - inside) / np.maximum(inside, outside).clip(min=1e-9))
    )
