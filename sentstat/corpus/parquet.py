"""Parquet files, read a batch of rows at a time."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sentstat.corpus.table import BATCH_ROWS, Part, Table
from sentstat.errors import SentstatError

_BATCH_BYTES = 1 << 23


class ParquetTable(Table):
    def cells(self, rows: Any, column: str) -> list[Any]:
        values = rows.column(self.columns.index(column))
        with self._reading():
            if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
                return values.to_numpy(zero_copy_only=False).tolist()  # Many times quicker.
            if pa.types.is_temporal(values.type):  # Python's own types lack nanoseconds.
                values = values.cast(pa.string())
            return values.to_pylist()

    def _read(self) -> Generator[Part, None, None]:
        with (
            self.path.open("rb") as stream,
            self._reading(),
            pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            self.schema, self.columns = file.schema_arrow, file.schema_arrow.names
            count, groups = file.metadata.num_rows, range(file.num_row_groups)
            size = sum(file.metadata.row_group(number).total_byte_size for number in groups)
            fitting, stored = 1 + _BATCH_BYTES * count // max(size, 1), self.path.stat().st_size
            for rows in file.iter_batches(min(BATCH_ROWS, fitting), use_threads=False):
                self.lines.position += stored * len(rows) // count
                yield rows, ()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            raise SentstatError(f"{self.name} is damaged or is not a Parquet file") from error
