"""The rows of a CSV or TSV file, stray quotes and short or blank rows included."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from sentstat.corpus import lines as line_limits
from sentstat.corpus.columns import unused_name
from sentstat.corpus.layout import Rows, filled_span, find_layout
from sentstat.corpus.source import Kind, Source
from sentstat.corpus.table import Batch, LineTable, NoRowsError, without_last_blanks
from sentstat.errors import SentstatError

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1 << 22


class DelimitedTable(LineTable):
    def __init__(self, source: Source, kind: Kind, copying: bool, label: str | None) -> None:
        super().__init__(source, True, label)
        self.kind, self._copying = kind, copying
        csv.field_size_limit(max(csv.field_size_limit(), line_limits.LONGEST_LINE))
        chunks = iter(self._lines)
        head: list[str] = []
        for lines in chunks:
            head += lines
            if len(head) >= _SAMPLE_LINES or sum(map(len, head)) > _SAMPLE_CHARACTERS:
                break
        if not any(map(str.strip, head)):
            raise NoRowsError(f"{self.name} is empty")
        layout = find_layout(head[:_SAMPLE_LINES], source, kind)
        self._separator, names, self._line = layout.separator, layout.names, layout.skip
        self.columns = []
        for number, name in enumerate(names, 1):
            self.columns.append(unused_name(name.strip() or f"column {number}", self.columns))
        self._preamble, self._blank = "".join(head[: self._line]), [""] * len(names)
        batches = self._parse(chain([head[self._line :]], chunks))
        self._begin(without_last_blanks(batches, self._blank))

    def values(self, batch: Batch, column: str) -> list[Any]:
        return list(map(itemgetter(self.columns.index(column)), batch.rows))

    def _parse(self, chunks: Iterator[list[str]]) -> Iterator[Batch]:
        start, width = 0, len(self.columns)
        for lines in chunks:
            while lines:
                rows, saved, used = None, lines, len(lines)
                with suppress(csv.Error):
                    rows = list(csv.reader(lines, delimiter=self._separator, strict=True))
                if rows is None or len(rows) != used or set(map(len, rows)) != {width}:
                    rows, saved, used = self._parse_with_care(lines, chunks)
                yield Batch(start, rows, saved if self._copying else ())
                start, self._line, lines = start + len(rows), self._line + used, lines[used:]

    def _parse_with_care(
        self, lines: list[str], more: Iterator[list[str]]
    ) -> tuple[Rows, list[str], int]:
        """The rows that start in `lines`, each as it was saved, and the number of lines they take.

        If it ends inside a quoted cell, `lines` grows by `more` chunks.
        """
        at = 0

        def feed() -> Iterator[str]:
            nonlocal at
            while at < len(lines) or (following := next(more, None)):
                if at == len(lines):
                    lines.extend(following or ())
                at += 1
                yield lines[at - 1]

        rows, saved, width = [], [], len(self.columns)
        reader = csv.reader(feed(), delimiter=self._separator, strict=True)
        end = len(lines)
        while at < end:
            first = at
            try:
                row = next(reader)
            except csv.Error:
                row = None
            # Tab-separated files often have no quoting, and then a quote is a character like any other.
            unquoted = row is None or (at > first + 1 and self._separator == "\t")
            if unquoted and all(self._is_whole_row(line) for line in lines[first:at]):
                at, row = first + 1, lines[first].rstrip("\r\n").split(self._separator)
                reader = csv.reader(feed(), delimiter=self._separator, strict=True)
            where = f"{self.name}, line {self._line + first + 1}"
            if row is None:
                raise SentstatError(f'{where}: a quote is not closed; write " in a cell as ""')
            if filled_span(row) > width:
                raise SentstatError(
                    f"{where}: {len(row)} cells, but {width} columns; put quotes around a cell "
                    f"that holds {self._separator!r}"
                )
            is_blank = len(row) < 2 and not lines[first].strip()
            rows.append(self._blank if is_blank else (row + self._blank)[:width])
            saved.append("".join(lines[first:at]))
        return rows, saved, at

    def _is_whole_row(self, line: str) -> bool:
        return line.count(self._separator) == len(self.columns) - 1 or not line.strip()
