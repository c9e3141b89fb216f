"""The options that say how a user's files are read, declared once for every command."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from sentstat.corpus.source import Kind, Source
from sentstat.errors import SentstatError
from sentstat.storage.atomic import STANDARD

FilesArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Text with a row on each line, CSV, TSV, Excel, JSON, JSON Lines or Parquet; folders of "
        "them; or - for standard input.",
    ),
]
PathsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...",
        help="Folders and documents, which are cut into passages; or tables and .txt files, by row.",
    ),
]
_OPTIONS: dict[str, tuple[Any, str]] = {
    "column": (str, "The text column: a name, a number, or a nested field such as data.text."),
    "encoding": (str, "Of text with no byte order mark. Default: utf-8."),
    "format": (Kind, "Default: by the file's name, or else text."),
    "header": (bool, "Whether a table starts with column names."),
    "sheet": (str, "The sheet of a workbook that has several."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter of type `Source` into the reading options, and pass it a `Source` of them.

    The parameter `reading` gives `--column` and the rest, and `against_reading` gives `--against-column`.
    The command fills in the paths.
    """
    parameters = list(inspect.signature(command).parameters.values())
    prefixes = [
        each.name.removesuffix("reading") for each in parameters if each.annotation is Source
    ]
    declared = [each for each in parameters if each.annotation is not Source]
    for prefix in prefixes:
        for name, (kind, text) in _OPTIONS.items():
            described = f"--{name}, for the {prefix[:-1]} file." if prefix else text
            option: Any = (kind | None, typer.Option(help=described, case_sensitive=False))
            keyword = inspect.Parameter.KEYWORD_ONLY
            declared.append(
                inspect.Parameter(
                    prefix + name, keyword, default=None, annotation=Annotated[option]
                )
            )

    @wraps(command)
    def run(**arguments: Any) -> None:
        for prefix in prefixes:
            given = {name: arguments.pop(prefix + name) for name in _OPTIONS}
            given["encoding"] = given["encoding"] or "utf-8"
            arguments[f"{prefix}reading"] = Source(
                [], **given, option_prefix=prefix.replace("_", "-")
            )
        command(**arguments)

    run.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in declared}
    return run


def second_source(reading: Source, path: Path, first: Source) -> Source:
    """A command's other file. `--no-header` is about this one if the first has no header anyway."""
    if path == STANDARD and STANDARD in first.names():
        raise SentstatError("only one file can come from standard input")
    named = replace(first, path=[name for name in first.names() if not name.is_dir()])
    has_header = any(file.format in (Kind.CSV, Kind.TSV, Kind.XLSX) for file in named.files())
    header = first.header if reading.header is None and not has_header else reading.header
    return replace(reading, path=path, header=header)


def like_source(reading: Source, path: Path, first: Source) -> Source:
    """A second file of the same kind. Its column and header default to those of the first."""
    second = second_source(reading, path, first)
    column = None if Kind.named_by(path) is Kind.TEXT else first.column
    header = first.header if second.header is None else second.header
    return replace(second, column=second.column or column, header=header)
