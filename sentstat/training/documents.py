"""The paragraphs of a corpus: local files, folders of them, or a Hugging Face data set."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sentstat.corpus.columns import find_column
from sentstat.corpus.lines import uncompressed_name
from sentstat.corpus.reader import read_texts
from sentstat.corpus.source import Kind, Source
from sentstat.corpus.table import NoRowsError
from sentstat.errors import SentstatError

_TEXT_FILE = re.compile(r"(?i).*\.te?xt|wiki_\d+")
_HUB_NAME = re.compile(r"[\w-][\w.-]*/[\w-]+(:[\w.-]+)?")
_WIKIEXTRACTOR_TAG = re.compile(r"<doc id=.*>|</doc>")


def expand(source: str) -> list[Path] | None:
    """The files that `source` stands for, or None for a Hub data set, `owner/name[:config]`."""
    path = Path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if _is_corpus_file(file, path))
        if not files:
            raise SentstatError(f"{source} holds no .txt, .jsonl, .csv or .parquet files")
        return files
    if _HUB_NAME.fullmatch(source) and not path.parent.exists():
        return None
    raise SentstatError(f"there is no file or folder {source}")


def paragraphs(source: str, column: str = "text", encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of every text, leaving out blank ones."""
    files = expand(source)
    if files is None:
        texts = _hub_texts(source, column)
    else:
        texts = (text for file in files for text in _file_texts(file, column, encoding))
    return (line for text in texts for line in text.splitlines() if line.strip())


def _is_corpus_file(file: Path, folder: Path) -> bool:
    plain = uncompressed_name(file)
    known = Kind.named_by(file) is not Kind.TEXT or bool(_TEXT_FILE.fullmatch(plain.name))
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return known and not hidden and file.is_file()


def _file_texts(file: Path, column: str, encoding: str) -> Iterator[str]:
    is_table = Kind.named_by(file) is not Kind.TEXT
    with suppress(NoRowsError):  # One empty shard does not spoil a corpus.
        for texts in read_texts(Source(file, column if is_table else None, encoding)):
            yield from (text for text in texts if not _WIKIEXTRACTOR_TAG.fullmatch(text))


def _hub_texts(source: str, column: str) -> Iterator[str]:
    from datasets import load_dataset

    name, _, config = source.partition(":")
    with _reading(source):
        for batch in load_dataset(name, name=config or None, split="train", streaming=True).iter(
            256
        ):
            texts = batch[find_column(list(batch), column, source)]
            if not all(isinstance(text, str | None) for text in texts):
                raise SentstatError(f"column {column!r} of {source} does not hold text")
            yield from filter(None, texts)


@contextmanager
def _reading(source: str) -> Iterator[None]:
    """`datasets` passes on the errors of Arrow, pandas, fsspec and HTTP, which share no base."""
    try:
        yield
    except SentstatError:
        raise
    except Exception as error:
        raise SentstatError(f"could not read {source}: {error}") from error
