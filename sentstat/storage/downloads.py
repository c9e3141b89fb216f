"""Finding data sets: in the folder given, then `SENTSTAT_DATA`, then the cache, else by download."""

import logging
import os
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from sentstat.errors import SentstatError

_TIMEOUT_SECONDS, _RETRIES = 30, 2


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


def download(
    url: str, relative: str, checksum: str | None, unpack: Callable[[Path], Path] = Path
) -> Path:
    """Fetch `url` into the cache as `relative`, whole or not at all, unless it is there.

    `checksum` is as in `md5:...`. `unpack` is given the file, in a scratch folder, and returns what to
    keep. Raises `SentstatError` if the download fails or is not the expected file.
    """
    target = cache_folder() / relative
    if target.exists():
        return target
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    # The token goes only to the Hub, and requests drops it on a redirect to another host.
    token = url.startswith(f"{_hub()}/") and os.environ.get("HF_TOKEN", "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    fetch = pooch.HTTPDownloader(
        sys.stderr.isatty(), 1 << 16, timeout=_TIMEOUT_SECONDS, headers=headers
    )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            files = pooch.Pooch(scratch, "", {"download": checksum}, {"download": url}, _RETRIES)
            kept = unpack(Path(files.fetch("download", downloader=fetch)))
            if not target.exists():  # Another process may have been quicker.
                kept.replace(target)
    except (OSError, ValueError, EOFError, tarfile.TarError) as error:
        reason = error if isinstance(error, OSError) else "the reply is not the expected file"
        raise SentstatError(
            f"could not download {url} ({reason}); pass --data or set SENTSTAT_DATA to a folder "
            f"that holds {relative}"
        ) from error
    return target


def hub_url(repository: str, name: str) -> str:
    """The address of a file of a Hugging Face data set, on the mirror in `HF_ENDPOINT` if one is set."""
    return f"{_hub()}/datasets/{repository}/resolve/main/{name}"


def _hub() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
