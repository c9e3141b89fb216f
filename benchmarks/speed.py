"""Texts a second from `list[str]` to a float32 array, beside model2vec at its best, in one run."""

import csv
import multiprocessing
import os
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import Any

from benchmarks.common import data_folder, machine, model2vec, wikipedia
from sentstat import Encoder
from sentstat.cli.shell import print_table

_ROUNDS = 4
_MAIN = "300,000 Wikipedia sentences"
Workloads = dict[str, list[list[str]]]


def workloads() -> Workloads:
    """Each is a list of calls."""
    corpus, generator = wikipedia(), random.Random(0)
    sentences = [text for chunk in islice(corpus.chunks(), 150) for text in chunk][:300_000]
    with (data_folder("banking77") / "train.csv").open(encoding="utf-8") as file:
        queries = [row["text"] for row in csv.DictReader(file)]
    foreign = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")
    accented = str.maketrans("aeo", "áèö")
    some = sentences[:50_000]
    noise = [" ".join(f"{generator.getrandbits(24):x}" for _ in range(15)) for _ in some]
    return {
        _MAIN: [sentences],
        "short queries": [queries * 10],
        "articles of 100 sentences": [
            [" ".join(some[at : at + 100]) for at in range(0, 50_000, 100)]
        ],
        "accented and Cyrillic": [
            [t.translate((foreign, accented)[i % 2]) for i, t in enumerate(some)]
        ],
        "unknown words and numbers": [noise],
        "batches of 32": [some[at : at + 32] for at in range(0, len(some), 32)],
        "one sentence a call": [[text] for text in some],
    }


def measure(cores: int, work: Workloads) -> dict[tuple[str, str], float]:
    """The best rate of each encoder on each workload. Rounds interleave, so all meet the same noise."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    ours = Encoder.load()
    encoders: dict[str, Callable[[list[str]], Any]] = {"encode": ours.encode}
    encoders |= {f"256 {kind}": model2vec(256, kind).encode for kind in ("float32", "int8")}
    only_main: dict[str, Callable[[list[str]], Any]] = {
        "384 int8": model2vec(ours.dimensions, "int8").encode,
        "posterior": ours.posterior,
        "similarity_pairwise": lambda t: ours.similarity_pairwise(t[::2], t[1::2]),
    }
    best: dict[tuple[str, str], float] = {}
    for job, calls in work.items():
        for _ in range(_ROUNDS):
            for name, encode in (encoders | only_main if job == _MAIN else encoders).items():
                started = time.perf_counter()
                for texts in calls:
                    encode(texts)
                rate = sum(map(len, calls)) / (time.perf_counter() - started)
                best[job, name] = max(rate, best.get((job, name), 0))
    return best


def main() -> None:
    work, rates = workloads(), {}
    for cores in (1, 2):  # A process each, since thread pools size themselves once.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rates[cores] = pool.submit(measure, cores, work).result()
    rows = []
    for job in work:
        peer = max(rates[n][job, f"256 {kind}"] for n in rates for kind in ("float32", "int8"))
        one, two = (rates[cores][job, "encode"] for cores in rates)
        rows.append(
            (
                job,
                f"{two:,.0f}",
                f"{one:,.0f}",
                f"{peer:,.0f}",
                f"{two / peer:.1f}x",
                f"{one / peer:.1f}x",
            )
        )
    header = ("", "two cores", "one core", "model2vec's best", "ratio, two", "ratio, one")
    print_table(f"Texts a second ({machine()})", header, rows)
    names = [name for job, name in rates[1] if job == _MAIN]
    details = [(name, *(f"{rates[cores][_MAIN, name]:,.0f}" for cores in (2, 1))) for name in names]
    print_table(f"{_MAIN}; numbers name model2vec's tables", ("", "two cores", "one core"), details)


if __name__ == "__main__":
    main()
