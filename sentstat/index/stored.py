"""What an index consists of, and its file."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from pathlib import Path

from sentstat.corpus.passages import Documents, File, inputs
from sentstat.corpus.source import Source
from sentstat.errors import SentstatError
from sentstat.index.segments import Segment
from sentstat.index.terms import Analyzer
from sentstat.storage.atomic import is_stream
from sentstat.storage.tensors import Format
from sentstat.text.encoder import Encoder
from sentstat.text.model import SentenceModel

INDEX = Format("search index", version=1, mapped="segment/")
# In bytes. Segments up to this size in all are verified on loading, and stay in memory.
_SMALL = 64 << 20


@dataclass(frozen=True, eq=False)
class Contents:
    """The parts of an index.

    - `source`: the paths that were indexed, if they can be read again.
    - `folder`: what those and the names of the `files` are relative to.
    - `verify`: raises `SentstatError` if the segments are damaged.
    - `release`: frees the memory that has been read from them.
    """

    encoder: Encoder
    analyzer: Analyzer
    segments: list[Segment]
    source: Source | None
    files: list[File]
    folder: str
    verify: Callable[[], None] = field(default=lambda: None)
    release: Callable[[], None] = field(default=lambda: None)

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        analyzer: Analyzer,
        segments: list[Segment],
        documents: Documents,
    ) -> "Contents":
        """The contents for documents that have just been read."""
        source = documents.source
        if source and any(map(is_stream, source.names())):
            source = None
        folder = str(Path.cwd())
        return cls(encoder, analyzer, segments, source, documents.files, folder)

    def files_from_here(self) -> list[File]:
        """The files, with names that lead to them from the working folder."""
        if self.folder == str(Path.cwd()) or not self.source:
            return self.files
        return [replace(file, name=self._from_here(file.name)) for file in self.files]

    def source_from_here(self) -> Source | None:
        if self.source is None or self.folder == str(Path.cwd()):
            return self.source
        return replace(self.source, path=[self._from_here(name) for name in self.source.names()])

    def _from_here(self, name: str | Path) -> str:
        return str(Path(self.folder, name))


def save_contents(path: Path, contents: Contents) -> None:
    contents.verify()
    model, description = contents.encoder.model.stored()
    arrays = {f"model/{name}": array for name, array in model.items()} | {
        "stems": contents.analyzer.stems
    }
    for number, segment in enumerate(contents.segments):
        arrays |= {f"segment/{number}/{name}": array for name, array in vars(segment).items()}
    source = contents.source and replace(
        contents.source, path=list(map(str, contents.source.names()))
    )
    described = {
        "model": description,
        "checksums": list(map(_checksum, contents.segments)),
        "source": source and asdict(source),
        "files": [list(vars(file).values()) for file in contents.files],
        "folder": contents.folder,
    }
    read = [file for file in contents.files_from_here() if file.size]
    # Looking at each of many files again would be much of an update's time.
    INDEX.save(path, arrays, described, inputs(read, public=len(read) < 100))


def load_contents(path: Path) -> Contents:
    arrays, description, release = INDEX.map(path)
    damaged = SentstatError(f"{path} is damaged; delete it and index the files again")
    try:
        own = {
            name.removeprefix("model/"): array
            for name, array in arrays.items()
            if name.startswith("model/")
        }
        model = SentenceModel.from_stored(own, description["model"], path)
        checksums = description["checksums"]
        encoder, analyzer = Encoder(model), Analyzer(model, arrays["stems"])
        segments = [
            Segment(*(arrays[f"segment/{number}/{each.name}"] for each in fields(Segment)))
            for number in range(len(checksums))
        ]
        source = description["source"] and Source(**description["source"])
        files = [File(*each) for each in description["files"]]
        folder = description["folder"]
    except (KeyError, TypeError) as error:
        raise damaged from error
    stems, width = analyzer.stems, -(-encoder.dimensions // 64) * 32
    fits = stems.shape == model.vocabulary.keys.shape and stems.dtype == model.vocabulary.keys.dtype
    if not (fits and all(segment.is_consistent(width) for segment in segments)):
        raise damaged

    @cache
    def verify() -> None:
        if list(map(_checksum, segments)) != checksums:
            raise damaged

    if sum(array.nbytes for segment in segments for array in vars(segment).values()) <= _SMALL:
        verify()
        return Contents(encoder, analyzer, segments, source, files, folder)
    return Contents(encoder, analyzer, segments, source, files, folder, verify, release)


def _checksum(segment: Segment) -> int:
    checksum = 0
    for array in vars(segment).values():
        checksum = zlib.crc32(array, checksum)
    return checksum
