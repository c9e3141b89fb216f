"""A user's file, and how it is to be read."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sentstat.corpus.lines import uncompressed_name


class Kind(StrEnum):
    TEXT = "text"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    PARQUET = "parquet"

    @classmethod
    def named_by(cls, path: Path) -> "Kind":
        suffix = uncompressed_name(path).suffix.lower()[1:]
        others = {"tab": cls.TSV, "ndjson": cls.JSONL, "json": cls.JSONL, "pq": cls.PARQUET}
        return ({str(kind): kind for kind in cls} | others).get(suffix, cls.TEXT)


@dataclass(frozen=True)
class Source:
    """A file and how to read it. `path` is `-` for standard input.

    column: the name of the text column, or its number from 1; by default the obvious one.
    format: by default what the name ends in. header: whether CSV or TSV has a row of names.
    """

    path: Path | str
    column: str | None = None
    encoding: str = "utf-8"
    format: Kind | str | None = None
    header: bool = True
