"""Work on blocks of rows, shared among threads."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limiting = Lock()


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


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Generator[Result, None, None]:
    """`map`, on background threads that stay up to `ahead` items in front of the caller."""
    workers, waiting = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(workers.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        workers.shutdown(cancel_futures=True)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep each matrix product on the thread that asks for it.

    BLAS's own threads spin after a product, and so take the cores from those of `map_blocks`. The limit is
    the whole process's: a thread that finds it in place leaves it to the thread that set it.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
