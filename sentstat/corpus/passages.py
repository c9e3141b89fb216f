"""A corpus that may hold documents, as the texts that are searched and learned from.

A table or a plain list of lines that is named directly gives its rows. Any other file, and every file
under a folder, gives its passages, or its rows if it is a table with an obvious text column.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sentstat.corpus.folders import walk
from sentstat.corpus.reader import Corpus, as_source, batches, open_corpus
from sentstat.corpus.source import Kind, missing_file, uncompressed_name
from sentstat.corpus.table import NoRowsError
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar
from sentstat.storage.atomic import STANDARD, is_stream

_LISTS = ("", ".txt", ".text", ".log")


@dataclass(frozen=True)
class Passages:
    """Some texts as they are searched: each one's headings, then the passage, which starts at its `starts`.

    Rows have no headings and no lines, so both lists may be empty.
    """

    texts: list[str]
    starts: Sequence[int] = ()
    lines: Sequence[int] = ()

    def __getitem__(self, at: int) -> tuple[str, int, int]:
        return self.texts[at], *((self.starts[at], self.lines[at]) if self.lines else (0, 0))


@dataclass
class File:
    """`stamp` changes whenever the file does; it is empty for one that may not be opened.

    Once it is read, `size` is its number of texts, `problem` says why it was skipped, and `rows` which
    column of a table was read.
    """

    name: str
    stamp: list[int]
    by_row: bool = False
    size: int = 0
    problem: str = ""
    rows: str = ""

    @property
    def is_public(self) -> bool:
        """Whether anyone may read it."""
        return bool(self.stamp and self.stamp[-1] & stat.S_IROTH)

    def is_unchanged(self, earlier: "File") -> bool:
        """Whether it is unchanged since `earlier`, and is to be read in the same way."""
        return (self.stamp, self.by_row) == (earlier.stamp, earlier.by_row)

    @property
    def needs_extra(self) -> bool:
        """Whether it was skipped for want of a library, which may have been installed since."""
        return "pip install" in self.problem


class Documents:
    """The files of a corpus. Iterating reads them all, once; texts in memory have no `files`.

    Raises `SentstatError` for a name that does not exist, unless `missing_ok`.
    """

    def __init__(self, corpus: Corpus, label: str | None = None, missing_ok: bool = False) -> None:
        self._corpus, self._label, self.source = corpus, label, as_source(corpus)
        self.files: list[File] = []
        seen: set[tuple[int, ...]] = set()
        for name in self.source.names() if self.source else []:
            if name != STANDARD and not os.path.exists(name):  # noqa: PTH110  It may be too long.
                if missing_ok:
                    continue
                raise missing_file(name)
            if name != STANDARD and name.is_dir():
                found = [
                    File(path, _stamp(path) if plain else []) for path, plain in walk(str(name))
                ]
            else:
                found = [File(str(name), _stamp(str(name)), self._is_by_row(name))]
            # A file that is named and is also under a named folder is read once.
            self.files += [
                file for file in found if not file.stamp or tuple(file.stamp) not in seen
            ]
            seen.update(tuple(file.stamp) for file in found if file.stamp and file.stamp[0])

    @property
    def paths(self) -> list[Path]:
        """The files and their folders, which an output may neither replace nor be more readable than."""
        return inputs([file for file in self.files if file.stamp or file.by_row])

    @property
    def description(self) -> str:
        """What was read, and what was skipped."""
        return describe(self.files)

    def __iter__(self) -> Iterator[Passages]:
        if self.source is None:
            yield from map(Passages, batches(self._corpus))
            return
        for file in self.each():
            yield from self.read(file)
        self.check()

    def each(self) -> Iterator[File]:
        """The files, with a progress bar."""
        with progress_bar(self._label if len(self.files) > 1 else None, len(self.files)) as advance:
            for file in self.files:
                yield file
                advance(1)

    def read(self, file: File) -> Iterator[Passages]:
        """One of `files`. Only one that was named as rows can raise; the others note their `problem`."""
        try:
            for passages in self._rows(file) if file.by_row else self._passages(file):
                file.size += len(passages.texts)
                yield passages
        except (SentstatError, OSError) as error:
            if file.by_row and not isinstance(error, NoRowsError):
                raise
            reason = f"{file.name}: {error.strerror}" if isinstance(error, OSError) else str(error)
            file.problem = reason

    def check(self) -> None:
        """Raise `SentstatError` if the files, which have been read, gave no text at all."""
        if self.source and not any(file.size for file in self.files):
            names = ", ".join(map(str, self.source.names()[:3]))
            problems = (file.problem for file in self.files if file.problem)
            raise SentstatError(next(problems, f"there is no text in {names}"))

    @cached_property
    def _has_tables(self) -> bool:
        return any(Kind.named_by(Path(file.name)) is not Kind.TEXT for file in self.files)

    def _is_by_row(self, path: Path) -> bool:
        assert self.source
        is_list = uncompressed_name(path).suffix.lower() in _LISTS
        return (
            is_list
            or bool(self.source.format)
            or Kind.named_by(path) != Kind.TEXT
            or is_stream(path)
        )

    def _rows(self, file: File) -> Iterator[Passages]:
        assert self.source
        source = replace(self.source, path=file.name)
        # Beside tables, --column applies to those, and a text file is still read by line.
        if self._has_tables and Kind.named_by(Path(file.name)) is Kind.TEXT:
            source = replace(source, format=source.format or Kind.TEXT)
        with open_corpus(source, label=self._label if len(self.files) == 1 else None) as reader:
            file.rows = reader.description
            yield from (Passages(batch.texts()) for batch in reader)

    def _passages(self, file: File) -> Iterator[Passages]:
        from sentstat.corpus.documents import read_document

        assert self.source
        if not file.stamp:
            raise SentstatError(f"{file.name} is a link, or cannot be opened as a file")
        path = Path(file.name)
        if Kind.named_by(path) is not Kind.TEXT:
            rows, first = self._rows(file), None
            with suppress(SentstatError):
                first = next(rows)
            if first:
                yield first
                yield from rows
                return
        found, file.rows = read_document(path, self.source), ""
        titles = ["\n".join([*passage.headings, ""]) for passage in found]
        texts = [title + passage.text for title, passage in zip(titles, found, strict=True)]
        yield Passages(texts, list(map(len, titles)), [passage.line for passage in found])


def text_batches(corpus: Corpus | Documents, label: str) -> Iterator[list[str]]:
    """The texts of a corpus, with those of small files gathered together."""
    waiting: list[str] = []
    for passages in corpus if isinstance(corpus, Documents) else Documents(corpus, label):
        waiting += passages.texts
        if len(waiting) >= 256:
            yield waiting
            waiting = []
    yield waiting


def inputs(files: Sequence[File], public: bool = True) -> list[Path]:
    """The paths of the documents' folders and of the files; the `public` ones too, or not."""
    folders = {os.path.dirname(file.name) for file in files if not file.by_row}  # noqa: PTH120
    return [
        *(Path(file.name) for file in files if public or not file.is_public),
        *map(Path, sorted(folders)),
    ]


def describe(files: Sequence[File]) -> str:
    """The files that were read, the first table's column, and what was skipped."""
    if len(files) <= 1 and all(file.by_row for file in files):
        return files[0].rows if files else "the texts"
    tables = [file.rows for file in files if file.size and file.rows.startswith("column")]
    column = f", with {tables[0]}" + ", and more tables" * (len(tables) > 1) if tables else ""
    problems = [file.problem for file in files if file.problem]
    count = len(files) - len(problems)
    skipped = (
        f"; skipped {len(problems):,} ({problems[0]}{'; ...' * (len(problems) > 1)})"
        if problems
        else ""
    )
    return f"{count:,} file{'s' * (count != 1)}{column}{skipped}"


def _stamp(name: str) -> list[int]:
    if name == str(STANDARD):
        return []
    try:
        found = os.stat(name)  # noqa: PTH116  Making a Path takes longer than the call does.
    except OSError:
        return []
    return [found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_mode]
