"""Texts a second from `list[str]` to a float32 array, beside the peers and the floor."""

import csv
import multiprocessing
import os
import random
import string
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.baselines import Embed, minilm, wordllama
from benchmarks.common import best_seconds, data_folder, machine, model2vec, wikipedia_sentences
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.text.vocabulary import join

_ROUNDS = 3
_MAIN = "300,000 Wikipedia sentences"
_SLOW = {"WordLlama": (wordllama, 1_000_000), "MiniLM": (minilm, 60_000)}
"""Each slow peer, and how many characters of a workload it is timed on."""
Workloads = dict[str, list[list[str]]]


def workloads() -> Workloads:
    """Each is a list of calls."""
    sentences, generator = wikipedia_sentences(300_000), random.Random(0)
    with (data_folder("banking77") / "train.csv").open(encoding="utf-8") as file:
        queries = [row["text"] for row in csv.DictReader(file)]
    foreign = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")
    accented = str.maketrans("aeo", "áèö")
    some = sentences[:50_000]
    noise = [" ".join(f"{generator.getrandbits(24):x}" for _ in range(15)) for _ in some]
    words = (generator.choices(string.ascii_lowercase, k=8) for _ in range(15 * len(some)))
    letters = [" ".join(map("".join, islice(words, 15))) for _ in some]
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
        "random letters": [letters],
        "batches of 32": [some[at : at + 32] for at in range(0, len(some), 32)],
        "one sentence a call": [[text] for text in some],
    }


def measure(cores: int, work: Workloads) -> dict[tuple[str, str], float]:
    """The best rate of each encoder on each workload."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    ours = Encoder.load()
    encoders: dict[str, Embed] = {"encode": ours.encode, "floor": partial(_floor, ours.dimensions)}
    encoders |= {kind: model2vec(256, kind).encode for kind in ("float32", "int8")}
    wide = {"wide": model2vec(ours.dimensions, "int8").encode}
    rates = {}
    for job, calls in work.items():
        timed = encoders | wide if job == _MAIN else encoders
        jobs = {name: partial(_run, embed, calls) for name, embed in timed.items()}
        for name, seconds in best_seconds(jobs, _ROUNDS).items():
            rates[job, name] = sum(map(len, calls)) / seconds
    for name in ("encode", "floor", "int8"):
        time.sleep(4)
        started = time.perf_counter()
        encoders[name](work[_MAIN][0])
        rates["cold", name] = len(work[_MAIN][0]) / (time.perf_counter() - started)
    for name, (load, characters) in _SLOW.items() if cores > 1 else ():
        embed = load()
        for job, calls in work.items():
            few = _shortened(calls, characters // (1 if len(calls[0]) > 1 else 5))
            seconds = best_seconds({name: partial(_run, embed, few)}, 1)[name]
            rates[job, name] = sum(map(len, few)) / seconds
    return rates


def report() -> dict[str, float]:
    """Print the table, and return each encoder's rate on the first workload."""
    work, rates = workloads(), {}
    for cores in (1, 2):  # A process each, since thread pools size themselves once.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rates[cores] = pool.submit(measure, cores, work).result()

    def best(job: str, *names: str) -> float:
        return max(each.get((job, name), 0) for each in rates.values() for name in names)

    rows = []
    for job in work:
        peer, ours = best(job, "float32", "int8"), [rates[n][job, "encode"] for n in (2, 1)]
        cells = [*ours, peer, *(best(job, name) for name in (*_SLOW, "floor"))]
        alone = max(rates[1][job, kind] for kind in ("float32", "int8"))
        ratios = ours[0] / peer, ours[1] / peer, ours[1] / alone
        rows.append((job, *(f"{ratio:.1f}x" for ratio in ratios), *(f"{c:,.0f}" for c in cells)))
    names = "ratio", "ours on one core", "both on one", "two cores", "one core", "model2vec"
    header = ("", *names, *_SLOW, "floor")
    print_table(f"Texts a second ({machine()})", header, rows)
    print(f"On the first row, model2vec with a table of our width: {best(_MAIN, 'wide'):,.0f}")
    cold = (f"{name} {rates[2]['cold', name]:,.0f}" for name in ("encode", "int8", "floor"))
    print("The same row on two cores, once after a pause:", ", ".join(cold))
    return {"sentstat": rates[2][_MAIN, "encode"], "model2vec": best(_MAIN, "float32", "int8")} | {
        name: best(_MAIN, name) for name in _SLOW
    }


def _run(embed: Embed, calls: list[list[str]]) -> None:
    for texts in calls:
        embed(texts)


def _floor(dimensions: int, texts: list[str]) -> np.ndarray:
    """Only read the texts and write as many floats, on one core."""
    for start in range(0, len(texts), 1024):
        join(texts[start : start + 1024])
    return np.ones((len(texts), dimensions), np.float32)


def _shortened(calls: list[list[str]], characters: int) -> list[list[str]]:
    count = 1 + characters * len(calls[0]) // sum(map(len, calls[0]))
    return [texts[:count] for texts in calls[: 1 + count // len(calls[0])]]
