"""A file to embeddings, a row for each of its rows, in constant memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentstat.arrays import Array, Floats
from sentstat.corpus.reader import Corpus, Reader, default_output, open_corpus
from sentstat.corpus.source import COMPRESSORS, Kind
from sentstat.corpus.table import Batch
from sentstat.errors import SentstatError
from sentstat.storage.atomic import check_suffix
from sentstat.storage.npy import appending_npy
from sentstat.storage.posteriors import appending_posteriors
from sentstat.text.encoder import Encoder

DTYPES = ("float32", "float16", "int8")


@dataclass(frozen=True)
class Embedded:
    """The number of `rows` in `output`, of which `wordless` have no words and are zeros.

    `column` is the one that was read, if the input is a table.
    """

    output: Path
    rows: int
    wordless: int
    column: str | None


def embed_file(
    encoder: Encoder,
    source: Corpus,
    output: Path | str | None = None,
    *,
    posteriors: Path | str | None = None,
    dtype: str = "float32",
) -> Embedded:
    """Write the `encoder`'s embedding of each row of a `source`. Returns what was written.

    `output` is `.npy`, or else `.parquet` or `.jsonl` with the input's columns and `embedding`. By
    default it is the source's stem + `.embeddings.npy`, beside it. `dtype` is float32, float16, or int8,
    which holds 127 times each value. `posteriors` names a further file, for `load_posteriors`. Raises
    `SentstatError` if the source cannot be read or an output cannot be written.
    """
    if dtype not in DTYPES:
        raise SentstatError(f"there is no dtype {dtype!r}; use {', '.join(DTYPES)}")
    output = default_output(source, ".embeddings.npy") if output is None else Path(output)
    check_suffix(output, ".npy", ".parquet", *(f".jsonl{each}" for each in ["", *COMPRESSORS]))
    if posteriors is not None:
        check_suffix(Path(posteriors), ".safetensors")
    rows = wordless = 0
    with ExitStack() as stack:
        typed = Kind.named_by(output) is Kind.PARQUET
        reader = stack.enter_context(open_corpus(source, label="Embedding", copying=typed))
        append = stack.enter_context(_appending(output, reader, encoder, dtype))
        keep = posteriors and stack.enter_context(
            appending_posteriors(Path(posteriors), encoder, reader.paths)
        )
        # One batch is written while the next is encoded.
        writer, writing = stack.enter_context(ThreadPoolExecutor(1)), None
        for batch in reader:
            texts = batch.texts()
            vectors = encoder.encode(texts)
            if writing:
                writing.result()
            writing = writer.submit(append, batch, vectors)
            if keep:
                keep(encoder.statistics(texts))
            rows += len(batch)
            wordless += int((~vectors[vectors[:, 0] == 0].any(1)).sum())
        if writing:
            writing.result()
    return Embedded(output, rows, wordless, reader.column)


@contextmanager
def _appending(
    path: Path, reader: Reader, encoder: Encoder, dtype: str
) -> Iterator[Callable[[Batch, Floats], object]]:
    def stored(vectors: Floats) -> Array:
        return (np.rint(127 * vectors) if dtype == "int8" else vectors).astype(dtype, copy=False)

    if Kind.named_by(path) is Kind.TEXT:
        with appending_npy(path, encoder.dimensions, dtype, reader.paths) as append:
            yield lambda batch, vectors: append(stored(vectors))
    else:
        from sentstat.corpus.writer import appending_rows

        with appending_rows(path, reader, encoder.fingerprint) as append_rows:
            yield lambda batch, vectors: append_rows(batch, {"embedding": stored(vectors)})
