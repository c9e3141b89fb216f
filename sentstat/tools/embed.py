"""A text file to embeddings, a row for each line, in constant memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sentstat.errors import SentstatError
from sentstat.files.atomic import check_output
from sentstat.files.lines import STANDARD_INPUT, display_name, read_lines, uncompressed_name
from sentstat.files.npy import appending_npy
from sentstat.files.posteriors import appending_posteriors
from sentstat.text.encoder import Encoder

_BATCH = 8192
_TABLES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx"}


@dataclass(frozen=True)
class Embedded:
    """What was written where. `wordless` counts the lines with no words, whose rows are zeros."""

    output: Path
    rows: int
    wordless: int


def embed_file(
    encoder: Encoder,
    source: Path | str,
    output: Path | str | None = None,
    *,
    posteriors: Path | str | None = None,
    encoding: str = "utf-8",
) -> Embedded:
    """Write `encoder.encode` of each line to a `.npy` file and, if asked, the `posteriors`.

    `source` is `-` for standard input. The default output is its stem + `.embeddings.npy`, beside it.
    """
    source = Path(source)
    if uncompressed_name(source).suffix.lower() in _TABLES:
        raise SentstatError(
            f"{source} is a table; save its text column as plain text, a text a line"
        )
    if source != STANDARD_INPUT and (source.is_dir() or not source.exists()):
        raise SentstatError(f"there is no file {source}")
    output = _output_for(source, output)
    check_output(output, [source])
    rows = wordless = 0
    with ExitStack() as stack:
        if posteriors is not None:
            _check_suffix(Path(posteriors), ".safetensors")
            check_output(Path(posteriors), [source])
        append = stack.enter_context(appending_npy(output, encoder.dimensions))
        keep = posteriors and stack.enter_context(appending_posteriors(Path(posteriors), encoder))
        # One batch is written while the next is encoded.
        writer, writing = stack.enter_context(ThreadPoolExecutor(1)), None
        for batch in _batches(source, encoding):
            vectors = encoder.encode(batch)
            if writing:
                writing.result()
            writing = writer.submit(append, vectors)
            if keep:
                keep(encoder.statistics(batch))
            rows += len(batch)
            wordless += int((~vectors[vectors[:, 0] == 0].any(1)).sum())
        if writing is None:
            raise SentstatError(f"{display_name(source)} is empty")
        writing.result()
    return Embedded(output, rows, wordless)


def _output_for(source: Path, output: Path | str | None) -> Path:
    if output is not None:
        return _check_suffix(Path(output), ".npy")
    if source == STANDARD_INPUT or not source.is_file():
        raise SentstatError(f"name an output for {display_name(source)}, as in -o vectors.npy")
    return uncompressed_name(source).with_suffix(".embeddings.npy")


def _check_suffix(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix:
        raise SentstatError(f"cannot write {path}: its name must end in {suffix}")
    return path


def _batches(source: Path, encoding: str) -> Iterator[list[str]]:
    for lines in read_lines(source, encoding, label="Embedding"):
        for start in range(0, len(lines), _BATCH):
            yield lines[start : start + _BATCH]
