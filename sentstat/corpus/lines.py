"""The lines of a text file, streamed. Only LF, CRLF and CR end a line."""

import bz2
import codecs
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import IncrementalNewlineDecoder, StringIO
from itertools import chain
from pathlib import Path
from typing import IO, Any

import webencodings

from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

STANDARD_INPUT = Path("-")
LONGEST_LINE = 1 << 28
"""In characters. A file with a longer line is refused."""

COMPRESSORS: Mapping[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CHUNK_BYTES = 1 << 20
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def is_stream(path: Path) -> bool:
    """Whether it can be read only once, and has no folder to put an output in."""
    return path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()


def uncompressed_name(path: Path) -> Path:
    """`notes.txt` for `notes.txt.gz`."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path


class Lines:
    """Iterates over lists of lines, about a megabyte at a time, without their ends unless `ends`.

    A byte order mark overrides `encoding`. Once reading has begun, `codec` and `bom` say how the file
    was saved. With a `label`, a terminal shows a progress bar.
    """

    def __init__(
        self, path: Path, encoding: str = "utf-8", *, ends: bool = False, label: str | None = None
    ) -> None:
        self.path, self.codec, self.bom = path, _codec(encoding), b""
        self._ends, self._label = ends, label

    def __iter__(self) -> Iterator[list[str]]:
        name = display_name(self.path)
        newlines = IncrementalNewlineDecoder(None, translate=not self._ends)
        count, unfinished = 0, [""]
        try:
            for text, final in self._decode():
                first, *rest = self._split(newlines.decode(text, final))
                unfinished.append(first)
                if sum(map(len, unfinished)) > LONGEST_LINE:
                    raise SentstatError(
                        f"{name}, line {count + 1}: over the limit of {LONGEST_LINE:,} characters"
                    )
                if rest:
                    yield ["".join(unfinished), *rest[:-1]]
                    count, unfinished = count + len(rest), rest[-1:]
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(error.encoding, "replace")
            line = count + len(self._split(newlines.decode(before, final=True)))
            raise SentstatError(
                f"{name}, line {line}: not {error.encoding} text; name its encoding, "
                "as in --encoding windows-1252"
            ) from error
        except UnicodeError as error:  # Such as for UTF-16 with no mark to give the byte order.
            raise SentstatError(f"{name} is not {self.codec.name} text: {error}") from error
        if any(unfinished):
            yield ["".join(unfinished)]

    def _split(self, text: str) -> list[str]:
        """The whole lines, and then what follows the last of them."""
        if not self._ends:
            return text.split("\n")
        lines = StringIO(text, newline="").readlines()
        return lines if text[-1:] not in "\r\n" else [*lines, ""]

    def _decode(self) -> Iterator[tuple[str, bool]]:
        with read_chunks(self.path, self._label) as chunks:
            first = next(chunks, b"")
            self.bom = next(filter(first.startswith, _BOMS), b"")
            texts, self.codec = webencodings.iter_decode(
                chain([first], chunks), self.codec, "strict"
            )
            for number, text in enumerate(texts):
                if number == 0 and text.count("\0", 0, 4096) > 1 + min(len(text), 4096) // 3:
                    raise SentstatError(
                        f"{display_name(self.path)}, line 1: not {self.codec.name} text; name its "
                        "encoding, as in --encoding utf-16-le"
                    )
                yield text, False
        yield "", True


@contextmanager
def read_chunks(path: Path, label: str | None = None) -> Iterator[Iterator[bytes]]:
    """The bytes of a file, decompressed if its name says so, or of standard input."""
    with ExitStack() as stack:
        raw: IO[bytes] = sys.stdin.buffer
        if path != STANDARD_INPUT:
            raw = stack.enter_context(path.open("rb"))
        size = path.stat().st_size if path != STANDARD_INPUT and path.is_file() else None
        decompress = COMPRESSORS.get(path.suffix.lower())
        file = stack.enter_context(decompress(raw)) if decompress else raw
        advance = stack.enter_context(progress_bar(label, size))

        def chunks() -> Iterator[bytes]:
            position = 0
            try:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
                    if size:
                        advance(raw.tell() - position)
                        position = raw.tell()
            except (OSError, lzma.LZMAError, zlib.error, EOFError) as error:
                if getattr(error, "errno", None):  # From the system; gzip's and bz2's have none.
                    raise
                raise SentstatError(f"{display_name(path)} is damaged: {error}") from error

        yield chunks()


def _codec(name: str) -> webencodings.Encoding:
    try:
        "".encode(name)  # Refuses codecs that are not for text, as well as unknown ones.
    except LookupError as error:
        raise SentstatError(f"there is no encoding called {name!r}") from error
    return webencodings.Encoding(name, codecs.lookup(name))
