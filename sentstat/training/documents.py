"""The paragraphs of a corpus: local files, folders of them, or a Hugging Face data set."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sentstat.errors import SentstatError
from sentstat.files.lines import read_lines, uncompressed_name

_BUILDERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    ".parquet": "parquet",
}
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
        name, _, config = source.partition(":")
        texts = _records(source, column, name, name=config or None)
    else:
        texts = (text for file in files for text in _file_texts(file, column, encoding))
    return (line for text in texts for line in text.splitlines() if line.strip())


def _is_corpus_file(file: Path, folder: Path) -> bool:
    plain = uncompressed_name(file)
    known = plain.suffix.lower() in _BUILDERS or bool(_TEXT_FILE.fullmatch(plain.name))
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return known and not hidden and file.is_file()


def _file_texts(file: Path, column: str, encoding: str) -> Iterator[str]:
    if builder := _BUILDERS.get(uncompressed_name(file).suffix.lower()):
        # `datasets` reads a name as a pattern, so brackets and stars in it are made literal.
        pattern = re.sub(r"([\[*?])", r"[\1]", str(file.resolve()))
        options = {}
        if builder == "csv":
            header = next(read_lines(file, encoding), [""])[0]
            options = {"sep": max(",;\t", key=header.count), "encoding": encoding}
        return _records(str(file), column, builder, data_files=pattern, **options)
    lines = (line for lines in read_lines(file, encoding) for line in lines)
    return (line for line in lines if not _WIKIEXTRACTOR_TAG.fullmatch(line))


def _records(source: str, column: str, path: str, **options: Any) -> Iterator[str]:
    from datasets import config, load_dataset

    config.HF_UPDATE_DOWNLOAD_COUNTS = False  # Or reading a local file would call a web server.
    with _reading(source):
        for batch in load_dataset(path, split="train", streaming=True, **options).iter(256):
            names = {name.lower(): name for name in batch} | {name: name for name in batch}
            texts = batch.get(names.get(column, names.get(column.lower())))
            if texts is None or not all(isinstance(text, str | None) for text in texts):
                raise SentstatError(
                    f"{source} has no text column {column!r}; pass --column with one of: "
                    + ", ".join(batch)
                )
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
