"""Faults that a user can mend, each told in one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class SentstatError(ValueError):
    """Bad input, data or settings. The message is complete without a traceback."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Report a package missing from an import with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SentstatError(
            f"{error.name} is not installed; in the sentstat checkout run: pip install '.[{extra}]'"
        ) from error
