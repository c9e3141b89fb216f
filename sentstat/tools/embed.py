"""A file to embeddings, a row for each of its rows, in constant memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sentstat.arrays import Array, Floats
from sentstat.corpus.reader import File, as_source, default_output, open_table
from sentstat.corpus.source import Kind
from sentstat.corpus.table import Batch, Table
from sentstat.errors import SentstatError
from sentstat.storage.atomic import check_output, check_suffix
from sentstat.storage.npy import appending_npy
from sentstat.storage.posteriors import appending_posteriors
from sentstat.text.encoder import Encoder

DTYPES = ("float32", "float16", "int8")


@dataclass(frozen=True)
class Embedded:
    """What was written where. `wordless` counts the rows with no words, whose vectors are zeros.

    `column` is the one that was read, if the input is a table.
    """

    output: Path
    rows: int
    wordless: int
    column: str | None


def embed_file(
    encoder: Encoder,
    source: File,
    output: Path | str | None = None,
    *,
    posteriors: Path | str | None = None,
    encoding: str | None = None,
    dtype: str = "float32",
) -> Embedded:
    """Write `encoder.encode` of each row and, if asked, the `posteriors`.

    `output` is `.npy`, or else `.parquet` or `.jsonl` with the input's columns and `embedding`. By
    default it is the source's stem + `.embeddings.npy`, beside it. int8 holds 127 times each value.
    """
    source = replace(as_source(source), encoding=encoding) if encoding else as_source(source)
    if dtype not in DTYPES:
        raise SentstatError(f"there is no dtype {dtype!r}; use {', '.join(DTYPES)}")
    path = Path(source.path)
    output = default_output(path, ".embeddings.npy") if output is None else Path(output)
    check_suffix(output, ".npy", ".parquet", ".jsonl", ".jsonl.gz")
    check_output(output, [path])
    if posteriors is not None:
        check_suffix(Path(posteriors), ".safetensors")
        check_output(Path(posteriors), [path])
    rows = wordless = 0
    with ExitStack() as stack:
        typed = Kind.named_by(output) is Kind.PARQUET
        table = stack.enter_context(open_table(source, label="Embedding", typed=typed))
        append = stack.enter_context(_appending(output, table, encoder, dtype))
        keep = posteriors and stack.enter_context(appending_posteriors(Path(posteriors), encoder))
        # One batch is written while the next is encoded.
        writer, writing = stack.enter_context(ThreadPoolExecutor(1)), None
        for batch in table:
            texts = table.texts(batch)
            vectors = encoder.encode(texts)
            if writing:
                writing.result()
            writing = writer.submit(append, batch, vectors)
            if keep:
                keep(texts, encoder.statistics(texts))
            rows += len(batch)
            wordless += int((~vectors[vectors[:, 0] == 0].any(1)).sum())
        if writing:
            writing.result()
    return Embedded(output, rows, wordless, None if table.kind is Kind.TEXT else table.column)


@contextmanager
def _appending(
    path: Path, table: Table, encoder: Encoder, dtype: str
) -> Iterator[Callable[[Batch, Floats], object]]:
    def stored(vectors: Floats) -> Array:
        return (np.rint(127 * vectors) if dtype == "int8" else vectors).astype(dtype, copy=False)

    if Kind.named_by(path) is Kind.TEXT:
        with appending_npy(path, encoder.dimensions, dtype) as append:
            yield lambda batch, vectors: append(stored(vectors))
    else:
        from sentstat.corpus.writer import appending_rows

        with appending_rows(path, table, encoder.fingerprint) as append_rows:
            yield lambda batch, vectors: append_rows(batch, {"embedding": stored(vectors)})
