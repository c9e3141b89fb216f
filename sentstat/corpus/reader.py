"""Reading strings, a file, several files or a folder as batches of rows."""

import os
import shutil
import tempfile
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias, Union

from sentstat.corpus.lines import open_bytes
from sentstat.corpus.source import Kind, Name, Source, display_name, uncompressed_name
from sentstat.corpus.table import BATCH_ROWS, Batch, NoRowsError, Part, Table, TextTable
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar
from sentstat.storage.atomic import is_stream
from sentstat.strings import as_list, check_texts

Corpus: TypeAlias = Union[Name, Source, Iterable[str], Sequence[os.PathLike[str]], "Reader"]
"""The path of a file or folder, a list of `Path`s, a `Source`, or any iterable of texts.

A lone string is a path, and the strings in a list are texts.
"""

# Each is imported when a file needs it, so that reading plain text waits for no other library.
_TABLES = {
    Kind.TEXT: "table.TextTable",
    Kind.CSV: "delimited.DelimitedTable",
    Kind.TSV: "delimited.DelimitedTable",
    Kind.JSONL: "json_records.JsonTable",
    Kind.JSON: "json_records.JsonTable",
    Kind.PARQUET: "parquet.ParquetTable",
    Kind.XLSX: "workbook.WorkbookTable",
}


class Reader:
    """An open corpus, which `open_corpus` makes. Iterating over it, once, gives its batches of rows.

    Rows are numbered through all of its files. `first` is the first table that has rows, `paths` are
    the files, `column` is the text column of those that are tables, and `rows` counts
    the rows that have been read.
    """

    def __init__(
        self,
        corpus: Any,
        stack: ExitStack,
        label: str | None,
        copying: bool,
        not_text: Collection[str] | None,
    ) -> None:
        self._label, self._copying, self._not_text = label, copying, not_text
        self.column: str | None = None
        self.rows, self._hint = 0, False
        self.column_is_named = isinstance(corpus, Source) and corpus.column is not None
        self._files: list[tuple[Source, Path, str]] = []
        self.first: Table
        if not isinstance(corpus, Source):
            self.paths, self.name, self.first = [], "the texts", _Strings(corpus)
            self._tables: Iterator[Table] = iter([])
            return
        files = corpus.files()
        self.paths = [file.paths()[0] for file in files]
        for file, path in zip(files, self.paths, strict=True):
            seeks = file.format in (Kind.PARQUET, Kind.XLSX)
            # Types, and the columns of several files, take a pass of their own.
            reread = seeks or (copying and file.format in (Kind.JSON, Kind.JSONL)) or len(files) > 1
            spooled = (reread and is_stream(path)) or (seeks and uncompressed_name(path) != path)
            self._files.append((file, _spool(path, stack) if spooled else path, display_name(path)))
        self.name = self._files[0][2] if len(files) == 1 else f"{len(files):,} files"
        named = all(uncompressed_name(path).suffix.lower() == ".txt" for path in self.paths)
        self._hint = not named and corpus.format is None
        self._tables = stack.enter_context(closing(self.tables()))
        self.first = next(self._tables)

    def __iter__(self) -> Iterator[Batch]:
        sizes = [path.stat().st_size if path.is_file() else 0 for _, path, _ in self._files]
        with progress_bar(self._label if sizes else None, sum(sizes) or None) as advance:
            for table in chain([self.first], self._tables):
                done = 0
                for batch in table:
                    self.rows += len(batch)
                    yield batch
                    advance(table.lines.position - done)
                    done = table.lines.position

    @property
    def description(self) -> str:
        """What was read, such as `column 'text' of tickets.csv`."""
        if self.column is not None:
            return f"column {self.column!r} of {self.name}"
        return f"the plain lines of {self.name}" + " (for a table, pass --format)" * self._hint

    def tables(self) -> Generator[Table, None, None]:
        """Open each file that has rows in turn. All use the first table's text column."""
        empty = []
        for source, path, name in self._files:
            module, _, attribute = _TABLES[Kind(source.format or Kind.TEXT)].partition(".")
            kind = getattr(import_module(f"sentstat.corpus.{module}"), attribute)
            try:
                table = kind(source, path, name, self.rows, self._copying)
            except NoRowsError as error:
                empty.append(error)
                continue
            with closing(table):
                if self._not_text is not None:
                    table.choose_column(table.source.column or self.column, self._not_text)
                    self.column = self.column if table.kind is Kind.TEXT else table.column
                yield table
        if len(empty) == len(self._files):
            raise empty[0] if len(empty) == 1 else NoRowsError(f"the {self.name} are all empty")


class _Strings(TextTable):
    """Texts in memory."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts if isinstance(texts, Iterator) else iter(as_list(texts))
        super().__init__(Source([]), Path(), "the texts", 0, copying=False)
        self.column = "text"

    def _read(self) -> Generator[Part, None, None]:
        self.columns, start = ["text"], 0
        while (texts := list(islice(self._texts, BATCH_ROWS))) or not start:
            if set(map(type, texts)) != {str}:
                check_texts(texts, start)
            yield texts, ()
            start += len(texts) or 1


@contextmanager
def open_corpus(
    corpus: Corpus,
    *,
    label: str | None = None,
    copying: bool = False,
    not_text: Collection[str] | None = (),
) -> Iterator[Reader]:
    """Open a corpus and choose its text column. A `Reader` is passed through as it is.

    label: names a progress bar. copying: whether the rows will be written out again. not_text: the
    lower-case names of columns that are not to be taken for the text, or None to choose no text column.
    Raises `SentstatError` for a file that is missing, empty, damaged or ambiguous.
    """
    with ExitStack() as stack:
        if not isinstance(corpus, Reader):
            corpus = Reader(as_source(corpus) or corpus, stack, label, copying, not_text)
        yield corpus


def as_source(corpus: Corpus) -> Source | None:
    """The files that a corpus names, or None if it is texts."""
    if isinstance(corpus, str | os.PathLike):
        return Source(corpus)
    if (
        isinstance(corpus, list | tuple)
        and corpus
        and all(isinstance(c, os.PathLike) for c in corpus)
    ):
        return Source(corpus)
    return corpus if isinstance(corpus, Source) else None


def batches(corpus: Corpus, label: str | None = None) -> Iterator[list[str]]:
    """The text of every row, a batch at a time."""
    with open_corpus(corpus, label=label) as reader:
        yield from map(Batch.texts, reader)


def all_texts(corpus: Corpus) -> list[str]:
    return list(chain.from_iterable(batches(corpus)))


def default_output(corpus: Corpus, ending: str) -> Path:
    """The stem of the corpus's only file and `ending`, beside that file."""
    source = as_source(corpus)
    paths = corpus.paths if isinstance(corpus, Reader) else source.paths() if source else []
    if len(paths) != 1 or is_stream(paths[0]):
        raise SentstatError(f"name an output, as in -o out{ending}")
    return uncompressed_name(paths[0]).with_suffix(ending)


def _spool(path: Path, stack: ExitStack) -> Path:
    """A private copy that can be read more than once and in any order."""
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sentstat-")), "input")
    with open_bytes(path) as (_, content), copy.open("wb") as file:
        shutil.copyfileobj(content, file)
    return copy
