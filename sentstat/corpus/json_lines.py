"""JSON Lines: an object on each line. A bare string stands for `{"text": ...}`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from sentstat.corpus.columns import plain
from sentstat.corpus.source import Kind, Source
from sentstat.corpus.table import Batch, LineTable, without_last_blanks
from sentstat.errors import SentstatError

_BLANK: dict[str, Any] = {}


class JsonTable(LineTable):
    kind = Kind.JSONL

    def __init__(self, source: Source, copying: bool, label: str | None, name: str) -> None:
        super().__init__(source, copying, label)
        self._copying, self.name = copying, name
        self._begin(without_last_blanks(self._parse(), _BLANK))

    def values(self, batch: Batch, column: str) -> list[Any]:
        try:
            return [row[column] for row in batch.rows]
        except KeyError:
            return [row[column] if column in row else _alike(row, column) for row in batch.rows]

    def records(self, batch: Batch) -> list[dict[str, Any]]:
        return batch.rows

    def arrow(self, batch: Batch) -> Any:
        import pyarrow as pa

        def array(name: str, kind: Any) -> Any:
            values = [row.get(name) for row in batch.rows]
            if kind is None:
                return pa.array([None if v is None else json.dumps(v) for v in values], pa.string())
            return pa.array(values, kind)

        return pa.table({name: array(name, kind) for name, kind in self._types.items()})

    @cached_property
    def _types(self) -> dict[str, Any]:
        """Each key's Arrow type, from a pass of its own, since any row may bring a new one.

        None marks values of no one type, which are kept as JSON.
        """
        import pyarrow as pa

        types: dict[str, Any] = {}
        for batch in JsonTable(self.source, False, None, self.name):
            for name in self._keys(batch):
                known, types[name] = types.get(name, pa.null()), None
                with suppress(pa.ArrowException, OverflowError, UnicodeError):
                    found = pa.array([row.get(name) for row in batch.rows]).type
                    if known is not None and "struct<>" not in str(found):
                        both = [pa.schema({name: kind}) for kind in (known, found)]
                        types[name] = pa.unify_schemas(both, promote_options="permissive").types[0]
        return types

    def _columns(self, first: Batch) -> list[str]:
        """A key that only ever stands in for another of the same letters is not a column of its own."""
        names: list[str] = []
        for name in self._keys(first):
            twins = [other for other in names if plain(other) == plain(name)]
            if not twins or any(name in row and twins[0] in row for row in first.rows):
                names.append(name)
        return names

    @staticmethod
    def _keys(batch: Batch) -> list[str]:
        return list({key: None for row in batch.rows for key in row})

    def _parse(self) -> Iterator[Batch]:
        for start, lines in self._blocks():
            rows: list[Any] = []
            with suppress(
                ValueError, RecursionError
            ):  # One call is several times quicker than many.
                rows = json.loads(f"[{','.join(lines)}]")
            if len(rows) != len(lines) or set(map(type, rows)) != {dict}:
                rows = [self._row(line, number) for number, line in enumerate(lines, start + 1)]
            yield Batch(start, rows, lines if self._copying else ())

    def _row(self, line: str, number: int) -> dict[str, Any]:
        if not line.strip():
            return _BLANK
        with suppress(ValueError, RecursionError):
            row = json.loads(line.lstrip("\ufeff"), strict=False)
            if isinstance(row, dict | str | None):
                return row if isinstance(row, dict) else {"text": row}
        if number == 1 and line.lstrip().startswith("["):
            raise SentstatError(
                f"{self.name}, line 1: a JSON array; convert it to JSON Lines, as jq -c '.[]' does"
            )
        raise SentstatError(
            f"{self.name}, line {number}: not a whole JSON object; JSON Lines has one on each line"
        )


def _alike(row: dict[str, Any], column: str) -> Any:
    return next((value for key, value in row.items() if plain(key) == plain(column)), None)
