"""Outputs that appear whole or not at all, never replace an input, and are no more readable than it."""

import errno
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from sentstat.errors import SentstatError

STANDARD = Path("-")
"""Standard input where a file is read, and standard output where one is written."""


@contextmanager
def atomic_write(path: Path, inputs: Iterable[Path] = ()) -> Iterator[IO[bytes]]:
    """Yield a seekable file whose content becomes `path` only if the block succeeds.

    A file is replaced, and a stream is appended to. Nobody may read the result who may not read all
    of the `inputs`. Raises what `check_output` does.
    """
    check_output(path, inputs := list(inputs))
    try:
        with _spooled(path) if is_stream(path) else _beside(path, inputs) as file:
            yield file
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and path != STANDARD:
            error.filename = error.filename or str(path)
        raise


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `SentstatError` if `path` cannot be written or is one of the `inputs`."""
    found = _status(path, sys.stdout)
    if found and stat.S_ISREG(found.st_mode):
        for source in filter(None, (_status(each, sys.stdin) for each in inputs)):
            if os.path.samestat(found, source):
                raise SentstatError(f"cannot write {path}: it is also an input")
    if is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise SentstatError(f"cannot write {path}: there is no folder {path.parent}")
    if found and not stat.S_ISREG(found.st_mode):
        raise SentstatError(f"cannot write {path}: it is a folder or a device")
    if not os.access(folder, os.W_OK):
        raise SentstatError(f"cannot write {path}: its folder is read-only")


def check_suffix(path: Path, *suffixes: str) -> None:
    """Raise `SentstatError` if the name of an output promises another format."""
    if not path.name.lower().endswith(suffixes) and (path.suffix or not is_stream(path)):
        raise SentstatError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or a descriptor that is already open, rather than a file's name."""
    descriptor = path.parts[:2] in (("/", "dev"), ("/", "proc")) and (
        path.parent.name == "fd" or path.name in ("stdin", "stdout", "stderr")
    )
    return descriptor or path.is_fifo() or path.is_char_device() or is_standard_output(path)


def is_standard_output(path: Path) -> bool:
    """Whether writing to it would write to standard output, by whatever name."""
    found, standard = _status(path, sys.stdout), _status(STANDARD, sys.stdout)
    return path == STANDARD or bool(found and standard and os.path.samestat(found, standard))


def _status(path: Path, standard: IO[str] | None) -> os.stat_result | None:
    """None if there is no such file. `standard` is the stream that `-` stands for."""
    if path == STANDARD:
        with suppress(OSError, ValueError, AttributeError):
            return standard and os.fstat(standard.fileno())  # type: ignore[return-value]
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            return path.stat()
    return None


@contextmanager
def _spooled(path: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        sys.stdout.flush()
        with nullcontext(sys.stdout.buffer) if is_standard_output(path) else path.open("ab") as out:
            shutil.copyfileobj(file, out)


@contextmanager
def _beside(path: Path, inputs: list[Path]) -> Iterator[IO[bytes]]:
    target = path.resolve()
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        partial.touch(exist_ok=False)  # This shows the mode and group that a new file gets here.
        fresh = partial.stat()
        mode = (target.stat() if target.exists() else fresh).st_mode & 0o777
        for source in filter(None, (_status(each, sys.stdin) for each in inputs)):
            is_stored = stat.S_ISREG(source.st_mode) or stat.S_ISDIR(source.st_mode)
            if is_stored and not source.st_mode & stat.S_IROTH:
                same_readers = source.st_mode & stat.S_IRGRP and source.st_gid == fresh.st_gid
                mode &= 0o770 if same_readers else 0o700
        partial.unlink()
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(PermissionError):  # Some file systems have no modes.
                partial.chmod(mode)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
