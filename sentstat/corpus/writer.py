"""A corpus's rows written out again, perhaps with new columns beside them."""

import base64
import codecs
import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from io import TextIOWrapper
from itertools import islice
from operator import add
from pathlib import Path
from typing import IO, Any, TypeAlias

from sentstat.corpus.columns import unused_name
from sentstat.corpus.delimited import NO_SEPARATOR
from sentstat.corpus.lines import compressor
from sentstat.corpus.reader import Reader
from sentstat.corpus.source import Kind, uncompressed_name
from sentstat.corpus.table import Batch, Table
from sentstat.errors import SentstatError
from sentstat.storage.atomic import atomic_write, check_suffix

Append: TypeAlias = Callable[[Batch, Mapping[str, Any]], None]
"""Takes a batch and its new columns: matrices with a vector in each row, or `Cells`."""

_DELIMITED = (Kind.CSV, Kind.TSV)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NOT_WRITTEN = (
    ".7z .arrow .br .db .doc .docx .feather .htm .html .lz4 .npy .npz .numbers .ods .pdf .pickle .pkl "
    ".rar .rtf .safetensors .sqlite .tar .tgz .xls .xlsb .xlsm .xml .zip .zstd"
)
_dump = json.JSONEncoder(ensure_ascii=False, default=lambda value: _plain_value(value)).encode


@dataclass(frozen=True)
class Cells:
    """A new column. `verbatim` cells come from a CSV file, and go into one as they were.

    `kind` is their type in Parquet: int, float, bool, or str for any others.
    """

    values: list[Any]
    kind: type = str
    verbatim: bool = False


def is_verbatim(table: Table) -> bool:
    """Whether its cells are already what a spreadsheet would be given, and so need no guard."""
    return table.kind in _DELIMITED


def check_table(path: Path) -> None:
    """Raise `SentstatError` unless the name is that of a table, which can hold new columns."""
    check_suffix(uncompressed_name(path), *(f".{kind}" for kind in Kind if kind is not Kind.TEXT))


def output_kind(path: Path, reader: Reader) -> Kind:
    """The format that an output's name asks for, or else the input's if that is text, or else CSV.

    Raises `SentstatError` if the name promises a format that is not written.
    """
    suffix = uncompressed_name(path).suffix.lower()
    if suffix in _NOT_WRITTEN.split():
        raise SentstatError(
            f"cannot write {path}: {suffix} is not written; "
            "use .csv, .tsv, .xlsx, .jsonl, .json or .parquet"
        )
    if (kind := Kind.named_by(path)) is not Kind.TEXT:
        return kind
    return Kind.CSV if reader.first.kind in (Kind.PARQUET, Kind.XLSX) else reader.first.kind


def save_rows(path: Path, reader: Reader, batches: Sequence[Batch]) -> None:
    """Write rows of a reader that was opened for `copying`: byte for byte, if the format is their own."""
    kind, first = output_kind(path, reader), reader.first
    own = first.kind is kind or (first.kind, kind) == (Kind.JSONL, Kind.JSON)
    layouts = {(b.table.kind, b.table.separator, *b.table.header) for b in batches}
    if not (own and len(layouts) == 1 and all(len(b.saved) == len(b) for b in batches)) or (
        kind in (Kind.PARQUET, Kind.XLSX)
    ):
        with appending_rows(path, reader) as append:
            for batch in batches:
                append(batch, {})
        return
    with _opened(path, reader.paths) as file:
        encode, unended = codecs.getincrementalencoder(first.lines.encoding)().encode, False
        file.write(first.lines.bom + encode(first.preamble))
        for text in filter(None, ("".join(batch.saved) for batch in batches)):
            file.write(encode("\n" * unended + text))  # A file's last line may have no end.
            unended = text[-1] not in "\r\n"


@contextmanager
def appending_rows(
    path: Path, reader: Reader, fingerprint: str = "", inputs: Iterable[Path] = ()
) -> Iterator[Append]:
    """Yield a function that appends rows. The file appears if the block succeeds.

    A new column whose name is taken gets `_2` after it. Parquet keeps a model's `fingerprint` in its
    metadata. `inputs` are the output's other sources than the reader.
    """
    kind = output_kind(path, reader)
    kind = Kind.CSV if kind is Kind.TEXT else kind  # Plain lines cannot hold columns.
    with _opened(path, [*reader.paths, *inputs]) as file, ExitStack() as stack:
        if kind is Kind.PARQUET:
            from sentstat.corpus.arrow import appending_parquet

            yield stack.enter_context(appending_parquet(file, reader, fingerprint, path))
        elif kind is Kind.XLSX:
            yield _by_cell(reader, stack.enter_context(_workbook(file, path)))
        else:
            text = TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            stack.callback(text.detach)
            if kind in (Kind.JSON, Kind.JSONL):
                yield stack.enter_context(_json(text, array=kind is Kind.JSON))
            else:
                yield _by_cell(reader, _delimited(text, reader, kind))


@contextmanager
def _opened(path: Path, inputs: Iterable[Path]) -> Iterator[IO[bytes]]:
    """`atomic_write`, compressed if the name says so."""
    with atomic_write(path, inputs) as file, ExitStack() as stack:
        module = compressor(path)
        try:
            yield stack.enter_context(module.open(file, "wb")) if module else file
        except UnicodeError as error:
            raise SentstatError(f"cannot write {path}: {error}") from error


@contextmanager
def _json(file: IO[str], array: bool) -> Iterator[Append]:
    before = "[\n" if array else ""

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        nonlocal before
        objects = _json_objects(batch, columns)
        while some := list(islice(objects, 32)):
            file.writelines([before, (",\n" if array else "\n").join(some), "\n" * (not array)])
            before = ",\n" if array else ""

    yield append
    if array:
        file.write("[]\n" if before == "[\n" else "\n]\n")


def _json_objects(batch: Batch, columns: Mapping[str, Any]) -> Iterator[str]:
    own, added = tuple(batch.table.columns), map(_json_cells, columns.values())
    if batch.table.holds_strings:
        # All rows have the same keys, and filling in one template is quicker.
        keys = [*_new_keys(own, ()), *_new_keys(tuple(columns), own)]
        template = "{" + ", ".join(key.replace("%", "%%") + "%s" for key in keys) + "}"
        strings = (map(_dump, batch.values(name)) for name in own)
        yield from map(template.__mod__, zip(*strings, *added, strict=True))
        return
    for record, *cells in zip(batch.records(), *added, strict=True):
        known = _dump({key: None if value != value else value for key, value in record.items()})
        new = map(add, _new_keys(tuple(columns), (*own, *record)), cells)
        yield "{" + ", ".join(filter(None, [known[1:-1], *new])) + "}"


@lru_cache(256)
def _new_keys(names: tuple[str, ...], taken: tuple[str, ...]) -> list[str]:
    return [f"{_dump(unused_name(name, taken))}: " for name in names]


def _json_cells(values: Any) -> Iterable[str]:
    if isinstance(values, Cells):
        return (_dump(None if value != value else value) for value in values.values)
    from sentstat.corpus.json_vectors import json_vectors

    return json_vectors(values)


def _by_cell(reader: Reader, write: Callable[[list[Any], list[bool]], None]) -> Append:
    """Call `write` with the header and then with each row: its cells, and which are verbatim."""
    tables = reader.tables() if len(reader.paths) > 1 else [reader.first]
    names = {
        column: name if any(table.header) else column
        for table in tables
        for column, name in zip(table.columns, table.header or table.columns, strict=True)
    }
    begun = False

    def append(batch: Batch, columns: Mapping[str, Any]) -> None:
        nonlocal begun
        verbatim = [is_verbatim(batch.table)] * len(names) + [
            each.verbatim for each in columns.values()
        ]
        if not begun:
            write([*names.values(), *(unused_name(name, [*names]) for name in columns)], verbatim)
            begun = True
        records, added = batch.records(), (each.values for each in columns.values())
        if late := {key for record in records for key in record} - names.keys():
            raise SentstatError(f"only some rows have {min(late)!r}; write JSON Lines or Parquet")
        for record, *cells in zip(records, *added, strict=True):
            write([*map(record.get, names), *cells], verbatim)

    return append


def _delimited(file: IO[str], reader: Reader, kind: Kind) -> Any:
    separator = "\t" if kind is Kind.TSV else ","
    if reader.first.kind is kind and reader.first.separator != NO_SEPARATOR:
        separator = reader.first.separator
    writer = csv.writer(file, delimiter=separator)
    file.write("\ufeff")  # Without it, Excel reads UTF-8 as Windows-1252.

    def write(cells: list[Any], verbatim: list[bool]) -> None:
        writer.writerow(
            [cell if kept else _guarded(cell) for cell, kept in zip(cells, verbatim, strict=True)]
        )

    return write


@contextmanager
def _workbook(file: IO[bytes], path: Path) -> Iterator[Any]:
    import tempfile

    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="sentstat-") as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        book = xlsxwriter.Workbook(Path(scratch, "book"), options | {"nan_inf_to_errors": True})
        sheet, row = book.add_worksheet(), 0
        styles = {True: "yyyy-mm-dd", False: "yyyy-mm-dd hh:mm:ss"}
        days, times = (book.add_format({"num_format": style}) for style in styles.values())

        def write(cells: list[Any], verbatim: list[bool]) -> None:
            nonlocal row
            for column, value in enumerate(cells):
                if isinstance(value, date):
                    failed = sheet.write(row, column, value, days if type(value) is date else times)
                elif value is None or (isinstance(value, int | float) and not abs(value) >= 2**53):
                    failed = sheet.write(row, column, value)
                else:  # Written as a string, a text is never run as a formula.
                    failed = sheet.write_string(row, column, flat(value))
                if failed:
                    raise SentstatError(
                        f"cannot write {path}: a sheet holds at most 1,048,576 rows, and 32,767 "
                        "characters in a cell"
                    )
            row += 1

        yield write
        try:
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise SentstatError(f"cannot write {path}: {error}") from error
        file.write(Path(scratch, "book").read_bytes())


def _plain_value(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def flat(value: Any) -> str:
    """Any value as the text of one cell."""
    return _dump(value) if isinstance(value, list | dict) else _plain_value(value)


def _guarded(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a text as a formula. Numbers need none."""
    if not isinstance(value, str):
        return flat(value) if isinstance(value, list | dict | bytes) else value
    if not value.lstrip(" ").startswith(_FORMULA_STARTS):
        return value
    return value if value[1:].replace(".", "", 1).isdecimal() and value[0] == "-" else f"'{value}"
