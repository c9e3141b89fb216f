"""A table's rows with new columns beside them, as Parquet, JSON Lines, CSV or TSV."""

import base64
import csv
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sentstat.corpus.columns import unused_name
from sentstat.corpus.source import Kind
from sentstat.corpus.table import Batch, Table, compressing_write
from sentstat.errors import SentstatError

Append: TypeAlias = Callable[[Batch, Mapping[str, Any]], None]
"""Takes a batch and its new columns: matrices with a vector in each row, or Arrow arrays."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@contextmanager
def appending_rows(path: Path, table: Table, fingerprint: str = "") -> Iterator[Append]:
    """A new column whose name is taken gets `_2` after it. The file appears if the block succeeds.

    Parquet keeps a model's `fingerprint` in its metadata.
    """
    kind = Kind.named_by(path)
    with compressing_write(path) as file, ExitStack() as stack:
        try:
            if kind is Kind.PARQUET:
                yield _parquet(file, table, fingerprint, stack)
            else:
                text = TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
                stack.callback(text.detach)
                yield _json(text, table) if kind is Kind.JSONL else _csv(text, table, kind)
        except (
            pa.ArrowInvalid,
            pa.ArrowNotImplementedError,
            pa.ArrowTypeError,
            UnicodeError,
        ) as error:
            raise SentstatError(f"cannot write {path}: {error}") from error


def _parquet(file: IO[bytes], table: Table, fingerprint: str, stack: ExitStack) -> Append:
    writers: list[Any] = []

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        rows = table.arrow(batch)
        carried = rows.column_names
        for name, values in columns.items():
            rows = rows.append_column(unused_name(name, rows.column_names), as_arrow(values))
        if not writers:
            model = {"sentstat": fingerprint} if fingerprint else {}
            schema = rows.schema.with_metadata((rows.schema.metadata or {}) | model)
            # A vector's numbers do not repeat, and looking for repeats would take most of the time.
            options = {"use_dictionary": carried, "write_statistics": carried}
            writers.append(stack.enter_context(pq.ParquetWriter(file, schema, **options)))
        writers[0].write_table(rows)

    return append


def _json(file: IO[str], table: Table) -> Append:
    dump = json.JSONEncoder(ensure_ascii=False, default=_plain_value).encode

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        cells = [
            _json_vectors(values)
            if isinstance(values, np.ndarray)
            else map(dump, values.to_pylist())
            for values in columns.values()
        ]
        for record, *row in zip(table.records(batch), *cells, strict=True):
            names = (unused_name(name, [*table.columns, *record]) for name in columns)
            added = ", ".join(f'"{name}": {cell}' for name, cell in zip(names, row, strict=True))
            known = {key: None if value != value else value for key, value in record.items()}
            file.write(f"{dump(known)[:-1]}{', ' * bool(record)}{added}}}\n")

    return append


def _csv(file: IO[str], table: Table, kind: Kind) -> Append:
    writer = csv.writer(file, delimiter="," if kind is Kind.CSV else "\t")

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        if batch.start == 0:
            file.write("\ufeff")  # Without it, Excel reads UTF-8 as Windows-1252.
            names = [*table.columns, *(unused_name(name, table.columns) for name in columns)]
            writer.writerow(map(_cell, names))
        records = table.records(batch)
        if late := {key for record in records for key in record} - set(table.columns):
            raise SentstatError(f"only some rows have {min(late)!r}; write JSON Lines or Parquet")
        added = (values.to_pylist() for values in columns.values())
        for record, *row in zip(records, *added, strict=True):
            writer.writerow(map(_cell, [*map(record.get, table.columns), *row]))

    return append


def as_arrow(values: Any) -> Any:
    """A matrix as a column of vectors, without a copy."""
    if isinstance(values, np.ndarray):
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return values


def _json_vectors(vectors: Any) -> Iterator[str]:
    """Arrow prints each number in the fewest digits that read back exactly."""
    exact = vectors.astype(np.float32) if vectors.dtype == np.float16 else vectors
    numbers = as_arrow(exact).cast(pa.list_(pa.string()))
    return (f"[{row}]" for row in pc.binary_join(numbers, ",").to_pylist())


def _plain_value(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a text as a formula. Numbers need none."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_plain_value)
    if not isinstance(value, str) or not value.lstrip(" ").startswith(_FORMULA_STARTS):
        return value
    return value if value[1:].replace(".", "", 1).isdecimal() and value[0] == "-" else f"'{value}"
