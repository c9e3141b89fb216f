"""The options of every command that reads a user's file."""

from pathlib import Path
from typing import Annotated

import typer

from sentstat.corpus.source import Kind

FileArgument = Annotated[
    Path,
    typer.Argument(
        help="Text with a row on each line, CSV, TSV, JSON Lines or Parquet; - for standard input."
    ),
]
ColumnOption = Annotated[
    str | None,
    typer.Option(help="The name or number of the text column. Default: the obvious one."),
]
EncodingOption = Annotated[
    str, typer.Option(help="The encoding of text files that have no byte order mark.")
]
FormatOption = Annotated[
    Kind | None,
    typer.Option(case_sensitive=False, help="FILE's format. Default: by its name, or else text."),
]
HeaderOption = Annotated[bool, typer.Option(help="Whether CSV or TSV starts with column names.")]
