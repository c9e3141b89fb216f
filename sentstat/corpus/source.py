"""A user's files, and how they are to be read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

from sentstat.errors import SentstatError
from sentstat.storage.atomic import STANDARD

Name: TypeAlias = str | os.PathLike[str]

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
"""The module for each suffix."""

_SUFFIXES = {"tab": "tsv", "ndjson": "jsonl", "pq": "parquet"}
_SUFFIXES |= dict.fromkeys(("xlsm", "xlsb", "xls", "ods"), "xlsx")
_TEXT_FILE = re.compile(r"(?i).*\.te?xt|wiki_\d+")


class Kind(StrEnum):
    TEXT = "text"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    PARQUET = "parquet"
    XLSX = "xlsx"

    @classmethod
    def named_by(cls, path: Path) -> "Kind":
        suffix = uncompressed_name(path).suffix.lower()[1:]
        return cls(kind) if (kind := _SUFFIXES.get(suffix, suffix)) in list(cls) else cls.TEXT


@dataclass(frozen=True)
class Source:
    """Files, and how to read them.

    Wherever a `Corpus` is taken, it may be a `Source`, the path of a file or folder, a list of `Path`s,
    or any iterable of texts. A lone string is a path, and the strings in a list are texts.

    - `path`: a file, a folder, `-` for standard input, or a list of these.
    - `column`: the text column's name, its number from 1, or a nested field such as `data.text`. By
      default it is the column called `text`, or else the only one that could be the text.
    - `encoding`: of text files with no byte order mark.
    - `format`: by default, what each name ends in.
    - `header`: whether a table has a row of names; by default its rows must show that it does.
    - `sheet`: the sheet of a workbook that has several.
    - `option_prefix`: how error messages name these options, such as `against-` for `--against-column`.
    """

    path: Name | Sequence[Name]
    column: str | None = None
    encoding: str = "utf-8"
    format: Kind | str | None = None
    header: bool | None = None
    sheet: str | None = None
    option_prefix: str = field(default="", repr=False)

    def names(self) -> list[Path]:
        """Returns the files and folders as they were named."""
        names = [self.path] if isinstance(self.path, str | os.PathLike) else self.path
        return list(map(Path, names))

    def paths(self) -> list[Path]:
        """Returns every file, in order. A folder stands for the tables and `.txt` files under it.

        Raises `SentstatError` if a name does not exist, or a folder holds no such file.
        """
        return [file for name in self.names() for file in _expanded(name)]

    def files(self) -> list["Source"]:
        """Returns a source for each file, with its format. Raises `SentstatError` for an unknown format."""
        if self.format is not None and self.format not in list(Kind):
            raise SentstatError(f"there is no format {self.format!r}; use {', '.join(Kind)}")
        kinds = [(path, Kind(self.format or Kind.named_by(path))) for path in self.paths()]
        # Excel's "Unicode text" is a table in a .txt file.
        if self.column and not self.format and {kind for _, kind in kinds} == {Kind.TEXT}:
            kinds = [(path, Kind.CSV) for path, _ in kinds]
        return [replace(self, path=path, format=kind) for path, kind in kinds]

    def option(self, name: str) -> str:
        """Returns the command line's option for the field with this `name`."""
        return f"--{self.option_prefix}{name}"


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD else str(path)


def uncompressed_name(path: Path) -> Path:
    """`notes.txt` for `notes.txt.gz`."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path


def visible_files(folder: Path) -> Iterator[Path]:
    """The files under a folder, in order of name, without hidden ones and Office's lock files."""
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(folder).parts
        if file.is_file() and not any(part.startswith((".", "~$")) for part in parts):
            yield file


def missing_file(path: Path) -> SentstatError:
    return SentstatError(f"there is no file {path!s:.200}")


def _expanded(path: Path) -> list[Path]:
    if path != STANDARD and not os.path.exists(path):  # noqa: PTH110  A name may be too long.
        raise missing_file(path)
    if path == STANDARD or not path.is_dir():
        return [path]
    files = [
        file
        for file in visible_files(path)
        if Kind.named_by(file) != Kind.TEXT or _TEXT_FILE.fullmatch(uncompressed_name(file).name)
    ]
    if not files:
        raise SentstatError(f"the folder {path} holds no tables or .txt files")
    return files
