"""What every command line shares: common options, tables, and failing in one line."""

import errno
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def application(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer, name: str, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command line and exit. A fault that the user can fix prints one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _stopping_on_signals():
            status = app(arguments, prog_name=name, standalone_mode=False)
            sys.stdout.flush()
    except SentstatError as error:
        _fail(str(error))
    except OSError as error:
        if _is_closed_pipe(error):
            _discard_output()
            sys.exit(1)
        if error.errno == errno.ENOSPC and not error.filename:
            _discard_output()
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    except MemoryError:
        _fail("out of memory")
    except typer.TyperException as error:
        _fail(getattr(error, "format_message", error.__str__)(), status=2)
    sys.exit(status or 0)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Turn Ctrl-C and a polite kill into a quiet exit that unwinds, and so removes partial outputs.

    The exception is raised wherever the program happens to be. Compiled code may turn it into another,
    and a callback or finaliser drops it, so the signal is remembered and, if dropped, sent again.
    """
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        sys.unraisablehook = again
        sys.exit(128 + number)

    def again(dropped: object) -> None:
        timer = threading.Timer(0.05, os.kill, [os.getpid(), received[0]])
        timer.daemon = True
        timer.start()

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, signal.SIGTERM)
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            sys.exit(128 + received[0])


def tell(message: str) -> None:
    """Print a message on standard error, since a program may be reading standard output."""
    sys.stdout.flush()
    print(one_line(message), file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned right, but for the first column and a last one with no heading."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(title)
    for name, *values in cells:
        aligned = [value.rjust(width) for value, width in zip(values, widths[1:], strict=True)]
        if not header[-1]:
            aligned[-1] = values[-1]
        print("  ".join(["", name.ljust(widths[0]), *aligned]).rstrip())


def one_line(text: str) -> str:
    """The text with spaces in place of control characters, which a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def _is_closed_pipe(error: OSError) -> bool:
    """On Windows, writing to a pipe that its reader has closed is an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


def _discard_output() -> None:
    """Send standard output to the null device, so that Python's flush at exit cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 1) -> NoReturn:
    print("error:", *one_line(message).split(), file=sys.stderr)
    sys.exit(status)
