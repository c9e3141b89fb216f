"""Training images a second on the CPU, beside the same networks in a plain float32 eager loop."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import machine
from sentstat.cli.shell import print_table
from sentstat.core import train
from sentstat.core.trainer import Batches
from vision_tasks.experiment import Preset, Settings
from vision_tasks.faces import model as faces
from vision_tasks.faces.data import find_sources, load_faces
from vision_tasks.omniglot import model as omniglot
from vision_tasks.omniglot.data import omniglot_source, read_drawings

_WARM, _TIMED = 4, 30


def plain_loop(model: Any, batches: Batches, settings: Settings) -> list[float]:
    optimizer, generator, ends = torch.optim.AdamW(model.parameters()), torch.Generator(), []
    for step in range(settings.schedule.steps):
        optimizer.zero_grad()
        settings.objective(model, batches(step, generator), generator)["loss"].backward()
        optimizer.step()
        ends.append(time.perf_counter())
    return ends


def our_trainer(model: Any, batches: Batches, settings: Settings) -> list[float]:
    ends: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        train(
            model,
            batches,
            settings.objective,
            settings.schedule,
            Path(folder),
            device="cpu",
            after_step=lambda step: ends.append(time.perf_counter()),
        )
    return ends


def measure(name: str, loop: Callable[[Any, Batches, Settings], list[float]]) -> float:
    experiment, module = {"omniglot": (omniglot.OMNIGLOT, omniglot), "faces": (faces.FACES, faces)}[
        name
    ]
    settings = module.SETTINGS[Preset.DEFAULT].adjusted(_WARM + _TIMED)
    if name == "faces":
        batches = faces.batches(load_faces(find_sources()).train, settings)
    else:  # The smallest archive will do: a step's cost does not depend on the number of drawings.
        batches = omniglot.batches(read_drawings(omniglot_source("all_runs")), settings)
    seconds = np.diff(loop(experiment.create(settings), batches, settings))[_WARM:]
    return settings.sets * settings.set_size / float(np.median(seconds))


def main() -> None:
    rows = []
    # A process each, since our trainer's allocator settings would also help the plain loop.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in ("omniglot", "faces"):
            ours, plain = pool.map(measure, [name] * 2, (our_trainer, plain_loop))
            rows.append((name, f"{ours:,.0f}", f"{plain:,.0f}", f"{ours / plain:.2f}x"))
    header = ("", "sentstat.core", "plain loop", "ratio")
    print_table(f"Images a second in the median step, with its batch ({machine()})", header, rows)


if __name__ == "__main__":
    main()
