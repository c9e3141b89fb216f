"""The paragraphs of a corpus: local files, folders of them, or a Hugging Face data set."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sentstat.corpus.columns import find_column
from sentstat.corpus.lines import Lines
from sentstat.corpus.reader import batches, open_corpus
from sentstat.corpus.source import COMPRESSORS, Kind, Source
from sentstat.corpus.table import NoRowsError
from sentstat.errors import SentstatError
from sentstat.storage.atomic import is_stream

_HUB_NAME = re.compile(r"[\w-][\w.-]*/[\w.-]+(:[\w.-]+)?")
_WIKIEXTRACTOR_TAG = re.compile(r"<doc id=.*>|</doc>")


def is_hub_name(source: str) -> bool:
    """Whether it names a Hub data set, `owner/name[:config]`, rather than a path."""
    path = Path(source)
    names_a_file = Kind.named_by(path) is not Kind.TEXT or path.suffix in (".txt", *COMPRESSORS)
    return bool(_HUB_NAME.fullmatch(source)) and not (names_a_file or path.parent.exists())


def paragraphs(source: Source) -> Iterator[str]:
    """Stream the lines of every text, leaving out blank ones."""
    if is_hub_name(str(source.path)):
        texts = _hub_texts(str(source.path), source.column or "text")
    else:
        texts = _file_texts(source)
    return (line for text in texts for line in text.splitlines() if line.strip())


def description(source: Source) -> str:
    """What `paragraphs` reads, such as `column 'text' of tickets.csv`. A stream is not opened again."""
    name = str(source.path)
    if not is_hub_name(name) and not any(map(is_stream, source.paths())):
        with suppress(NoRowsError), open_corpus(_as_prose(source)) as reader:
            return reader.description
    return f"column {source.column or 'text'!r} of {name}" if is_hub_name(name) else name


def every_field(path: Path, encoding: str) -> Iterator[str]:
    """Every string in a file, in any column, and each line and tab-separated field of it.

    A table is split in every way that it might be meant, so that no guess about it can miss a text.
    """
    kind, source = Kind.named_by(path), Source(path, encoding=encoding)
    if kind in (Kind.TEXT, Kind.CSV, Kind.TSV):
        texts = [line for lines in Lines(path, source, str(path), True, False) for line in lines]
        csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, texts))))
        separators = "" if kind is Kind.TEXT else ",;\t|"
        texts += [
            cell for each in separators for row in csv.reader(texts, delimiter=each) for cell in row
        ]
    else:
        # As JSON Lines, an object is one row however many arrays it holds.
        texts = []
        whole = replace(source, header=False, format=Kind.JSONL if kind is Kind.JSON else kind)
        with (
            suppress(NoRowsError),
            open_corpus(whole, not_text=None) as reader,
        ):
            texts = [text for batch in reader for text in _strings(batch.records())]
    return (field for text in texts for field in re.split(r"[\t\r\n]", text))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _as_prose(source: Source) -> Source:
    """Text files are read by line, even when a column is named for the tables among the other sources."""
    only_text = {*map(Kind.named_by, source.paths())} == {Kind.TEXT}
    return replace(source, format=source.format or Kind.TEXT) if only_text else source


def _file_texts(source: Source) -> Iterator[str]:
    with suppress(NoRowsError):  # One empty shard does not spoil a corpus.
        for texts in batches(_as_prose(source)):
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
    """Report any error: `datasets` passes on those of Arrow, pandas, fsspec and HTTP."""
    try:
        yield
    except SentstatError:
        raise
    except Exception as error:
        raise SentstatError(f"could not read {source}: {error}") from error
