"""A corpus split into sentences by spaCy, cached on disk and read from there in any order."""

import json
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sentstat.arrays import Indices
from sentstat.corpus.source import Source, visible_files
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar
from sentstat.storage.atomic import atomic_write, is_stream
from sentstat.storage.downloads import cache_folder
from sentstat.text.vocabulary import Vocabulary
from sentstat.training.documents import description, every_field, is_hub_name, paragraphs

FEWEST_WORDS, MOST_WORDS = 4, 200
"""Distinct words in a training sentence. Shorter ones are mostly headings, longer ones lists."""

_CHUNK = 2048
_PIPELINE_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class CorpusSpec:
    """Which sentences to train on.

    - `sources`: files, folders, or data sets on the Hugging Face Hub as `OWNER/NAME[:CONFIG]`.
    - `language`: its ISO 639-1 code.
    - `column`, `encoding`, `format`, `header`, `sheet`: as in `sentstat.Source`.
    - `limit`: the most sentences to take.
    - `exclude`: files or folders, such as evaluation data. A sentence with the same words as any line or
      cell in them is left out.
    """

    sources: Sequence[str]
    language: str = "en"
    column: str | None = None
    encoding: str = "utf-8"
    limit: int | None = None
    exclude: Sequence[str] = ()
    format: str | None = None
    header: bool | None = None
    sheet: str | None = None

    def readings(self) -> list[Source]:
        """Returns each source with the options for reading it."""
        options = (self.column, self.encoding, self.format, self.header, self.sheet)
        return [Source(source, *options) for source in self.sources]

    def description(self) -> str:
        """Returns what is read, in words."""
        return ", ".join(map(description, self.readings()[:3])) + ", ..." * (len(self.sources) > 3)

    def files(self) -> list[Path]:
        """Returns every local file that is read."""
        return Source([source for source in self.sources if not is_hub_name(source)]).paths()

    def excluded_files(self) -> list[Path]:
        paths = [Path(path) for path in self.exclude]
        return [
            file for path in paths for file in (visible_files(path) if path.is_dir() else [path])
        ]


@dataclass(frozen=True)
class Sentences:
    """A folder with `sentences.txt`, a line each, and `starts.bin`, where each line starts and the
    last one ends. Neither is held in memory."""

    folder: Path

    def __len__(self) -> int:
        return (self.folder / "starts.bin").stat().st_size // 8 - 1

    def shuffled(self, start: int, count: int, seed: int) -> list[str]:
        """Part of an endless seeded order, in which each pass meets every sentence once."""
        size = len(self)
        stride = int(np.random.default_rng(seed).uniform(0.25, 0.75) * size) | 1
        while math.gcd(stride, size) != 1:
            stride += 2
        return self.read((seed + place * stride) % size for place in range(start, start + count))

    def read(self, indices: Iterable[int]) -> list[str]:
        starts, text = self._mapped
        chosen = np.fromiter(indices, np.int64)
        spans = zip(starts[chosen].tolist(), starts[chosen + 1].tolist(), strict=True)
        return [str(text[start : end - 1], "utf-8") for start, end in spans]

    @cached_property
    def _mapped(self) -> tuple[Indices, memoryview]:
        starts = np.memmap(self.folder / "starts.bin", "<i8", "r")
        return starts, np.memmap(self.folder / "sentences.txt", np.uint8, "r").data

    def chunks(self) -> Iterator[list[str]]:
        """All the sentences, in order."""
        with (self.folder / "sentences.txt").open(encoding="utf-8", newline="\n") as text:
            while lines := list(islice(text, _CHUNK)):
                yield [line[:-1] for line in lines]


def prepare_corpus(spec: CorpusSpec) -> Sentences:
    """Split the sources into sentences, unless the cache has them from the same files and settings."""
    files = [*spec.files(), *spec.excluded_files()]
    stamps = list(map(_stamp, files))
    hub = [source for source in spec.sources if is_hub_name(source)]
    # Checkpoints name their corpus by this key, so options that are not set stay out of it.
    settings = asdict(spec) | {"sources": hub, "exclude": None, "column": spec.column or "text"}
    unset = [name for name in ("format", "header", "sheet") if settings[name] is None]
    key = json.dumps([{name: settings[name] for name in settings if name not in unset}, stamps])
    corpus = Sentences(cache_folder() / "sentences" / sha256(key.encode()).hexdigest()[:16])
    if (corpus.folder / "starts.bin").exists():
        return corpus
    corpus.folder.mkdir(0o700, parents=True, exist_ok=True)
    with (
        atomic_write(corpus.folder / "starts.bin") as starts,
        atomic_write(corpus.folder / "sentences.txt") as text,
        progress_bar("Splitting sentences", spec.limit) as advance,
    ):
        starts.write(bytes(8))
        for sentence in islice(_usable(_sentences(spec), spec), spec.limit):
            text.write(sentence.encode(errors="replace") + b"\n")
            starts.write(text.tell().to_bytes(8, "little"))
            advance(1)
        if starts.tell() < 3 * 8:
            raise SentstatError(
                f"the corpus needs at least two sentences of {FEWEST_WORDS} to {MOST_WORDS} words"
            )
    return corpus


def _stamp(file: Path) -> tuple[str, int, int]:
    """Values that change when the file does. Those of a stream differ at every call."""
    if is_stream(file):
        return str(file), 0, time.time_ns()
    return str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns


def _sentences(spec: CorpusSpec) -> Iterator[str]:
    budget = 0
    for source in spec.readings():
        for paragraph in paragraphs(source):
            if budget <= 0:  # spaCy remembers every word it meets, so start afresh now and then.
                splitter, budget = _splitter(spec.language), _PIPELINE_CHARACTERS
            budget -= len(paragraph)
            yield from (sentence.text.strip() for sentence in splitter(paragraph).sents)


def _splitter(language: str) -> Any:
    import spacy

    try:
        splitter = spacy.blank(language)
    except ImportError:  # spaCy lacks the language, or its word segmenter, which is not needed.
        splitter = spacy.blank("xx")
    splitter.add_pipe("sentencizer")
    splitter.max_length = math.inf  # type: ignore[assignment]
    return splitter


def _usable(sentences: Iterator[str], spec: CorpusSpec) -> Iterator[str]:
    tokenize = Vocabulary.empty("once").tokenize
    banned: set[int] = set()
    for file in spec.excluded_files():
        fields = list(every_field(file, spec.encoding))
        banned.update(tokenize(fields).set_keys().tolist())
    while chunk := list(islice(sentences, _CHUNK)):
        tokens = tokenize(chunk)
        counts: Indices = np.diff(tokens.offsets)
        for sentence, count, key in zip(chunk, counts, tokens.set_keys().tolist(), strict=True):
            if FEWEST_WORDS <= count <= MOST_WORDS and key not in banned:
                yield sentence
