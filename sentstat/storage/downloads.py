"""Finding data sets: in the folder given, then `SENTSTAT_DATA`, then the cache, else by download."""

import os
import tarfile
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from http.client import HTTPException, IncompleteRead
from pathlib import Path

import platformdirs

from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

_TIMEOUT_SECONDS = 30


def cache_folder() -> Path:
    """`SENTSTAT_CACHE`, or else the platform's cache folder for this user."""
    return Path(os.environ.get("SENTSTAT_CACHE") or platformdirs.user_cache_path("sentstat"))


def find(relative: str, data: Path | None = None) -> Path | None:
    """The file or folder `relative`, such as `mnist/t10k-images-idx3-ubyte.gz`, if it is here.

    `data` may be the root of that path or any folder along it. If it is given it must hold the
    data: other copies never stand in for the one that the user named.
    """
    parts = Path(relative).parts
    if data is not None:
        inside = [data.joinpath(*parts[skip:]) for skip in range(len(parts))]
        for path in [*inside, *([data] if data.name == parts[-1] else [])]:
            if path.exists():
                return path
        raise SentstatError(f"{data} does not hold {relative}")
    roots = [Path(root) for root in (os.environ.get("SENTSTAT_DATA"), cache_folder()) if root]
    return next((root / relative for root in roots if (root / relative).exists()), None)


def download(url: str, relative: str, prepare: Callable[[Path], Path]) -> Path:
    """Fetch `url` into the cache as `relative`, whole or not at all, unless it is there.

    `prepare` checks or unpacks the downloaded file, in its own scratch folder, and returns what to keep.
    """
    target = cache_folder() / relative
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            fetched = Path(scratch, "download")
            _fetch(url, fetched)
            prepared = prepare(fetched)
            if not target.exists():  # Another process may have been quicker.
                prepared.replace(target)
    except (OSError, HTTPException, EOFError, zlib.error, *_BAD_ARCHIVES) as error:
        reason = "the reply is not the expected file" if isinstance(error, _BAD_ARCHIVES) else error
        raise SentstatError(
            f"could not download {url} ({reason}); pass --data or set SENTSTAT_DATA to a folder "
            f"that holds {relative}"
        ) from error
    return target


def hub_url(repository: str, name: str) -> str:
    """The address of a file of a Hugging Face data set, on the mirror in `HF_ENDPOINT` if one is set."""
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{endpoint}/datasets/{repository}/resolve/main/{name}"


def _fetch(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, path.open("wb") as file:
        with progress_bar(f"Downloading {url.rsplit('/', 1)[-1]}", reply.length) as advance:
            while chunk := reply.read(1 << 20):
                advance(file.write(chunk))
        if reply.length:  # A sized read does not raise when the connection drops early.
            raise IncompleteRead(b"", reply.length)


_BAD_ARCHIVES = (tarfile.TarError, zipfile.BadZipFile, SentstatError)
