"""Time and peak memory of `sentstat embed`, beside a model2vec script that does the same."""

import csv
import json
import os
import tempfile
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import model2vec, run_python, wikipedia_sentences
from sentstat.cli.shell import print_table

_PEER = """
import sys, numpy, model2vec
model = model2vec.StaticModel.from_pretrained(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as file:
    numpy.save(sys.argv[3], model.encode(file.read().split("\\n")[:-1]))
"""
_FLOOR = """
import sys
with open(sys.argv[1], "rb") as source, open(sys.argv[2], "wb") as output:
    zeros = memoryview(bytes(1 << 26))
    while chunk := source.read(1 << 20):
        output.write(zeros[: 384 * 4 * chunk.count(10)])
"""


def save(texts: list[str], path: Path) -> Path:
    """In the format that the name gives; a table has a column of ids too."""
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), path)
        return path
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps({"id": n, "text": t}) + "\n" for n, t in enumerate(texts))
        else:
            file.writelines(text + "\n" for text in texts)
    return path


def report() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        peer, output = Path(scratch, "peer"), Path(scratch, "out.npy")
        model2vec(256, "int8").save_pretrained(peer)

        def best(rounds: int, *commands: tuple[object, ...]) -> list[tuple[float, float]]:
            runs = []
            for command in commands * rounds:
                runs.append(run_python(*command, output))
                output.unlink()
            return [min(runs[at :: len(commands)]) for at in range(len(commands))]

        def embed(source: Path) -> tuple[object, ...]:
            return "-m", "sentstat", "embed", source, "-o"

        rows = []
        for count, rounds in ((10, 7), (200_000, 3), (2_000_000, 2)):
            source = save(texts := wikipedia_sentences(count), Path(scratch, f"{count}.txt"))
            runs = best(rounds, embed(source), ("-c", _PEER, peer, source), ("-c", _FLOOR, source))
            rows.append((f"{count:,} lines", f"{runs[1][0] / runs[0][0]:.2f}x", *map(_cell, runs)))
        print_table("File to file", ("", "ratio", "sentstat", "model2vec script", "floor"), rows)

        sources = [
            source,
            *(save(texts, source.with_suffix(s)) for s in (".csv", ".jsonl", ".parquet")),
        ]
        runs = best(2, *map(embed, sources))
        rows = [
            (s.suffix, f"{r[0] / runs[0][0]:.2f}x", _cell(r))
            for s, r in zip(sources, runs, strict=True)
        ]
        print_table(f"{count:,} rows by format", ("", "time / plain text's", ""), rows)

        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(Path(scratch, "empty"))):
            print(
                "The first run, with nothing compiled:",
                _cell(*best(1, embed(Path(scratch, "10.txt")))),
            )


def _cell(run: tuple[float, float]) -> str:
    return f"{run[0]:.2f} s, {run[1]:,.0f} MB"
