"""CSV and TSV as people save them: any common separator, a title above the header, stray quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from statistics import median
from typing import Any

from sentstat.errors import SentstatError
from sentstat.files import lines as line_limits
from sentstat.files.columns import TEXT_NAMES, plain, unused_name
from sentstat.files.source import Kind, Source
from sentstat.files.table import Batch, LineTable, NoRowsError, without_last_blanks

_NO_SEPARATOR = "\ud800"  # For a single column. Decoded text never holds it.
_SAMPLE_LINES, _TITLE_ROWS = 1000, 30
_NUMBER = re.compile(r"[-+]?[\d.,]+")
Rows = list[list[str]]


class DelimitedTable(LineTable):
    def __init__(self, source: Source, kind: Kind, copying: bool, label: str | None) -> None:
        super().__init__(source, True, label)
        self.kind, self._copying = kind, copying
        csv.field_size_limit(max(csv.field_size_limit(), line_limits.LONGEST_LINE))
        chunks = iter(self._lines)
        head: list[str] = []
        while len(head) < _SAMPLE_LINES and (lines := next(chunks, None)):
            head += lines
        if not any(map(str.strip, head)):
            raise NoRowsError(f"{self.name} is empty")
        self._separator, names, self._line = self._layout(head[:_SAMPLE_LINES])
        self.columns = []
        for number, name in enumerate(names, 1):
            self.columns.append(unused_name(name.strip() or f"column {number}", self.columns))
        self._preamble, self._blank = "".join(head[: self._line]), [""] * len(names)
        batches = self._parse(chain([head[self._line :]], chunks))
        self._begin(without_last_blanks(batches, self._blank))

    def values(self, batch: Batch, column: str) -> list[Any]:
        return list(map(itemgetter(self.columns.index(column)), batch.rows))

    def _layout(self, lines: list[str]) -> tuple[str, list[str], int]:
        """The separator, the names of the columns, and the number of lines above the first row."""
        separators = "\t,;|" if self.kind is Kind.TSV else ",;\t|"
        samples = {separator: _sample(lines, separator) for separator in separators}
        separator = max(separators, key=lambda each: _regularity(samples[each][0]))
        if not self.source.header:
            rows = samples[separator][0]
            if _regularity(rows) < 0.9:
                return _NO_SEPARATOR, [""], 0
            return separator, [""] * max(map(len, rows)), 0

        wanted = self.source.column
        names = {*TEXT_NAMES, *([plain(wanted)] if wanted and not wanted.isdecimal() else [])}
        named = [
            (each, at)
            for each, (rows, _) in samples.items()
            for at in _possible_headers(rows)
            if names & set(map(plain, rows[at]))
        ]
        if named:
            separator, at = max(named, key=lambda pair: _span(samples[pair[0]][0][pair[1]]))
        else:
            if _regularity(samples[separator][0]) < 0.6:
                separator = _NO_SEPARATOR
                samples[separator] = _sample(lines, separator)
            at = self._unnamed_header(samples[separator][0])
        rows, ends = samples[separator]
        return (separator if len(rows[at]) > 1 else _NO_SEPARATOR), rows[at], ends[at]

    def _unnamed_header(self, rows: Rows) -> int:
        """The first full row, if it does not look like the rows below it."""
        usual = Counter(filter(None, map(_span, rows))).most_common(1) or [(0, 0)]
        at = next(at for at, row in enumerate(rows) if _span(row) >= usual[0][0])
        # Headings of groups of columns leave gaps, which the names below them fill.
        at += not all(rows[at][1 : _span(rows[at])]) and _are_names(rows[at + 1 :])
        if self.source.column is None and not _are_names(rows[at:]):
            raise SentstatError(
                f"{self.name} starts with {rows[at]!r:.80}, which looks like data; pass --no-header "
                "if it is, or else --column with the name of the text column"
            )
        return at

    def _parse(self, chunks: Iterator[list[str]]) -> Iterator[Batch]:
        start, width = 0, len(self.columns)
        while (lines := next(chunks, None)) is not None:
            rows = None
            with suppress(csv.Error):
                rows = list(csv.reader(lines, delimiter=self._separator, strict=True))
            saved = lines
            if rows is None or len(rows) != len(lines) or set(map(len, rows)) != {width}:
                rows, saved = self._parse_with_care(lines, chunks)
            self._line += len(lines)
            if rows:
                yield Batch(start, rows, saved if self._copying else ())
            start += len(rows)

    def _parse_with_care(
        self, lines: list[str], more: Iterator[list[str]]
    ) -> tuple[Rows, list[str]]:
        """Row by row. `lines` grows by `more` chunks for as long as it ends inside a quoted cell."""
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
        while at < len(lines):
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
            if _span(row) > width:
                raise SentstatError(
                    f"{where}: {len(row)} cells, but {width} columns; put quotes around a cell "
                    f"that holds {self._separator!r}"
                )
            is_blank = len(row) < 2 and not lines[first].strip()
            rows.append(self._blank if is_blank else (row + self._blank)[:width])
            saved.append("".join(lines[first:at]))
        return rows, saved

    def _is_whole_row(self, line: str) -> bool:
        return line.count(self._separator) == len(self.columns) - 1 or not line.strip()


def _sample(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator)
    pairs = [(row, reader.line_num) for row in islice(reader, 200)]
    return [row for row, _ in pairs], [end for _, end in pairs]


def _span(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def _regularity(rows: Rows) -> float:
    """The share of rows with the most usual number of cells, if that is at least two."""
    widths = Counter(len(row) for row in rows if row)
    return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()


def _possible_headers(rows: Rows) -> Iterator[int]:
    """The rows that have only titles above them: emptier rows, comments, or one line over one column."""
    fullest = titles = 0
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        # The column that holds a data frame's index has no name.
        filled = sum(bool(cell.strip()) for cell in row) + (_span(row) > 1 and not row[0])
        if filled > fullest or filled == fullest == titles == 1:
            yield at
        if filled and not (filled == 1 and row[0].startswith("#")):
            fullest, titles = max(fullest, filled), titles + 1


def _are_names(rows: Rows) -> bool:
    """Whether the first of `rows` is unlike those below it."""
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    return bool(rows) and not any(_is_data(name, values) for name, *values in columns)


def _is_data(name: str, values: list[str]) -> bool:
    words = len(name.split())
    usual = median([len(value.split()) for value in values] or [0])
    wordy = words > 3 or (words > 1 and 2 * words > usual > 1) or name.rstrip()[-1:] in (*".?!。",)
    return wordy or bool(_NUMBER.fullmatch(name)) or (bool(name) and name in values)
