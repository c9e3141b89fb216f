"""What every command line shares: common options, tables, and failing in one line."""

import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from sentstat.errors import SentstatError

DataOption = Annotated[
    Path | None,
    typer.Option(
        help="Where the data is. Default: SENTSTAT_DATA, then the cache, then a download."
    ),
]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda or mps. Default: the fastest that is here.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31, help="Seeds everything random.")]


def application(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer, name: str, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command line and exit. A fault that the user can mend prints one line."""
    # As an exception, a polite kill unwinds and removes partial outputs.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        status = app(arguments, prog_name=name, standalone_mode=False)
    except SentstatError as error:
        _fail(str(error))
    except OSError as error:
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    except MemoryError:
        _fail("out of memory")
    except typer.TyperException as error:
        _fail(getattr(error, "format_message", error.__str__)(), status=2)
    sys.exit(status or 0)


def tell(message: str) -> None:
    """A line for the person, kept out of the standard output that a program may be reading."""
    print(message, file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """The first column is names; the others are aligned right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(title)
    for name, *values in cells:
        aligned = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        print("  ".join(["", name.ljust(widths[0]), *aligned]).rstrip())


def _fail(message: str, status: int = 1) -> NoReturn:
    tell("error: " + " ".join(message.split()))
    sys.exit(status)
