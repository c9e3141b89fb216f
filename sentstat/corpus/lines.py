"""A file's bytes and its lines, streamed. Only LF, CRLF and CR end a line."""

import codecs
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import Any

from sentstat.corpus.source import COMPRESSORS, Source, display_name
from sentstat.errors import SentstatError
from sentstat.storage.atomic import STANDARD

LONGEST_LINE = 1 << 28
"""In characters. A file with a longer line is refused."""

_CHUNK = 1 << 20
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# How files that are not text begin, and what to tell the user about each.
_SIGNATURES = {
    rb"%PDF-\d": "a PDF document; save its text as .txt",
    rb"PK\x03\x04.*word/": "a Word document; save its text as .txt",
    rb"PK\x03\x04.*xl/": "an Excel workbook; pass {format} xlsx",
    rb"PK(\x03\x04|\x05\x06)": "a zip archive; unpack it first",
    rb"\xd0\xcf\x11\xe0|\{\\rtf1": "an Office document",
    rb"PAR1\x15": "a Parquet file; pass {format} parquet",
    rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed; decompress it first",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x93NUMPY": "a NumPy array",
    rb"(?:[^\0]\0){3}": "UTF-16 with no byte order mark; pass {encoding} utf-16-le",
    rb"(?:\0[^\0]){3}": "UTF-16 with no byte order mark; pass {encoding} utf-16-be",
    rb"\x80[\x02-\x05]|.*\0\0\0\0|(?>.*?[\x01-\x06\x10-\x17]){24}.*[\xf8-\xff]": "a binary file, not text",
}


def compressor(path: Path) -> Any:
    """The module that reads and writes the compression that the name ends in, or None."""
    name = COMPRESSORS.get(path.suffix.lower())
    if name == "zstd":
        name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return name and import_module(name)


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[Any, Any]]:
    """A file or standard input as it is stored, and the same decompressed if its name says so."""
    with ExitStack() as stack:
        stored = sys.stdin.buffer if path == STANDARD else stack.enter_context(path.open("rb"))
        module = compressor(path)
        try:
            yield stored, stack.enter_context(module.open(stored)) if module else stored
        except (SentstatError, UnicodeError, MemoryError):
            raise
        except Exception as error:  # The decompressors' errors share no base class.
            if not module or getattr(error, "errno", None):
                raise
            raise SentstatError(f"{display_name(path)} is damaged: {error}") from error


class Lines:
    """Iterates over lists of lines, about a megabyte at a time, without their ends unless `ends`.

    Once reading has begun, `encoding` and `bom` say how the file was saved, and `position` how many
    of its bytes have been read. Bytes that are not of the encoding are refused if `strict`.
    """

    def __init__(
        self, path: Path, source: Source, name: str, ends: bool, strict: bool = True
    ) -> None:
        self.encoding, self.bom, self.position = source.encoding, b"", 0
        self._path, self._source, self._name, self._ends = path, source, name, ends
        self._strict = strict
        try:
            "".encode(self.encoding)  # This also refuses codecs that are not for text.
        except LookupError as error:
            raise SentstatError(f"there is no encoding called {self.encoding!r}") from error

    def __iter__(self) -> Iterator[list[str]]:
        count, options = 0, {name: self._source.option(name) for name in ("encoding", "format")}
        with open_bytes(self._path) as (stored, file):
            head = file.peek(4096)[:4096]
            self.bom = file.read(len(next(filter(head.startswith, _BOMS), b"")))
            self.encoding = _BOMS.get(self.bom, self.encoding)
            wide = 0 in "a".encode(self.encoding)  # UTF-16 and UTF-32 are full of zero bytes.
            for signature, what in _SIGNATURES.items():
                if not wide and re.match(signature, head, re.DOTALL):
                    raise SentstatError(f"{self._name} is {what.format(**options)}")
            text = TextIOWrapper(file, self.encoding, "surrogateescape", "" if self._ends else None)
            try:
                while chunk := text.read(_CHUNK):
                    chunk += text.readline(LONGEST_LINE)
                    lines = self._split(chunk)
                    if len(lines[-1]) > LONGEST_LINE:
                        raise SentstatError(
                            f"{self._name}, line {count + len(lines)}: over the limit of "
                            f"{LONGEST_LINE:,} characters"
                        )
                    if self._strict and not chunk.isascii():
                        chunk.encode()  # Fails at the first byte that could not be decoded.
                    self.position = stored.tell() if stored.seekable() else 0
                    count += len(lines)
                    yield lines
            except UnicodeError as error:
                if isinstance(error, UnicodeEncodeError):
                    count += len(self._split(chunk[: error.start + 1])) - 1
                raise SentstatError(
                    f"{self._name}, line {count + 1}: not {self.encoding} text; name its encoding, "
                    f"as in {options['encoding']} windows-1252"
                ) from error
            finally:
                text.detach()

    def _split(self, chunk: str) -> list[str]:
        if self._ends:
            return StringIO(chunk, newline="").readlines()
        lines = chunk.split("\n")
        return lines if lines[-1] else lines[:-1]
