"""Work on blocks of rows, shared among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event


def core_count() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_blocks(
    work: Callable[[slice], object], count: int, size: int, threads: int | None = None
) -> None:
    """Call `work` on each slice of `size` rows out of `count`. It should release the GIL.

    Threads last for one call, so a forked child inherits no dead pool.
    """
    if count <= size:
        work(slice(0, count))
        return
    workers = min(threads or core_count(), -(-count // size))
    stop = Event()

    def run(worker: int) -> None:
        # Each thread takes one stretch, so no two fault in the same page of an output.
        first, last = count * worker // workers, count * (worker + 1) // workers
        for start in range(first, last, size):
            if stop.is_set():
                return
            work(slice(start, min(start + size, last)))

    with ThreadPoolExecutor(workers) as pool:
        try:
            others = [pool.submit(run, worker) for worker in range(1, workers)]
            run(0)
            for other in others:
                other.result()
        finally:
            stop.set()
