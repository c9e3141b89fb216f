"""Rows and vectors as Arrow columns, and so as Parquet."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sentstat.corpus.columns import unused_name
from sentstat.corpus.reader import Reader
from sentstat.corpus.table import Batch
from sentstat.corpus.writer import flat
from sentstat.errors import SentstatError


@contextmanager
def appending_parquet(
    file: IO[bytes], reader: Reader, fingerprint: str, path: Path
) -> Iterator[Any]:
    """`appending_rows` for Parquet. `path` is the output's name, for errors."""
    types = _column_types(reader)
    writers: list[Any] = []

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        rows = _as_table(batch, types)
        for name, values in columns.items():
            rows = rows.append_column(unused_name(name, rows.column_names), as_arrow(values))
        if not writers:
            model = {"sentstat": fingerprint} if fingerprint else {}
            schema = rows.schema.with_metadata((rows.schema.metadata or {}) | model)
            # A vector's numbers do not repeat, and looking for repeats would take most of the time.
            options = {"use_dictionary": list(types), "write_statistics": list(types)}
            writers.append(stack.enter_context(pq.ParquetWriter(file, schema, **options)))
        writers[0].write_table(rows)

    try:
        with ExitStack() as stack:
            yield append
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise SentstatError(f"cannot write {path}: {error}") from error


def as_arrow(values: Any) -> Any:
    """A matrix as a column of vectors, without a copy, or `Cells` as a column of their kind."""
    if isinstance(values, np.ndarray):
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    kinds = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    if values.kind in kinds:
        return pa.array(values.values, kinds[values.kind])
    return pa.array(
        [None if value is None else flat(value) for value in values.values], pa.string()
    )


def _column_types(reader: Reader) -> dict[str, Any]:
    """Each column's Arrow type, or None if its values have no one type and are to be kept as JSON.

    Any row of JSON or of a workbook may bring a new type, so these take a pass of their own.
    """
    types: dict[str, Any] = {}

    def note(name: str, values: Any) -> None:
        known, types[name] = types.get(name, pa.null()), None
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            found = values if isinstance(values, pa.DataType) else pa.array(values).type
            if known is not None and "struct<>" not in str(found):
                both = [pa.schema({name: kind}) for kind in (known, found)]
                types[name] = pa.unify_schemas(both, promote_options="permissive").types[0]

    stated = reader.first.holds_strings or reader.first.schema is not None
    for table in [reader.first] if stated and len(reader.paths) <= 1 else reader.tables():
        if table.holds_strings or table.schema is not None:
            for at, name in enumerate(table.columns):
                note(name, pa.string() if table.holds_strings else table.schema.types[at])
            continue
        for records in map(Batch.records, table):
            for name in {key: None for record in records for key in record}:
                note(name, [record.get(name) for record in records])
    return types


def _as_table(batch: Batch, types: dict[str, Any]) -> Any:
    schema, table = batch.table.schema, batch.table
    if schema is not None and list(zip(schema.names, schema.types, strict=True)) == [
        *types.items()
    ]:
        return pa.table(batch.rows)

    def column(name: str, kind: Any) -> Any:
        if name not in table.columns and (table.holds_strings or schema is not None):
            return pa.nulls(len(batch), kind or pa.string())
        if schema is not None and kind is not None:
            return batch.rows.column(name).cast(kind)
        values = batch.values(name) if table.holds_strings else [r.get(name) for r in records]
        if kind is None:
            values = [None if v is None else json.dumps(v, default=str) for v in values]
        return pa.array(values, kind or pa.string())

    records = [] if table.holds_strings else batch.records()
    return pa.table({name: column(name, kind) for name, kind in types.items()})
