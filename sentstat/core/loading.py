"""Batches, made in the background while the steps before them run."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
import torch

from sentstat.core.ragged import Ragged

Batches: TypeAlias = Callable[[int, torch.Generator], Ragged]
"""Makes a batch from its number and a CPU generator alone, so a run can resume anywhere."""

_AHEAD = 4


def prefetched(
    batches: Batches, numbers: Iterable[int], seed: int, device: torch.device
) -> Generator[tuple[Ragged, torch.Generator], None, None]:
    """Each of these batches on the device, with a generator there for its step's noise."""

    def make(number: int) -> tuple[Ragged, torch.Generator]:
        state = np.random.SeedSequence([seed, number]).generate_state(1)
        generator = torch.Generator().manual_seed(int(state[0]))
        sets = batches(number, generator)
        return (sets.pinned() if device.type == "cuda" else sets), generator

    def sent(sets: Ragged, generator: torch.Generator) -> tuple[Ragged, torch.Generator]:
        if device.type != "cpu":
            generator = torch.Generator(device).manual_seed(generator.initial_seed())
        return sets.to(device), generator

    # A new thread starts on the first GPU, and pinning memory there would claim it for every process.
    worker = ThreadPoolExecutor(1, initializer=_use, initargs=[device])
    waiting: deque[Future[tuple[Ragged, torch.Generator]]] = deque()
    try:
        for number in numbers:
            waiting.append(worker.submit(make, number))
            if len(waiting) > _AHEAD:
                yield sent(*waiting.popleft().result())
        while waiting:
            yield sent(*waiting.popleft().result())
    finally:
        worker.shutdown(cancel_futures=True)


def _use(device: torch.device) -> None:
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
