"""What every input format provides: rows in batches, one column of which is the text."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

from sentstat.corpus.columns import fields, find_column, plain, text_column, unused_name
from sentstat.corpus.lines import Lines
from sentstat.corpus.source import Kind, Source
from sentstat.errors import SentstatError

BATCH_ROWS = 8192

Part: TypeAlias = tuple[Any, Sequence[str]]
"""Some rows in the format's own form and, if they were asked for, each as it was saved."""


class NoRowsError(SentstatError):
    """The file holds nothing, or only a header."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows of a `table`, of which the first has index `start` in the whole corpus."""

    table: "Table"
    start: int
    rows: Any
    saved: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def values(self, column: str) -> list[Any]:
        """A column or a nested field. A row that lacks it gives None."""
        if column not in self.table.columns:
            for outer in self.table.columns:
                if column.startswith(f"{outer}."):
                    nested = self.table.cells(self.rows, outer)
                    return [dict(fields({outer: value})).get(column) for value in nested]
        return self.table.cells(self.rows, column)

    def texts(self, column: str | None = None) -> list[str]:
        """A column as strings, by default the text column. A missing value is empty."""
        values = self.values(column := column or self.table.column)
        if self.table.holds_strings or set(map(type, values)) <= {str}:
            return values
        for number, value in enumerate(values, self.start - self.table.start + 1):
            if isinstance(value, list | dict | bytes):
                raise SentstatError(
                    f"{self.table.name}, row {number}: {column!r} holds {value!r:.40}, not text"
                )
        return ["" if value is None or value != value else str(value) for value in values]

    def records(self) -> list[dict[str, Any]]:
        """Each row by the names of its columns."""
        if len(self) and isinstance(self.rows, list) and isinstance(self.rows[0], dict):
            return self.rows
        names = self.table.columns
        return [
            dict(zip(names, row, strict=True)) for row in zip(*map(self.values, names), strict=True)
        ]

    def select(self, wanted: Sequence[bool]) -> "Batch":
        """Only the `wanted` rows."""
        listed = isinstance(self.rows, list)
        rows = list(compress(self.rows, wanted)) if listed else self.rows.filter(wanted)
        return replace(self, rows=rows, saved=list(compress(self.saved, wanted)))

    def take(self, rows: Sequence[int]) -> "Batch":
        """These rows, counted from the batch's first. They may repeat."""
        listed = isinstance(self.rows, list)
        return replace(
            self, rows=[self.rows[at] for at in rows] if listed else self.rows.take(rows), saved=()
        )


class Table:
    """One file that is being read, once and from start to end. A blank row is a row.

    A format defines `_read`, which sets `columns` before it yields, and `cells` unless its rows are
    lists. With `copying`, text formats also give each row as it was saved.
    """

    columns: list[str]
    column: str
    """The column that holds the text."""
    holds_strings = False
    separator = preamble = ""
    """Between the cells of CSV, and the lines above its first row."""
    schema: Any = None
    """The columns' Arrow types, if the file states them."""

    def __init__(self, source: Source, path: Path, name: str, start: int, copying: bool) -> None:
        self.source, self.path, self.name, self.start = source, path, name, start
        self.kind, self.copying = Kind(source.format or Kind.TEXT), copying
        self.lines = Lines(path, source, name, ends=copying or self.kind in (Kind.CSV, Kind.TSV))
        self.header: list[str] = []
        """The names of the columns just as the file has them, if it has a row of them."""
        self._parts = self._read()
        first = next(self._parts, None)
        if first is None:
            raise NoRowsError(f"{name} is empty" + ", but for its header" * bool(self.header))
        self._first: list[Part] = [first]
        self._sample = Batch(self, start, first[0][:200])

    def __iter__(self) -> Iterator[Batch]:
        start = self.start
        for rows, saved in chain([self._first.pop()], self._parts):
            for at in range(0, len(rows), BATCH_ROWS):
                part = slice(at, at + BATCH_ROWS)
                yield Batch(self, start + at, rows[part], saved[part])
            start += len(rows)

    def close(self) -> None:
        self._parts.close()

    def cells(self, rows: Any, column: str) -> list[Any]:
        """The values of one of `columns` in these rows."""
        return list(map(itemgetter(self.columns.index(column)), rows))

    def find(self, column: str) -> str:
        """The column or nested field that a user means. Raises `SentstatError` if there is none."""
        outer = [name for name in self.columns if name not in self.leaves and name == column]
        return find_column([*self.leaves, *outer], column, self.name)

    def choose_column(self, wanted: str | None, passed_over: Collection[str]) -> None:
        """Set `column` to the one `wanted`, or else the obvious one among those not `passed_over`."""
        if wanted is not None and self.kind is not Kind.TEXT:
            self.column = self.find(wanted)
            return
        names = [name for name in self.leaves if plain(name) not in passed_over] or self.leaves
        samples = {name: self._sample.values(name) for name in names}
        self.column = text_column(samples, self.name, self.source.option("column"))

    def _read(self) -> Generator[Part, None, None]:
        raise NotImplementedError

    def _name_columns(self, header: list[str]) -> None:
        self.header, self.columns = header, []
        for number, name in enumerate(header, 1):
            self.columns.append(unused_name(name.strip() or f"column {number}", self.columns))

    @cached_property
    def leaves(self) -> list[str]:
        """The columns, with those that hold records replaced by the fields of these."""
        names: dict[str, None] = {}
        for column in self.columns:
            values = self._sample.values(column)
            nested = (fields({column: value}) for value in values if isinstance(value, dict))
            names |= {name: None for each in nested for name, _ in each} or {column: None}
        return list(names)


class TextTable(Table):
    """Plain text: each line is a row, in a column called `text`."""

    holds_strings = True

    def cells(self, rows: Any, column: str) -> list[Any]:
        return rows

    def _read(self) -> Generator[Part, None, None]:
        self.columns = ["text"]
        for lines in self.lines:
            yield ([line.rstrip("\r\n") for line in lines], lines) if self.copying else (lines, ())


def without_last_blanks(parts: Iterable[Part], blank: object) -> Iterator[Part]:
    """Blank lines that end a table are not rows: no spreadsheet or data frame shows them."""
    held: list[Part] = []
    for rows, saved in parts:
        end = len(rows)
        while end and rows[end - 1] is blank:
            end -= 1
        if end:
            yield from held
            yield rows[:end], saved[:end]
            held = []
        if end < len(rows):
            held.append((rows[end:], saved[end:]))
