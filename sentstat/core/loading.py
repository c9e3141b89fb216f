"""Batches, made in the background while a GPU runs the steps before them."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TypeAlias

import numpy as np
import torch

from sentstat.core.ragged import Ragged
from sentstat.parallel import map_ahead

Batches: TypeAlias = Callable[[int, torch.Generator], Ragged]
"""Makes a batch from its number and a CPU generator alone, so a run can resume anywhere."""

_AHEAD = 4


def prefetched(
    batches: Batches, numbers: Iterable[int], seed: int, device: torch.device
) -> Generator[tuple[Ragged, torch.Generator], None, None]:
    """Each of these batches on the device, with a generator there for its step's noise.

    For the CPU they are made between steps, since a background thread would only slow the step's own.
    """

    def make(number: int) -> tuple[Ragged, torch.Generator]:
        state = np.random.SeedSequence([seed, number]).generate_state(1)
        generator = torch.Generator().manual_seed(int(state[0]))
        sets = batches(number, generator)
        if device.type != "cuda":
            return sets, generator
        with torch.cuda.device(device):  # Or a new thread would pin memory through the first GPU.
            return sets.pinned(), generator

    if device.type == "cpu":
        yield from ((sets.to(device), generator) for sets, generator in map(make, numbers))
        return
    with closing(map_ahead(make, numbers, 1, _AHEAD)) as made:
        for sets, generator in made:
            yield sets.to(device), torch.Generator(device).manual_seed(generator.initial_seed())
