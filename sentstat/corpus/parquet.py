"""Parquet files, read a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sentstat.corpus.source import Kind, Source
from sentstat.corpus.table import BATCH_ROWS, Batch, Table, compressing_write
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

_BATCH_BYTES = 1 << 23


class ParquetTable(Table):
    """`seekable` holds the source's bytes, uncompressed."""

    kind = Kind.PARQUET

    def __init__(self, source: Source, seekable: Path, label: str | None) -> None:
        super().__init__(source)
        self._begin(self._read(seekable, label))

    def values(self, batch: Batch, column: str) -> list[Any]:
        values = batch.rows.column(self.columns.index(column))
        with self._reading():
            if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
                return values.to_numpy(zero_copy_only=False).tolist()  # Many times quicker.
            if pa.types.is_temporal(values.type):  # Python's own types lack nanoseconds.
                values = values.cast(pa.string())
            return values.to_pylist()

    def arrow(self, batch: Batch) -> Any:
        return pa.table(batch.rows)

    def save(self, path: Path, batches: Iterable[Batch], keep: Sequence[bool]) -> None:
        with compressing_write(path) as file, pq.ParquetWriter(file, self._schema) as writer:
            for batch in batches:
                writer.write(batch.rows.filter(keep[batch.start : batch.start + len(batch)]))

    def _read(self, path: Path, label: str | None) -> Iterator[Batch]:
        start = 0
        with (
            path.open("rb") as stream,
            self._reading(),
            pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file,
            progress_bar(label, file.metadata.num_rows) as advance,
        ):
            self._schema, self.columns = file.schema_arrow, file.schema_arrow.names
            size = sum(
                file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)
            )
            fitting = 1 + _BATCH_BYTES * file.metadata.num_rows // max(size, 1)
            for rows in file.iter_batches(min(BATCH_ROWS, fitting), use_threads=False):
                yield Batch(start, rows)
                start += len(rows)
                advance(len(rows))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            raise SentstatError(f"{self.name} is damaged or is not a Parquet file") from error
