"""The separator and the header of a CSV or TSV file, judged by its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from sentstat.corpus.columns import TEXT_NAMES, plain
from sentstat.corpus.lines import display_name
from sentstat.corpus.source import Kind, Source
from sentstat.errors import SentstatError

_NO_SEPARATOR = "\ud800"  # For a single column. Decoded text never holds it.
_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?[\d.,]+")
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """`names` may be empty or repeated. `skip` counts the lines above the first row."""

    separator: str
    names: list[str]
    skip: int


def find_layout(lines: list[str], source: Source, kind: Kind) -> Layout:
    """A row with the name of a text column is the header. Without one, the shape of the rows decides."""
    separators = "\t,;|" if kind is Kind.TSV else ",;\t|"
    samples = {separator: _sample(lines, separator) for separator in separators}
    separator = max(separators, key=lambda each: _regularity(samples[each][0]))
    if not source.header:
        rows = samples[separator][0]
        if _regularity(rows) < 0.9:
            return Layout(_NO_SEPARATOR, [""], 0)
        return Layout(separator, [""] * max(map(len, rows)), 0)

    wanted = None if source.column is None or source.column.isdecimal() else plain(source.column)
    named = [
        (each, at)
        for each, (rows, _) in samples.items()
        for at in _named_headers(rows, {*TEXT_NAMES, *filter(None, [wanted])})
    ]
    if named:
        separator, at = max(named, key=lambda pair: filled_span(samples[pair[0]][0][pair[1]]))
        rows, ends = samples[separator]
    else:
        single = _regularity(samples[separator][0]) < 0.6
        rows, ends = _sample(lines, _NO_SEPARATOR) if single else samples[separator]
        at = _first_full_row(rows)
        if wanted is None and not _are_names(rows[at:]):
            raise SentstatError(
                f"{display_name(Path(source.path))} starts with {rows[at]!r:.80}, which looks like "
                "data; pass --no-header if it is, or else --column with the name of the text column"
            )
    return Layout(separator if len(rows[at]) > 1 else _NO_SEPARATOR, rows[at], ends[at])


def _first_full_row(rows: Rows) -> int:
    usual = Counter(filter(None, map(filled_span, rows))).most_common(1) or [(0, 0)]
    at = next(at for at, row in enumerate(rows) if filled_span(row) >= usual[0][0])
    # Headings of groups of columns leave gaps, which the names below them fill.
    return at + (not all(rows[at][1 : filled_span(rows[at])]) and _are_names(rows[at + 1 :]))


def _sample(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator)
    pairs = [(row, reader.line_num) for row in islice(reader, 200)]
    return [row for row, _ in pairs], [end for _, end in pairs]


def filled_span(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def _regularity(rows: Rows) -> float:
    """The share of rows with the most usual number of cells, if that is at least two."""
    widths = Counter(len(row) for row in rows if row)
    return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()


def _named_headers(rows: Rows, names: set[str]) -> Iterator[int]:
    """The rows that hold one of the `names` and have only titles above them.

    A title is an emptier row, a comment, one line over one column, or anything over a row of mere names.
    """
    fullest = titles = 0
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        # The column that holds a data frame's index has no name.
        filled = sum(bool(cell.strip()) for cell in row) + (filled_span(row) > 1 and not row[0])
        column = next((n for n, cell in enumerate(row) if plain(cell) in names), None)
        if column is not None and (
            filled > fullest
            or filled == fullest == titles == 1
            or (filled > 1 and titles < 5 and _heads_prose(rows[at:], column))
        ):
            yield at
        if filled and not (filled == 1 and row[0].startswith("#")):
            fullest, titles = max(fullest, filled), titles + 1


def _heads_prose(rows: Rows, column: int) -> bool:
    words = [len(row[column].split()) for row in rows[1:] if len(row) > column]
    return bool(words) and median(words) > 1 and _are_names(rows)


def _are_names(rows: Rows) -> bool:
    """Whether the first of `rows` is unlike those below it."""
    if rows and [*filter(None, rows[0])] in (["0"], ["0", "1"], ["0", "1", "2"]):
        return True  # What pandas calls columns that have no names.
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    return bool(rows) and not any(_is_data(name, values) for name, *values in columns)


def _is_data(name: str, values: list[str]) -> bool:
    words = len(name.split())
    usual = median([len(value.split()) for value in values] or [0])
    wordy = words > 3 or (words > 1 and 2 * words > usual > 1) or name.rstrip()[-1:] in (*".?!。",)
    return wordy or bool(_NUMBER.fullmatch(name)) or (bool(name) and name in values)
