"""Outputs that appear whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sentstat.errors import SentstatError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes its place only if the block succeeds."""
    check_output(path)
    target = path.resolve()
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
        partial.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = error.filename or str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def check_suffix(path: Path, *suffixes: str) -> None:
    """Refuse an output whose name promises another format."""
    if not path.name.lower().endswith(suffixes):
        raise SentstatError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise SentstatError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise SentstatError(f"cannot write {path}: it is a folder or a device")
    if not os.access(folder, os.W_OK):
        raise SentstatError(f"cannot write {path}: its folder is read-only")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise SentstatError(f"cannot write {path}: it is also an input")
