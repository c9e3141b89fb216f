"""The first stage of training: learn from the corpus which neighbouring words name different things.

Word vectors put `cat` as near to `dog` as to `kitten`. Writers tell the two cases apart: they list
words that contrast ("cats and dogs", "red, green or blue") and hardly ever two words for one thing.
So neighbours that the corpus lists together are moved apart, and the other neighbours closer.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sentstat.arrays import Array, Floats, Indices, squared_lengths, unit_rows
from sentstat.training.lexicon import Lexicon, stem_vectors

# "And" and "or". Any other language has its commas, which alone give most of the gain in English.
_CONJUNCTIONS = {
    "de": "und oder",
    "en": "and or",
    "es": "y o",
    "fr": "et ou",
    "it": "e o",
    "nl": "en of",
    "pt": "e ou",
}
_COMMA = "0comma0"  # A word to stand for the comma, which the tokeniser drops.
_STEMS, _NEIGHBOURS = 20_000, 64
_ATTRACTION, _REPULSION = 1.15, 0.63
_RARE_LISTING = 1 / 3000  # The share of their occurrences at which two stems start to contrast.
_HALF_CHANGE = 500  # A pair that occurs this often gets half of its change.
_ANCHOR, _SWEEPS, _BLOCK = 0.2, 6, 128


def learn_contrasts(
    lexicon: Lexicon, sentences: Iterable[list[str]], rare_share: float = 1.0
) -> Lexicon:
    """The lexicon with each frequent stem's inputs moved, after one pass over the `sentences`.

    Rare words move only by `rare_share` of that: drawing them together costs searches more than it gains.
    """
    frequencies = np.bincount(lexicon.stems, lexicon.frequencies)
    chosen = np.argsort(-frequencies, kind="stable")[:_STEMS]
    places = np.full(len(frequencies), -1)
    places[chosen] = np.arange(len(chosen))
    places = places[lexicon.stems]
    start = stem_vectors(lexicon.inputs, lexicon.stems, lexicon.frequencies)[chosen]
    neighbours, cosines = _nearest(start, min(_NEIGHBOURS, len(chosen) - 1))
    listed, occurrences = _count_listings(lexicon, places, neighbours, sentences)

    chances = np.sqrt(occurrences[:, None] * occurrences[neighbours])
    contrast = np.log1p(listed / (chances + 1) / _RARE_LISTING)
    # A pair that the corpus seldom holds stays as it is, whether or not it is listed.
    trust = chances / (chances + _HALF_CHANGE)
    change = trust * (_ATTRACTION * (1 - cosines) - _REPULSION * contrast)
    targets = (cosines * (1 + change)).clip(-0.1, 1)

    weights = np.bincount(lexicon.stems, lexicon.frequencies * lexicon.weights) / frequencies
    # Frequent, weighty and close neighbours are those that decide the score of two sentences.
    importance = ((frequencies.clip(max=1e-3) / 1e-4) ** 0.3 * weights**2)[chosen]
    pulls = importance[neighbours] * (cosines / 0.3).clip(0) ** 2
    shifts = _fit(start, neighbours, targets.astype(np.float32), pulls.astype(np.float32)) - start
    moved = (places >= 0) & ~lexicon.held
    shares = 1 - np.float32(1 - rare_share) * lexicon.rarity(1000, 6000)
    inputs = lexicon.inputs.copy()
    inputs[moved] = unit_rows(inputs[moved] + shares[moved] * shifts[places[moved]])
    return replace(lexicon, inputs=inputs)


def _nearest(vectors: Floats, count: int) -> tuple[Indices, Floats]:
    """Each vector's nearest others, in order of index, and their cosines: both (n, count)."""
    found, cosines = [], []
    for first in range(0, len(vectors), 8 * _BLOCK):
        scores = vectors[first : first + 8 * _BLOCK] @ vectors.T
        np.fill_diagonal(scores[:, first:], -np.inf)
        found.append(np.sort(np.argpartition(-scores, count)[:, :count]))
        cosines.append(np.take_along_axis(scores, found[-1], 1))
    return np.concatenate(found), np.concatenate(cosines)


def _count_listings(
    lexicon: Lexicon, places: Indices, neighbours: Indices, sentences: Iterable[list[str]]
) -> tuple[Array, Array]:
    """How often each stem is listed beside each of its neighbours, and how often it occurs."""
    tokenize, size = lexicon.vocabulary.tokenize, len(neighbours)
    joints = tokenize([f"{_COMMA} {_CONJUNCTIONS.get(lexicon.language, '')}"]).keys
    places = np.append(places, [-1, -1])  # For numbers and unknown words.
    edges = np.append(np.arange(size)[:, None] * size + neighbours, size * size)
    listed, occurrences = np.zeros(len(edges)), np.zeros(size + 1)
    for chunk in sentences:
        # A number between sentences keeps a list from running on into the next.
        tokens = tokenize([" 0 ".join(chunk).replace(",", f" {_COMMA} ")], repeats=True)
        stems, joins = places[tokens.rows], np.isin(tokens.keys, joints)
        np.add.at(occurrences, stems, 1)
        at = np.flatnonzero(joins[1:-1] & ~joins[:-2] & ~joins[2:])
        first, second = stems[at], stems[at + 2]
        both = (first >= 0) & (second >= 0)
        pairs = np.concatenate([(first * size + second)[both], (second * size + first)[both]])
        found = np.searchsorted(edges, pairs)
        np.add.at(listed, found[edges[found] == pairs], 1)
    return listed[:-1].reshape(neighbours.shape), occurrences[:-1]


def _fit(start: Floats, neighbours: Indices, targets: Floats, pulls: Floats) -> Floats:
    """Unit vectors near `start` whose cosines with their neighbours are near `targets`.

    Weighted least squares, by steepest descent along the sphere on one block of rows after another.
    """
    vectors = start.copy()
    for _ in range(_SWEEPS):
        for first in range(0, len(vectors), _BLOCK):
            block = slice(first, first + _BLOCK)
            own, others = vectors[block], vectors[neighbours[block]]
            errors = ((others @ own[..., None])[..., 0] - targets[block]) * pulls[block]
            gradient = (errors[:, None] @ others)[:, 0] + _ANCHOR * (own - start[block])
            gradient -= own * (gradient * own).sum(1, keepdims=True)
            slope = squared_lengths(gradient)
            curvature = (pulls[block] * (others @ gradient[..., None])[..., 0] ** 2).sum(1)
            # Half of the best step, since a neighbour in the same block moves too.
            steps = 0.5 * slope / (curvature + _ANCHOR * slope + 1e-20)
            vectors[block] = unit_rows(own - steps[:, None] * gradient)
    return vectors
