"""The progress bar that every long job shows on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str | None, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. It shows if it has a label and stderr is a terminal."""
    if label is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Left to itself, Rich sends standard output to the bar's terminal, even if it was going to a file.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda amount: bar.advance(task, amount)
