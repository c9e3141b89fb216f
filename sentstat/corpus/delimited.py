"""The rows of a CSV or TSV file, stray quotes and short or blank rows included."""

import csv
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice

from sentstat.corpus.header import Rows, filled_span, find_header, first_full_row
from sentstat.corpus.lines import LONGEST_LINE
from sentstat.corpus.source import Kind
from sentstat.corpus.table import Part, Table, without_last_blanks
from sentstat.errors import SentstatError

NO_SEPARATOR = "\ud800"
"""For a single column. Decoded text never holds it."""

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1 << 22


class DelimitedTable(Table):
    holds_strings = True

    def _read(self) -> Generator[Part, None, None]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        chunks = iter(self.lines)
        head: list[str] = []
        for lines in chunks:
            head += lines
            if len(head) >= _SAMPLE_LINES or sum(map(len, head)) > _SAMPLE_CHARACTERS:
                break
        if any(map(str.strip, head)):
            self.separator, names, self._line = self._layout(head[:_SAMPLE_LINES])
            self._name_columns(names)
            self.preamble, self._blank = "".join(head[: self._line]), [""] * len(names)
            parts = self._parse(chain([head[self._line :]], chunks))
            yield from without_last_blanks(parts, self._blank)

    def _layout(self, lines: list[str]) -> tuple[str, list[str], int]:
        """The separator, the header's cells, and the number of lines above the first row."""
        separators = "\t,;|" if self.kind is Kind.TSV else ",;\t|"
        samples = {each: _sample(lines, each) for each in separators + NO_SEPARATOR}
        separator = max(separators, key=lambda each: _regularity(samples[each][0]))
        if _regularity(samples[separator][0]) < (0.9 if self.source.header is False else 0.6):
            separator = NO_SEPARATOR
        if self.source.header is False:
            return separator, [""] * max(map(len, samples[separator][0])), 0
        headers = {each: find_header(rows, self.source) for each, (rows, _) in samples.items()}
        found = [
            (filled_span(samples[s][0][at]), s, at) for s, at in headers.items() if at is not None
        ]
        if found:
            _, separator, at = max(found, key=lambda each: each[0])
        else:
            at = first_full_row(samples[separator][0], self.source, self.name)
        rows, ends = samples[separator]
        return separator if len(rows[at]) > 1 else NO_SEPARATOR, rows[at], ends[at]

    def _parse(self, chunks: Iterator[list[str]]) -> Iterator[Part]:
        for lines in chunks:
            while lines:
                rows, saved, used = None, lines, len(lines)
                with suppress(csv.Error):
                    rows = list(csv.reader(lines, delimiter=self.separator, strict=True))
                if rows is None or len(rows) != used or set(map(len, rows)) != {len(self.columns)}:
                    rows, saved, used = self._parse_with_care(lines, chunks)
                yield rows, saved if self.copying else ()
                self._line, lines = self._line + used, lines[used:]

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
        reader = csv.reader(feed(), delimiter=self.separator, strict=True)
        end = len(lines)
        while at < end:
            first = at
            try:
                row = next(reader)
            except csv.Error:
                row = None
            # Tab-separated files often have no quoting, and then a quote is a character like any other.
            unquoted = row is None or (at > first + 1 and self.separator == "\t")
            if unquoted and all(self._is_whole_row(line) for line in lines[first:at]):
                at, row = first + 1, lines[first].rstrip("\r\n").split(self.separator)
                reader = csv.reader(feed(), delimiter=self.separator, strict=True)
            where = f"{self.name}, line {self._line + first + 1}"
            if row is None:
                raise SentstatError(f'{where}: a quote is not closed; write " in a cell as ""')
            if filled_span(row) > width:
                raise SentstatError(
                    f"{where}: {len(row)} cells, but {width} columns; put quotes around a cell "
                    f"that holds {self.separator!r}"
                )
            is_blank = len(row) < 2 and not lines[first].strip()
            rows.append(self._blank if is_blank else (row + self._blank)[:width])
            saved.append("".join(lines[first:at]))
        return rows, saved, at

    def _is_whole_row(self, line: str) -> bool:
        return line.count(self.separator) == len(self.columns) - 1 or not line.strip()


def _sample(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator)
    pairs = [(row, reader.line_num) for row in islice(reader, 200)]
    return [row for row, _ in pairs], [end for _, end in pairs]


def _regularity(rows: Rows) -> float:
    """The share of rows with the most usual number of cells, if that is at least two."""
    widths = Counter(len(row) for row in rows if row)
    return max((n for width, n in widths.items() if width > 1), default=0) / max(1, widths.total())
