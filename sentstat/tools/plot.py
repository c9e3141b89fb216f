"""A two-dimensional map of a file's rows, as one HTML page that needs nothing else."""

import html
import json
import math
from dataclasses import dataclass
from pathlib import Path
from string import Template

import numpy as np

from sentstat.arrays import Floats, Indices
from sentstat.corpus.columns import plain
from sentstat.corpus.reader import Corpus, default_output, open_corpus
from sentstat.corpus.sample import Sample
from sentstat.errors import SentstatError
from sentstat.index.graph import neighbours
from sentstat.jit import kernel
from sentstat.storage.atomic import atomic_write, check_output, check_suffix
from sentstat.text.encoder import Encoder
from sentstat.tools import PLOT_POINTS

MOST_POINTS = 100_000
_NEIGHBOURS, _EPOCHS, _SHOWN_CHARACTERS = 10, 150, 500


@dataclass(frozen=True)
class Plotted:
    """`points` of the file's `rows` are on the page."""

    output: Path
    points: int
    rows: int


def plot_file(
    encoder: Encoder,
    file: Corpus,
    output: Path | str | None = None,
    *,
    color: str | None = None,
    points: int = PLOT_POINTS,
) -> Plotted:
    """Map the rows that have words, or a seeded sample of `points` of them. `color` names a column."""
    if not 1 <= points <= MOST_POINTS:
        raise SentstatError(f"a map holds from 1 to {MOST_POINTS:,} points, not {points:,}")
    output = default_output(file, ".map.html") if output is None else Path(output)
    check_suffix(output, ".html", ".htm")
    sample: Sample[tuple[str, str]] = Sample(points)
    with open_corpus(file, label="Reading", not_text=[plain(color or "")]) as reader:
        check_output(output, reader.paths)
        column = color and reader.first.find(color)
        for batch in reader:
            texts = batch.texts()
            groups = batch.texts(batch.table.find(color)) if color else [""] * len(texts)
            has_words = encoder.statistics(texts).evidence > 0
            sample.offer(batch.start, list(zip(texts, groups, strict=True)), has_words)
    rows, count = sample.rows(), reader.rows
    if not rows:
        raise SentstatError(f"{reader.name} has no words to map")
    places = layout(encoder, [text for text, _ in rows.values()]).astype(float).round(3).tolist()
    data = {
        "rows": count,
        "column": column,
        "points": [
            [*place, index + 1, _shortened(text), _shortened(group.strip())]
            for place, (index, (text, group)) in zip(places, rows.items(), strict=True)
        ],
    }
    page = Template(Path(__file__).with_name("plot.html").read_text("utf-8")).substitute(
        title=html.escape(Path(reader.name).name),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with atomic_write(output, reader.paths) as stream:
        stream.write(page.encode(errors="replace"))
    return Plotted(output, len(rows), count)


def layout(encoder: Encoder, texts: list[str]) -> Floats:
    """Places (n, 2) at which each text is near its nearest by KL. Only short distances mean anything.

    From the first two principal components, neighbours attract and random pairs repel, as in UMAP.
    """
    # Texts with the same words are laid out once, and then drawn a little apart.
    _, firsts, owners = np.unique(encoder.tokenize(texts).set_keys(), True, True)
    places = _layout(encoder, [texts[index] for index in firsts.tolist()])[owners]
    spread = 0.02 * np.log(np.bincount(owners))[owners, None]
    return (places + spread * np.random.default_rng(0).normal(size=places.shape)).astype(np.float32)


def _layout(encoder: Encoder, texts: list[str]) -> Floats:
    q = encoder.posterior(texts)
    sides = encoder.query_vectors(q), encoder.document_vectors(q)
    first, second, _ = neighbours(*sides, _NEIGHBOURS + 1, encoder.threads)
    centred = q.mean - q.mean.mean(0)
    places = centred @ np.linalg.eigh((centred.T @ centred).astype(float))[1][:, -2:]
    random = np.random.default_rng(0)
    places = 3 * places / max(places.std(), 1e-3) + random.normal(0, 0.01, places.shape)
    order = random.permutation(len(first))
    first, second = first[order], second[order]
    for epoch in range(_EPOCHS):
        negatives = random.integers(len(texts), size=(len(first), 3))
        _move(places, first, second, negatives, 1 - epoch / _EPOCHS)
    return places.astype(np.float32)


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


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "\u2026"
