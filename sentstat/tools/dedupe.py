"""Rows that repeat an earlier row, and rows that nearly do."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from sentstat.corpus.columns import fields, plain
from sentstat.corpus.reader import Corpus, Reader, batches, open_corpus
from sentstat.corpus.table import Batch
from sentstat.corpus.writer import output_kind, save_rows
from sentstat.errors import SentstatError
from sentstat.index.candidates import near_matches
from sentstat.storage.atomic import check_output
from sentstat.text.encoder import Encoder
from sentstat.tools import DEDUPE_THRESHOLD
from sentstat.tools.sameness import first_of_same

LOWEST_THRESHOLD = 0.5
_plain = lru_cache(4096)(plain)


@dataclass(frozen=True, slots=True)
class Near:
    """A row that is near a group's kept row but stays: its `index`, and their similarity as `score`."""

    index: int
    score: float


@dataclass(frozen=True, slots=True)
class Group:
    """A row that is `kept`, the `duplicates` dropped for it with their `scores`, and `near` rows."""

    kept: int
    duplicates: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    near: list[Near] = field(default_factory=list)


@dataclass(frozen=True)
class Duplicates:
    """The `groups` of matching rows among the `texts`.

    Each group's `kept` is an index of `originals`: the rows that the texts were checked against, or else
    the texts themselves. `other_cells` counts the near rows that stay only because their other cells
    differ.
    """

    groups: list[Group]
    texts: list[str]
    originals: list[str]
    other_cells: int = 0

    def keep(self) -> list[bool]:
        """Returns for each of `texts` whether it stays."""
        dropped = {index for group in self.groups for index in group.duplicates}
        return [index not in dropped for index in range(len(self.texts))]


def dedupe(
    encoder: Encoder,
    corpus: Corpus,
    threshold: float = DEDUPE_THRESHOLD,
    *,
    against: Corpus | None = None,
    confirm: bool = True,
) -> Duplicates:
    """Returns the rows of a `corpus` that match an earlier row that is kept, or a row of `against`.

    A row is a duplicate if its text is the same but for spacing, Unicode normal form, the kind of quote,
    closing punctuation and ordinary capitalisation. It is near if, short of that, their similarity by the
    `encoder` reaches `threshold` in both directions. Without `confirm`, near rows are duplicates too.
    Unless the corpus is a `Source` that names its column, a duplicate's other cells must match as well.

    A text with no words matches nothing, and a few matches close to the threshold are missed. Raises
    `SentstatError` for a threshold outside 0.5 to 1 or a corpus that cannot be read.
    """
    return dedupe_file(encoder, corpus, None, threshold, against=against, confirm=confirm)


def dedupe_file(
    encoder: Encoder,
    file: Corpus,
    output: Path | str | None = None,
    threshold: float = DEDUPE_THRESHOLD,
    *,
    against: Corpus | None = None,
    confirm: bool = True,
) -> Duplicates:
    """Returns `dedupe` of a `file`, and writes the rows that stay to `output`.

    `encoder`, `threshold`, `against` and `confirm` are as in `dedupe`. The rows are written byte for byte
    if the output has the input's format. Raises what `dedupe` does, and `SentstatError` if the output
    cannot be written.
    """
    if not LOWEST_THRESHOLD <= threshold <= 1:
        raise SentstatError(f"the threshold must be from {LOWEST_THRESHOLD} to 1, not {threshold}")
    with ExitStack() as stack:
        reader = stack.enter_context(open_corpus(file, label="Reading", copying=output is not None))
        other = None if against is None else stack.enter_context(open_corpus(against))
        if output is not None:
            output_kind(Path(output), reader)
            check_output(Path(output), reader.paths + (other.paths if other else []))
        compared = _compared_columns(reader, other)
        rows: list[str] = []
        cells: list[int] = []
        held = []
        for each in filter(None, [other, reader]):
            fixed = len(rows)
            for batch in each:
                rows += batch.texts()
                cells += _other_cells(batch, compared)
                held += [batch] * (each is reader and output is not None)
        found = _grouped(encoder, rows, cells, fixed if other else None, threshold, confirm)
        if output is not None:
            keep = found.keep()
            kept = [batch.select(keep[batch.start : batch.start + len(batch)]) for batch in held]
            save_rows(Path(output), reader, kept)
    return found


def _compared_columns(reader: Reader, other: Reader | None) -> Collection[str] | None:
    """The columns that must match besides the text. None stands for all."""
    if reader.column_is_named:
        return ()
    if other is None:
        return None
    names = [{*map(plain, t.leaves)} - {plain(t.column)} for t in (reader.first, other.first)]
    return names[0] & names[1]


def _other_cells(batch: Batch, compared: Collection[str] | None) -> list[int]:
    """For each row, a hash of its filled cells in the `compared` columns."""
    text = plain(batch.table.column)
    if (compared is not None and not compared) or (
        batch.table.holds_strings and len(batch.table.columns) == 1
    ):
        return [hash(frozenset())] * len(batch)
    return [
        hash(
            frozenset(
                (name, str(value))
                for name, value in fields({_plain(key): cell for key, cell in record.items()})
                if value not in (None, "")
                and _plain(name) != text
                and (compared is None or _plain(name) in compared)
            )
        )
        for record in batch.records()
    ]


def _grouped(
    encoder: Encoder,
    rows: list[str],
    cells: list[int],
    fixed: int | None,
    threshold: float,
    confirm: bool,
) -> Duplicates:
    """`rows` starts with the `fixed` rows of `against`, if there is one."""
    # Each distinct text is looked at once, where it first stands.
    places: dict[str, int] = {}
    for index, text in enumerate(rows):
        places.setdefault(text, index)
    has_words = [encoder.statistics(texts).evidence > 0 for texts in batches(places.keys())]
    distinct = np.fromiter(places.values(), np.int64)[
        np.concatenate([np.empty(0, bool), *has_words])
    ].tolist()
    same = first_of_same([rows[index] for index in distinct])
    firsts = {index: distinct[first] for index, first in zip(distinct, same, strict=True)}
    unique = [index for index, first in firsts.items() if index == first]

    matches = near_matches(
        encoder,
        [rows[index] for index in unique],
        threshold,
        fixed=None if fixed is None else int(np.searchsorted(unique, fixed)),
        drops=lambda row, kept: not confirm and cells[unique[row]] == cells[unique[kept]],
    )
    nearest = {unique[row]: (unique[kept], score) for row, kept, score in matches}

    start, other_cells = fixed or 0, 0
    groups: dict[int, Group] = {}
    # For each text and its other cells: the kept row that a repeat is dropped for, and the score.
    repeats: dict[tuple[int, int], tuple[int, float]] = {}
    for index, text in enumerate(rows):
        if (first := firsts.get(places[text])) is None:
            continue
        key = first, cells[index]
        if index < start:
            repeats.setdefault(key, (index, 1.0))
            continue
        match = repeats.get(key)
        dropped = match is not None
        if not dropped:
            repeated = first < start or (fixed is None and first != index)
            match = nearest.get(first)
            # A row that stays stands for its own repeats.
            if repeated and (match is None or confirm or cells[first] != cells[match[0]]):
                match = first, 1.0
            dropped = match is not None and not confirm and cells[index] == cells[match[0]]
            other_cells += match is not None and not dropped and (repeated or not confirm)
            if fixed is None:
                repeats[key] = match if match and dropped else (index, 1.0)
        if match is not None:
            group = groups.get(match[0]) or groups.setdefault(match[0], Group(match[0]))
            if dropped:
                group.duplicates.append(index - start)
                group.scores.append(match[1])
            else:
                group.near.append(Near(index - start, match[1]))
    ordered = [groups[kept] for kept in sorted(groups)]
    return Duplicates(ordered, rows[start:], rows[:fixed], other_cells)
