"""SentEval's `downstream` folder: found, or downloaded and unpacked."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sentstat.errors import SentstatError
from sentstat.storage.downloads import download, find, hub_url

_ROOT = "senteval/downstream"


def task_folder(name: str, data: Path | None = None) -> Path:
    """A task's folder, such as `STS/STS16-en-test`."""
    if found := find(f"{_ROOT}/{name}", data):
        return found
    url = hub_url("princeton-nlp/datasets-for-simcse", "senteval.tar")
    # No checksum of this archive is published, so it is checked by what it holds.
    folder = download(url, _ROOT, None, _unpack)
    if not (folder / name).is_dir():
        raise SentstatError(f"{folder} has no {name}; pass --data with a copy that does")
    return folder / name


def read_rows(path: Path, encoding: str = "utf-8-sig") -> list[str]:
    """A file's lines. The files have no quoting, so `csv` would misread them."""
    return path.read_text(encoding).removesuffix("\n").split("\n")


@contextmanager
def parsing(folder: Path) -> Iterator[None]:
    """Report rows that do not fit the task's format."""
    try:
        yield
    except (ValueError, IndexError, KeyError) as error:
        raise SentstatError(f"the files in {folder} are not in SentEval's format") from error


def _unpack(archive: Path) -> Path:
    folder = archive.with_name("unpacked")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    for tasks in sorted(folder.rglob("STS16-en-test")):
        if tasks.parent.name == "STS":
            return tasks.parent.parent
    raise SentstatError("the archive holds no STS tasks")
