"""What every input format provides: rows in batches, one column of which is the text."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import IO, Any

from sentstat.corpus.columns import find_column, plain, text_column
from sentstat.corpus.lines import COMPRESSORS, Lines, display_name
from sentstat.corpus.source import Kind, Source
from sentstat.errors import SentstatError
from sentstat.storage.atomic import atomic_write

BATCH_ROWS = 8192


class NoRowsError(SentstatError):
    """The file holds nothing, or only a header."""


@dataclass(frozen=True, eq=False)
class Batch:
    """The index of the first row, the `rows` in the format's own form, and perhaps each as `saved`."""

    start: int
    rows: Any
    saved: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(self.start + (part.start or 0), self.rows[part], self.saved[part])


class Table(ABC):
    """A file that is being read, once and from start to end. A blank row is a row."""

    kind: Kind
    columns: list[str]
    column: str
    """The column that holds the text."""

    def __init__(self, source: Source) -> None:
        self.source, self.path = source, Path(source.path)
        self.name = display_name(self.path)
        self._batches: Iterator[Batch] = iter(())

    def __iter__(self) -> Iterator[Batch]:
        return self._batches

    def close(self) -> None:
        """Let go of the readers, which closes the file and takes down its progress bar."""
        self._batches = iter(())

    def texts(self, batch: Batch, column: str | None = None) -> list[str]:
        """A column as strings, by default the text column. A missing value is empty."""
        values = self.values(batch, column or self.column)
        if set(map(type, values)) <= {str}:
            return values
        for number, value in enumerate(values, batch.start + 1):
            if isinstance(value, list | dict | bytes):
                raise SentstatError(
                    f"{self.name}, row {number}: {column or self.column!r} holds "
                    f"{value!r:.40}, not text"
                )
        return ["" if value is None or value != value else str(value) for value in values]

    def choose_column(self, passed_over: Collection[str] = ()) -> None:
        """The source's, or else the obvious one among those whose names are not `passed_over`."""
        if self.source.column is not None:
            self.column = self.find(self.source.column)
            return
        names = [name for name in self.columns if plain(name) not in passed_over] or self.columns
        self.column = text_column({c: self.values(self._sample, c) for c in names}, self.name)

    def find(self, column: str) -> str:
        return find_column(self.columns, column, self.name)

    def records(self, batch: Batch) -> list[dict[str, Any]]:
        """Each row by the names of its columns."""
        columns = (self.values(batch, column) for column in self.columns)
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def arrow(self, batch: Batch) -> Any:
        """The rows as a `pyarrow.Table`, with the same schema for every batch."""
        import pyarrow as pa

        return pa.table({c: pa.array(self.values(batch, c), pa.string()) for c in self.columns})

    @abstractmethod
    def values(self, batch: Batch, column: str) -> list[Any]:
        """A column's values."""

    @abstractmethod
    def save(self, path: Path, batches: Iterable[Batch], keep: Sequence[bool]) -> None:
        """Write the rows to `keep` as the input has them. It must have been opened with `copying`."""

    def _begin(self, batches: Iterator[Batch]) -> None:
        """Read the first rows, which show the columns."""
        first = next(batches, None)
        if first is None:
            raise NoRowsError(
                f"{self.name} is empty"
                + ", but for its header" * (self.kind in (Kind.CSV, Kind.TSV))
            )
        self._batches = (
            batch[at : at + BATCH_ROWS]
            for batch in chain([first], batches)
            for at in range(0, len(batch), BATCH_ROWS)
        )
        self.columns, self._sample = self._columns(first), first[:200]

    def _columns(self, first: Batch) -> list[str]:
        return self.columns


class LineTable(Table):
    """A format that is made of lines of text."""

    def __init__(self, source: Source, ends: bool, label: str | None) -> None:
        super().__init__(source)
        self._lines = Lines(self.path, source.encoding, ends=ends, label=label)
        self._preamble = ""

    def save(self, path: Path, batches: Iterable[Batch], keep: Sequence[bool]) -> None:
        encoder = self._lines.codec.codec_info.incrementalencoder()
        with compressing_write(path) as file:
            file.write(self._lines.bom + encoder.encode(self._preamble))
            for batch in batches:
                kept = compress(batch.saved, keep[batch.start : batch.start + len(batch)])
                file.write(encoder.encode("".join(kept)))

    def _blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Each chunk's lines, with the index of the first."""
        start = 0
        for lines in self._lines:
            yield start, lines
            start += len(lines)


class TextTable(LineTable):
    """Plain text: each line is a row, in a column called `text`."""

    kind = Kind.TEXT

    def __init__(self, source: Source, copying: bool, label: str | None) -> None:
        super().__init__(source, copying, label)
        self.columns = ["text"]
        self._begin(
            Batch(start, [line.rstrip("\r\n") for line in lines], lines)
            if copying
            else Batch(start, lines)
            for start, lines in self._blocks()
        )

    def texts(self, batch: Batch, column: str | None = None) -> list[str]:
        return batch.rows

    def values(self, batch: Batch, column: str) -> list[Any]:
        return batch.rows


@contextmanager
def compressing_write(path: Path) -> Iterator[IO[bytes]]:
    """`atomic_write`, compressed if the name says so."""
    with atomic_write(path) as file:
        if (compressor := COMPRESSORS.get(path.suffix.lower())) is None:
            yield file
        else:
            with compressor(file, "wb") as compressed:
                yield compressed


def without_last_blanks(
    batches: Iterable[Batch], blank: Mapping[Any, Any] | list[Any]
) -> Iterator[Batch]:
    """Blank lines that end a table are no rows: no spreadsheet or data frame shows them."""
    held: list[Batch] = []
    for batch in batches:
        end = len(batch)
        while end and batch.rows[end - 1] is blank:
            end -= 1
        if end:
            yield from held
            yield batch[:end]
            held = []
        if end < len(batch):
            held.append(batch[end:])
