"""Image files, from a folder or a zip."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageOps

from sentstat.errors import SentstatError

Entry: TypeAlias = Path | zipfile.Path

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm"}


@contextmanager
def open_tree(source: Path) -> Iterator[dict[tuple[str, ...], Entry]]:
    """The files under a folder or in a zip by their path's parts, in natural order.

    Hidden files, such as those that macOS adds to archives, are left out.
    """
    if source.is_dir():
        found = (path for path in source.rglob("*") if path.is_file())
        yield _visible({path.relative_to(source).parts: path for path in found})
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            names = (name for name in archive.namelist() if not name.endswith("/"))
            yield _visible({tuple(name.split("/")): zipfile.Path(archive, name) for name in names})
    else:
        raise SentstatError(f"{source} is not a folder or a zip file")


def is_image(parts: tuple[str, ...]) -> bool:
    return Path(parts[-1]).suffix.lower() in _SUFFIXES


def read_image(entry: Entry) -> Image.Image:
    """Decode one image, upright as its camera meant it."""
    try:
        with entry.open("rb") as file:
            return ImageOps.exif_transpose(Image.open(file))
    except (OSError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise SentstatError(f"{entry} is damaged or is not an image") from error
    except Image.DecompressionBombError as error:
        raise SentstatError(f"{entry} has too many pixels") from error


def _visible(entries: dict[tuple[str, ...], Entry]) -> dict[tuple[str, ...], Entry]:
    def natural(parts: tuple[str, ...]) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), part) for part in parts]

    shown = (parts for parts in entries if not any(part.startswith(".") for part in parts))
    return {parts: entries[parts] for parts in sorted(shown, key=natural)}
