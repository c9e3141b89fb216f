"""The one reader: any user's file as a `Table`."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from sentstat.corpus.delimited import DelimitedTable
from sentstat.corpus.json_lines import JsonTable
from sentstat.corpus.lines import (
    STANDARD_INPUT,
    display_name,
    is_stream,
    read_chunks,
    uncompressed_name,
)
from sentstat.corpus.source import Kind, Source
from sentstat.corpus.table import Table, TextTable
from sentstat.errors import SentstatError

File: TypeAlias = Source | Path | str
"""A path, `-` for standard input, or a `Source` that also says how to read it."""

_SPREADSHEETS = {".xlsx", ".xls", ".ods", ".numbers"}


def as_source(file: File) -> Source:
    return file if isinstance(file, Source) else Source(file)


@contextmanager
def open_table(
    file: File,
    *,
    label: str | None = None,
    copying: bool = False,
    typed: bool = False,
    not_text: Collection[str] = (),
) -> Iterator[Table]:
    """`label` names a progress bar. `copying` allows `Table.save`, and `typed` `Table.arrow`.

    Columns whose lower-case names are in `not_text` are not taken for the text unless named.
    """
    source = as_source(file)
    path, kind = Path(source.path), _kind(source)
    _check_exists(path)
    with ExitStack() as stack:
        table: Table
        if kind is Kind.PARQUET:
            from sentstat.corpus.parquet import ParquetTable

            packed = is_stream(path) or uncompressed_name(path) != path
            table = ParquetTable(source, _spool(path, stack) if packed else path, label)
        elif kind is Kind.JSONL:
            if typed and is_stream(path):
                source = replace(source, path=_spool(path, stack))
            table = JsonTable(source, copying, label, display_name(path))
        elif kind is Kind.TEXT:
            table = TextTable(source, copying, label)
        else:
            table = DelimitedTable(source, kind, copying, label)
        stack.callback(table.close)
        table.choose_column(not_text)
        yield table


def default_output(path: Path, ending: str) -> Path:
    """The input's stem and `ending`, beside it."""
    if is_stream(path):
        raise SentstatError(f"name an output for {display_name(path)}, as in -o out{ending}")
    _check_exists(path)
    return uncompressed_name(path).with_suffix(ending)


def read_texts(file: File, *, label: str | None = None) -> Iterator[list[str]]:
    """The text of every row, a batch at a time."""
    with open_table(file, label=label) as table:
        yield from map(table.texts, table)


def _check_exists(path: Path) -> None:
    if path != STANDARD_INPUT and (path.is_dir() or not path.exists()):
        raise SentstatError(f"there is no file {path}")


def _kind(source: Source) -> Kind:
    path = Path(source.path)
    if source.format is not None:
        if source.format not in list(Kind):
            raise SentstatError(f"there is no format {source.format!r}; use {', '.join(Kind)}")
        return Kind(source.format)
    if uncompressed_name(path).suffix.lower() in _SPREADSHEETS:
        raise SentstatError(f"{path} is a spreadsheet; save it as CSV")
    kind = Kind.named_by(path)
    # Excel's "Unicode text" is a table in a .txt file.
    return Kind.CSV if kind is Kind.TEXT and source.column is not None else kind


def _spool(path: Path, stack: ExitStack) -> Path:
    """A private copy that can be read more than once and in any order."""
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sentstat-")), "input")
    with read_chunks(path) as chunks, copy.open("wb") as file:
        file.writelines(chunks)
    return copy
