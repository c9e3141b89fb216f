"""JSON: an object on each line, or one array of them. A bare string stands for `{"text": ...}`."""

import json
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from sentstat.corpus.columns import fields, listed, plain
from sentstat.corpus.lines import LONGEST_LINE
from sentstat.corpus.source import Kind
from sentstat.corpus.table import Part, Table, without_last_blanks
from sentstat.errors import SentstatError

_BLANK: dict[str, Any] = {}


class JsonTable(Table):
    def cells(self, rows: Any, column: str) -> list[Any]:
        try:
            return [row[column] for row in rows]
        except KeyError:
            return [row[column] if column in row else _alike(row, column) for row in rows]

    def _read(self) -> Generator[Part, None, None]:
        chunks = iter(self.lines)
        head = [*next(chunks, []), *next(chunks, [])]
        filled = [line for line in head if line.strip()]
        by_line = not filled or isinstance(_parsed(filled[0]), dict | str | None)
        if by_line and (len(filled) != 1 or self.kind is Kind.JSONL):
            self.kind, parts = Kind.JSONL, self._by_line(chain([head], chunks))
        else:
            self.kind, parts = Kind.JSON, self._whole(chain([head], chunks))
        for number, (rows, saved) in enumerate(without_last_blanks(parts, _BLANK)):
            if number == 0:
                self.columns = _columns(rows)
            yield rows, saved

    def _by_line(self, chunks: Iterator[list[str]]) -> Iterator[Part]:
        start = 1
        for lines in chunks:
            rows = _parsed(f"[{','.join(lines)}]")  # One call is several times quicker than many.
            if rows is ... or len(rows) != len(lines) or set(map(type, rows)) != {dict}:
                values = (_parsed(line) if line.strip() else _BLANK for line in lines)
                rows = [self._row(value, f"line {at}") for at, value in enumerate(values, start)]
            yield rows, lines if self.copying else ()
            start += len(lines)

    def _whole(self, chunks: Iterator[list[str]]) -> Iterator[Part]:
        texts, size = [], 0
        for lines in chunks:
            texts.append(("" if self.copying else "\n").join(lines))
            if (size := size + len(texts[-1])) > LONGEST_LINE:
                raise SentstatError(
                    f"{self.name} is over the limit of {LONGEST_LINE:,} characters for one JSON "
                    "document; convert it to JSON Lines, as jq -c '.[]' does"
                )
        try:
            document = json.loads(("" if self.copying else "\n").join(texts), strict=False)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise SentstatError(f"{self.name}, line {line}: not JSON or JSON Lines") from error
        items = (
            document if isinstance(document, list) else self._unwrapped(self._row(document, "it"))
        )
        yield [self._row(item, f"item {number}") for number, item in enumerate(items, 1)], ()

    def _unwrapped(self, document: dict[str, Any]) -> list[Any]:
        """The array that the source's column leads through, or else the object as the only row."""
        values, wanted = dict(fields(document)), plain(self.source.column or "text")
        arrays = {
            name: value for name, value in values.items() if isinstance(value, list) and value
        }
        for name, items in arrays.items():
            if f"{wanted}.".startswith(f"{plain(name)}."):
                self.source = replace(self.source, column=wanted[len(plain(name)) + 1 :] or None)
                return items
        if not arrays or wanted in map(plain, values) or self.source.format is Kind.JSONL:
            return [document]
        if len(arrays) == 1 and (len(values) == 1 or self.source.column):
            return next(iter(arrays.values()))
        choices = [name for key, items in arrays.items() for name, _ in fields({key: items[0]})]
        raise SentstatError(
            f"{self.name} is one object with arrays in it; to say which holds the rows, pass "
            f"{self.source.option('column')} with one of {listed(choices)}"
        )

    def _row(self, value: Any, where: str) -> dict[str, Any]:
        if not isinstance(value, dict | str | None):
            raise SentstatError(f"{self.name}, {where}: not a whole JSON object or a string")
        return value if isinstance(value, dict) else {"text": value}


def _parsed(text: str) -> Any:
    """The JSON value, or `...` if the text is not one."""
    with suppress(ValueError, RecursionError):
        return json.loads(text.lstrip("\ufeff"), strict=False)
    return ...


def _columns(rows: list[dict[str, Any]]) -> list[str]:
    """The keys. Two that differ only in case or spacing are one column, unless a row has both."""
    names: dict[str, list[str]] = {}
    for name in {key: None for row in rows for key in row}:
        twins = names.setdefault(plain(name), [])
        if not twins or any(name in row and twins[0] in row for row in rows):
            twins.append(name)
    return [name for twins in names.values() for name in twins]


def _alike(row: dict[str, Any], column: str) -> Any:
    return next((value for key, value in row.items() if plain(key) == plain(column)), None)
