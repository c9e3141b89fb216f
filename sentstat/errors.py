"""Errors that a user can fix, each with a message of one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class SentstatError(ValueError):
    """Bad input, data or settings: a `ValueError` whose message is one line that names the cause."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Report a package missing from an import with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SentstatError(
            f"{error.name} is not installed; in the sentstat checkout run: pip install '.[{extra}]'"
        ) from error
