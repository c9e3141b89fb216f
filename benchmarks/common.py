"""Text to time on, and the peer to time against."""

import math
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from sentstat.errors import SentstatError
from sentstat.parallel import core_count
from sentstat.storage.downloads import find
from sentstat.training.corpus import CorpusSpec, Sentences, prepare_corpus

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# A small parent starts each command: Linux counts a forked child's inherited pages in its peak.
_TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def machine() -> str:
    return f"{platform.machine()}, {core_count()} cores, Python {platform.python_version()}"


def data_folder(name: str) -> Path:
    if (folder := find(name)) is None:
        raise SentstatError(f"set SENTSTAT_DATA to a folder that holds {name}")
    return folder


def wikipedia() -> Sentences:
    """The bundled model's corpus, from the cache if `sentstat train` has prepared it."""
    exclude = [str(data_folder("senteval"))]
    return prepare_corpus(CorpusSpec([str(data_folder("wikipedia"))], exclude=exclude))


def wikipedia_sentences(count: int, skip: int = 0) -> list[str]:
    return list(islice(chain.from_iterable(wikipedia().chunks()), skip, skip + count))


def best_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's shortest time. Rounds interleave, so all meet the same noise.

    A quick job runs twice in a row: a virtual machine may take back memory that has lain free while the
    others ran, and handing it out again can take longer than the job.
    """
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            for _ in range(2):
                started = time.perf_counter()
                job()
                best[name] = min(best[name], time.perf_counter() - started)
                if best[name] > 10:
                    break
    return best


def run_python(*arguments: object, folder: Path | None = None) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process."""
    command = [sys.executable, "-c", _TIMER, sys.executable, *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(command, cwd=folder).split())
    return seconds, megabytes


def model2vec(columns: int, dtype: str) -> Any:
    """MiniLM's tokenizer with a random 30,522-row table: at 256 columns, potion-base-8M's size.

    Its speed does not depend on the values in the table. Like us, it reads texts to the end.
    """
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MINILM)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    table = np.random.default_rng(0).uniform(-127, 127, (30_522, columns)).astype(dtype)
    return StaticModel(vectors=table, tokenizer=tokenizer, normalize=True, max_length=None)
