"""An index: built once, kept in one file, searched many times and brought up to date."""

import os
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from sentstat.corpus.passages import Documents, File, Passages, describe
from sentstat.corpus.reader import Corpus
from sentstat.corpus.source import Name
from sentstat.index.hits import Hit, search_segments
from sentstat.index.ranking import Ranker
from sentstat.index.segments import Segment, build_segments
from sentstat.index.stored import Contents, load_contents, save_contents
from sentstat.index.terms import Analyzer
from sentstat.text.encoder import Encoder


class StaleIndexWarning(Warning):
    """The files that an index was made from have changed since."""


@dataclass(frozen=True)
class Changes:
    """The names of the files that were `added`, `changed` or `removed`. It is false if there are none."""

    added: list[str]
    changed: list[str]
    removed: list[str]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def __str__(self) -> str:
        return f"{len(self.added):,} new, {len(self.changed):,} changed, {len(self.removed):,} gone"


class Index:
    """The passages and rows of a corpus, ready to be searched. Its length is their number.

    `build` and `load` make one from its `contents` and the `path` that they were read from.
    """

    def __init__(self, contents: Contents, path: Path | None = None) -> None:
        self._contents, self._unchecked_path = contents, path

    @classmethod
    def build(cls, corpus: Corpus, encoder: Encoder | None = None) -> "Index":
        """Returns an index of a `corpus` of texts or documents, by an `encoder` or the bundled one.

        Raises `SentstatError` if a named table cannot be read or the files hold no text. Other files that
        cannot be read are `skipped`.
        """
        encoder = encoder or Encoder.load()
        analyzer, documents = Analyzer(encoder.model), Documents(corpus, "Indexing")
        segments = list(build_segments(encoder, analyzer, documents))
        return cls(Contents.of(encoder, analyzer, segments, documents))

    @classmethod
    def load(cls, path: Name) -> "Index":
        """Returns the index that `save` wrote at `path`, without reading it whole.

        Raises `SentstatError` for any other file.
        """
        return cls(load_contents(Path(path)), Path(path))

    def save(self, path: Name) -> None:
        """Write the index to `path`, whole or not at all. Raises `SentstatError` if it cannot.

        The file holds the texts and the model, and is no more readable than the files that were indexed.
        """
        save_contents(Path(path), self._contents)

    def search(self, queries: Corpus, k: int = 10, *, by: str = "hybrid") -> list[list[Hit]]:
        """Returns the `k` best hits for each of the `queries`. `by` is as in `sentstat.search`.

        The first search of a loaded index warns with `StaleIndexWarning` if its files have changed.
        Raises `SentstatError` if `k` is under 1 or there is no such ranking.
        """
        path, self._unchecked_path = self._unchecked_path, None
        if path and (changes := self.changes()):
            message = f"{path} is stale (files: {changes}); update it with `sentstat index`"
            warnings.warn(message, StaleIndexWarning, stacklevel=2)
        return search_segments(self._ranker, self._files, queries, k, by)

    def changes(self, corpus: Corpus | None = None) -> Changes:
        """Returns what `update(corpus)` would. It reads only the names, sizes and times of the files."""
        return self._compare(self._documents(corpus).files)

    def update(self, corpus: Corpus | None = None) -> Changes:
        """Read the files that are new or changed, and forget those that are gone. Returns which they were.

        `corpus` names other paths to index from now on. The index changes in memory, until it is saved.
        Raises what `build` does, and `SentstatError` if a loaded index is damaged.
        """
        old, documents = self._contents, self._documents(corpus)
        changes, self._unchecked_path = self._compare(documents.files), None
        if documents.source is None and corpus is None:
            return changes
        old.verify()
        with closing(build_segments(old.encoder, old.analyzer, self._parts(documents))) as segments:
            self._contents = Contents.of(old.encoder, old.analyzer, list(segments), documents)
        for name in ("_ranker", "_files"):
            vars(self).pop(name, None)
        return changes

    @property
    def encoder(self) -> Encoder:
        """The encoder that the index was built with."""
        return self._contents.encoder

    @property
    def analyzer(self) -> Analyzer:
        """What splits texts into the index's terms."""
        return self._contents.analyzer

    @property
    def skipped(self) -> dict[str, str]:
        """Why each file that could not be read was skipped, by its name."""
        return {file.name: file.problem for file in self._files if file.problem}

    @property
    def description(self) -> str:
        """What was indexed, such as `12 files` or `column 'text' of tickets.csv`."""
        return describe(self._files)

    def __len__(self) -> int:
        return sum(map(len, self._contents.segments))

    @cached_property
    def _ranker(self) -> Ranker:
        contents = self._contents
        return Ranker(contents.encoder, contents.analyzer, contents.segments, contents.release)

    @cached_property
    def _files(self) -> list[File]:
        return self._contents.files_from_here()

    def _documents(self, corpus: Corpus | None) -> Documents:
        if corpus is not None:
            return Documents(corpus, "Indexing")
        return Documents(self._contents.source_from_here() or [], "Indexing", missing_ok=True)

    def _compare(self, files: list[File]) -> Changes:
        if self._contents.source is None and not files:
            return Changes([], [], [])
        before, after = _by_place(self._files), _by_place(files)
        return Changes(
            [file.name for path, file in after.items() if path not in before],
            [
                file.name
                for path, file in after.items()
                if path in before and not file.is_unchanged(before[path])
            ],
            [file.name for path, file in before.items() if path not in after],
        )

    def _parts(self, documents: Documents) -> Iterator[Passages | Segment]:
        """The new index's rows in order: those of a file that is unchanged come from the old one."""
        if documents.source is None:
            yield from documents
            return
        sizes = accumulate((file.size for file in self._files), initial=0)
        before = _by_place(self._files)
        starts = dict(zip(map(id, self._files), sizes, strict=False))
        old = self._contents.source
        if old is None or replace(old, path="") != replace(documents.source, path=""):
            before = {}  # The options for reading have changed.
        kept, here = range(0), str(Path.cwd())
        for file in documents.each():
            earlier = before.get(os.path.join(here, file.name))  # noqa: PTH118
            start = starts.get(id(earlier), 0)
            is_kept = (
                earlier and file.stamp and file.is_unchanged(earlier) and not earlier.needs_extra
            )
            if not is_kept or start != kept.stop:
                yield from self._rows(kept)
                kept = range(start, start)
            if earlier and is_kept:
                file.size, file.problem, file.rows = earlier.size, earlier.problem, earlier.rows
                kept = range(kept.start, start + earlier.size)
            else:
                yield from documents.read(file)
        yield from self._rows(kept)

    def _rows(self, wanted: range) -> Iterator[Passages | Segment]:
        first = 0
        for segment in self._contents.segments if wanted else ():
            start, stop = max(0, wanted.start - first), min(len(segment), wanted.stop - first)
            if stop - start == len(segment) and segment.is_large:
                yield segment
            elif start < stop:
                yield segment.passages(slice(start, stop))
            first += len(segment)


def _by_place(files: list[File]) -> dict[str, File]:
    here = str(Path.cwd())
    return {os.path.join(here, file.name): file for file in files}  # noqa: PTH118  It is quicker.
