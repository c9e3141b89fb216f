"""What a corpus is about: its topics, each with its words and typical rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentstat.arrays import Indices
from sentstat.corpus.reader import Corpus, all_texts, open_corpus
from sentstat.corpus.source import Kind
from sentstat.corpus.writer import Cells, appending_rows, check_table
from sentstat.errors import SentstatError
from sentstat.text.encoder import Encoder
from sentstat.tools.clusters import SAMPLE, Neighbourhoods, sample_with_words
from sentstat.tools.keywords import Keywords
from sentstat.tools.summarize import typical_rows

MOST_TOPICS = 1000


@dataclass(frozen=True)
class Topic:
    """`words` set it apart, `examples` are typical texts, and `rows` are the indices of all of its rows.

    `size` counts those, and `name` is its first three words.
    """

    words: list[str]
    examples: list[str]
    rows: list[int]

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return ", ".join(self.words[:3])


@dataclass(frozen=True, eq=False)
class Topics:
    """`topics`, largest first, and for each row the index of its own in `labels`: -1 if it has no words."""

    topics: list[Topic]
    labels: Indices


def topics(encoder: Encoder, corpus: Corpus, k: int | None = None, *, seed: int = 0) -> Topics:
    """Returns the `k` topics of a `corpus`, or as many as suit it. It is held in memory.

    The `encoder` is adapted to a sample, which `seed` draws. There are fewer than `k` only if few rows
    differ. Raises `SentstatError` if the corpus cannot be read or has no words, or `k` is not from 1 to
    1,000.
    """
    if k is not None and not 1 <= k <= MOST_TOPICS:
        raise SentstatError(f"k must be from 1 to {MOST_TOPICS}, not {k}")
    texts = all_texts(corpus)
    drawn = sample_with_words(encoder, texts, SAMPLE, seed)
    sample = [texts[at] for at in drawn.tolist()]
    space = Neighbourhoods(encoder, sample)
    groups = space.groups(k, seed)
    labels = space.all_groups(groups, texts, drawn)
    order = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
    found = described(encoder, space, sample, [groups == group for group in order])
    labels = np.append(np.argsort(order), -1)[labels]
    rows = np.split(np.argsort(labels, kind="stable"), np.bincount(labels + 1).cumsum())[1:-1]
    return Topics(
        [Topic(*each, own.tolist()) for each, own in zip(found, rows, strict=True)], labels
    )


def topics_file(
    encoder: Encoder, file: Corpus, output: Path | str, k: int | None = None, *, seed: int = 0
) -> Topics:
    """Returns `topics` of a `file`, and writes its columns and `topic` to the table `output`.

    `encoder`, `k` and `seed` are as in `topics`. A topic is written as its number from 1 and its name, so
    the table can serve as a classifier's examples. Raises what `topics` does, and `SentstatError` if the
    output cannot be written.
    """
    check_table(output := Path(output))
    with (
        open_corpus(file, label="Reading", copying=Kind.named_by(output) is Kind.PARQUET) as reader,
        appending_rows(output, reader) as append,
    ):
        batches = list(reader)
        found = topics(encoder, [text for batch in batches for text in batch.texts()], k, seed=seed)
        names = [*(f"{number}: {topic.name}" for number, topic in enumerate(found.topics, 1)), None]
        for batch in batches:
            labels = found.labels[batch.start : batch.start + len(batch)].tolist()
            append(batch, {"topic": Cells([names[label] for label in labels])})
    return found


def described(
    encoder: Encoder, space: Neighbourhoods, texts: list[str], parts: Sequence[np.ndarray]
) -> list[tuple[list[str], list[str]]]:
    """The keywords and typical texts of each part: a mask of the points of `space`, which holds `texts`."""
    distinct = [texts[at] for at in space.firsts.tolist()]
    keywords, found = Keywords(encoder, distinct), []
    for part in parts:
        points = np.flatnonzero(part)
        central = [distinct[at] for at in space.most_central(points, 100).tolist()]
        examples = [
            central[at] for at in typical_rows(space.encoder, central, min(3, len(central)))[0]
        ]
        found.append((keywords.of(points.tolist()), examples))
    return found
