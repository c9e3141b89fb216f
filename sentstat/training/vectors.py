"""Pretrained word vectors, from a spaCy pipeline, a file that gensim reads or a gensim-data name."""

import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentstat.arrays import Floats, Indices
from sentstat.corpus.source import uncompressed_name
from sentstat.errors import SentstatError

_BINARY = "; the name of a binary file must end in .bin"
_TAGGED = ("conceptnet-", "word2vec-ruscorpora")  # As in /c/en/dog and dog_NOUN.


@dataclass(frozen=True, eq=False)
class WordVectors:
    """`words[i]` has the vector `matrix[rows[i]]`. Several words may share a row.

    `skipped` counts the lines of a text file that had too few values.
    """

    words: list[str]
    rows: Indices
    matrix: Floats
    skipped: int = 0


def load_vectors(source: str) -> WordVectors:
    """Read a spaCy pipeline (by name or folder), a file of vectors or a gensim-data model.

    A file is in word2vec's binary format if its name ends in `.bin`, and is text otherwise.
    """
    import spacy

    path = Path(source)
    suffix = uncompressed_name(path).suffix.lower()
    if path.is_file() and suffix in (".kv", ".model", ".wordvectors", ".pkl"):
        raise SentstatError(
            f"{path} is a pickle, which is not loaded; write it with gensim's save_word2vec_format"
        )
    if path.is_file():
        return _read_file(path, suffix == ".bin")
    if path.is_dir() or spacy.util.is_package(source):
        return _from_spacy(source)
    if source.startswith(_TAGGED):
        raise SentstatError(
            f"the keys of {source} carry tags, and so match no word; use other vectors"
        )
    if source.startswith(("glove-", "word2vec-", "fasttext-")) and not path.suffix:
        return _read_file(_download(source), source.startswith("word2vec-"))
    hint = f"run: python -m spacy download {source}" if "_core_" in source else "check the path"
    raise SentstatError(f"there are no word vectors at {source}; {hint}")


def _from_spacy(source: str) -> WordVectors:
    import spacy

    try:
        folder = Path(source) if Path(source).is_dir() else spacy.util.get_package_path(source)
        components = spacy.util.load_meta(folder / "meta.json").get("components", [])
        vocabulary = spacy.load(source, exclude=components).vocab
    except (OSError, ValueError) as error:
        raise SentstatError(f"{source} is not a spaCy pipeline") from error
    rows = vocabulary.vectors.key2row
    if not rows:
        raise SentstatError(f"the spaCy pipeline {source} has no table of word vectors")
    words = [vocabulary.strings[key] for key in rows]
    return WordVectors(words, np.array(list(rows.values())), np.asarray(vocabulary.vectors.data))


def _download(name: str) -> Path:
    from gensim import downloader

    try:
        return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a bad checksum.
        raise SentstatError(f"could not get {name} ({error}); pass a local file instead") from error


def _read_file(path: Path, binary: bool) -> WordVectors:
    from gensim.models import KeyedVectors

    with tempfile.TemporaryDirectory() as scratch:
        try:
            source = _unzipped(path, Path(scratch)) if zipfile.is_zipfile(path) else path
            binary = binary or source.suffix.lower() == ".bin"
            skipped = 0 if binary else _plain_text(source, source := Path(scratch, "vectors.txt"))
            found = KeyedVectors.load_word2vec_format(
                str(source), binary=binary, unicode_errors="replace"
            )
            rows = found.key_to_index
            return WordVectors(list(rows), np.array(list(rows.values())), found.vectors, skipped)
        except (ValueError, EOFError, IndexError, zipfile.BadZipFile) as error:
            if isinstance(error, SentstatError):
                raise
            raise SentstatError(
                f"{path} is damaged or is not in GloVe, word2vec or fastText .vec format{_BINARY}"
            ) from error


def _unzipped(path: Path, scratch: Path) -> Path:
    """The largest member: Stanford's archives hold the same words at several sizes."""
    with zipfile.ZipFile(path) as archive:
        return Path(archive.extract(max(archive.infolist(), key=lambda i: i.file_size), scratch))


def _plain_text(path: Path, copy: Path) -> int:
    """Rewrite text vectors as gensim wants them: with a header, and no spaces inside a token.

    Returns the number of short lines that were left out. Raises `SentstatError` if the file was cut short.
    """
    from gensim.utils import open as open_compressed

    with open_compressed(str(path), "rb") as lines, copy.open("wb") as file:
        file.write(b" " * 40 + b"\n")
        count = size = seen = skipped = stated = 0
        is_short = False
        for line in filter(bytes.strip, lines):
            fields = line.removeprefix(b"\xef\xbb\xbf").split()
            if not seen and not stated and len(fields) == 2 and all(map(bytes.isdigit, fields)):
                stated, size = map(int, fields)
                continue
            size, seen = size or max(2, len(fields) - 1), seen + 1
            is_short = len(fields) < size + (not line[:1].isspace())  # A token may be a space.
            skipped += is_short
            if len(fields) == size + 1:
                file.write(b" ".join(fields) + b"\n")
                count += 1
        if not count or 100 * skipped > max(seen, 100):
            raise SentstatError(f"{path} is not a file of word vectors of one size{_BINARY}")
        if is_short or seen < stated:
            raise SentstatError(f"{path} is cut short, after {seen - is_short:,} vectors{_BINARY}")
        file.seek(0)
        file.write(f"{count} {size}".encode())
    return skipped
