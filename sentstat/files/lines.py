"""The lines of a text file, streamed. Only LF, CRLF and CR end a line."""

import bz2
import codecs
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import IncrementalNewlineDecoder
from pathlib import Path
from typing import IO, Any

import webencodings

from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

STANDARD_INPUT = Path("-")
LONGEST_LINE = 1 << 28
"""In characters. A file with a longer line is refused."""

DECOMPRESSORS: Mapping[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CHUNK_BYTES = 1 << 20


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def uncompressed_name(path: Path) -> Path:
    """`notes.txt` for `notes.txt.gz`."""
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def read_lines(
    path: Path, encoding: str = "utf-8", *, label: str | None = None
) -> Iterator[list[str]]:
    """Yield the lines, without their ends, about a megabyte at a time.

    A byte order mark overrides `encoding`. With a `label`, a terminal shows a progress bar.
    """
    name = display_name(path)
    newlines = IncrementalNewlineDecoder(None, translate=True)
    count, unfinished = 0, [""]
    try:
        with _chunks(path, label) as chunks:
            for text in webencodings.iter_decode(chunks, _codec(encoding), "strict")[0]:
                first, *rest = newlines.decode(text).split("\n")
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
        line = count + 1 + newlines.decode(before, final=True).count("\n")
        raise SentstatError(
            f"{name}, line {line}: not {error.encoding} text; name its encoding, "
            "as in --encoding windows-1252"
        ) from error
    except (OSError, lzma.LZMAError, zlib.error, EOFError) as error:
        if getattr(error, "errno", None):  # From the system; gzip's and bz2's have no number.
            raise
        raise SentstatError(f"{name} is damaged: {error}") from error
    if newlines.decode("", final=True) or any(unfinished):
        yield ["".join(unfinished)]


def _codec(name: str) -> webencodings.Encoding:
    try:
        "".encode(name)  # Refuses codecs that are not for text, as well as unknown ones.
    except LookupError as error:
        raise SentstatError(f"there is no encoding called {name!r}") from error
    return webencodings.Encoding(name, codecs.lookup(name))


@contextmanager
def _chunks(path: Path, label: str | None) -> Iterator[Iterator[bytes]]:
    with ExitStack() as stack:
        raw: IO[bytes] = sys.stdin.buffer
        if path != STANDARD_INPUT:
            raw = stack.enter_context(path.open("rb"))
        size = path.stat().st_size if path != STANDARD_INPUT and path.is_file() else None
        decompress = DECOMPRESSORS.get(path.suffix.lower())
        file = stack.enter_context(decompress(raw)) if decompress else raw
        advance = stack.enter_context(progress_bar(label, size))

        def chunks() -> Iterator[bytes]:
            position = 0
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
                if size:
                    advance(raw.tell() - position)
                    position = raw.tell()

        yield chunks()
