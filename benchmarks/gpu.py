"""Train each model briefly on the CPU and, if it is there, on CUDA, beside a plain float32 eager loop.

It needs no outside data. It fails if the two devices disagree.
"""

import copy
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from torch import Generator, nn

from benchmarks.common import machine
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.core import Ragged, Schedule, train
from sentstat.core.loading import Batches
from sentstat.core.trainer import Loss, seeded
from sentstat.text.table import dequantize
from sentstat.training.lexicon import Lexicon
from sentstat.training.networks import WordSets, build_network
from sentstat.training.pipeline import objective_of
from sentstat.training.recipe import RECIPES, Preset
from sentstat.training.tuning import Matching, WordTable
from vision_tasks.faces import model as faces
from vision_tasks.omniglot import model as omniglot
from vision_tasks.omniglot.data import Drawings
from vision_tasks.spatial_mnist import model as spatial_mnist
from vision_tasks.synthetic import model as synthetic

MODELS = ("sentences", "poster", "train --from", "omniglot", "faces", "spatial_mnist", "synthetic")
_ADAMW = Schedule(0)
_WARM, _TOLERANCE = 5, 0.01


@dataclass(frozen=True)
class Job:
    model: nn.Module
    batches: Batches
    objective: Loss
    bfloat16: bool = True
    schedule: Schedule = _ADAMW


def job(name: str) -> Job:
    """One of `MODELS`, with its real networks, objective and way of making batches, on random data."""
    with seeded(0):
        return _text_job(name) if name in MODELS[:3] else _vision_job(name)


def _text_job(name: str) -> Job:
    bundled = Encoder.load().model
    words, recipe = bundled.words, RECIPES[Preset.POSTER if name == "poster" else Preset.DEFAULT]
    count, rows = len(words), dequantize(bundled.table, bundled.scales)[: len(words)]
    weights, rules = bundled.weights[:count], replace(bundled.vocabulary, ngrams=0)
    lexicon = Lexicon(
        "en", rules, np.arange(count), np.ones(count), rows, weights, weights < 0, 1, 1, "none"
    )
    word_sets = WordSets(lexicon)

    def sentences(number: int, generator: Generator) -> Ragged:
        ranks = (count ** torch.rand(recipe.batch, 20, generator=generator)).long() - 1
        return word_sets(
            [" ".join(words[rank] for rank in each) + " zxq" for each in ranks.tolist()]
        )

    def documents(number: int, generator: Generator) -> Ragged:
        return Ragged.of((20_000 ** torch.rand(384, 100, generator=generator)).long())

    if name == "train --from":
        return Job(WordTable(rows, np.arange(count) % 20_000), documents, Matching(), False)
    return Job(build_network(lexicon, recipe), sentences, objective_of(recipe), not recipe.sphere)


def _vision_job(name: str) -> Job:
    module: Any = {"omniglot": omniglot, "faces": faces, "synthetic": synthetic}.get(
        name, spatial_mnist
    )
    settings = module.SETTINGS["default"]

    def noise(*shape: int) -> torch.Tensor:
        return torch.randint(256, shape, dtype=torch.uint8)

    if name == "omniglot":
        classes = [f"{number // 20}/{number}" for number in range(200)]
        fields = noise(1000, 2, 56, 56) // 4
        drawings = Drawings(fields, torch.arange(1000) // 5, classes, [""] * 1000)
        batches = omniglot.batches(drawings, settings)
    elif name == "faces":
        batches = faces.batches(list(noise(100, 5, 3, 64, 64)), settings)
    elif name == "synthetic":
        batches = synthetic.batches(settings)
    else:
        batches = spatial_mnist.batches(noise(1000, 28, 28), settings)
    return Job(
        module.build(settings.architecture), batches, settings.objective, True, settings.schedule
    )


def disagreement(name: str, device: str) -> float:
    """How far the device's gradient is from the CPU's, relatively, for one batch and the same noise."""
    work, gradients = job(name), []
    for where in map(torch.device, ("cpu", device)):
        model, generator = copy.deepcopy(work.model).to(where), Generator().manual_seed(0)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            work.objective(model, work.batches(0, generator).to(where), generator)[
                "loss"
            ].backward()
        found = [p.grad.flatten().cpu() for p in model.parameters() if p.grad is not None]
        gradients.append(torch.cat(found))
    return float((gradients[0] - gradients[1]).norm() / gradients[0].norm())


def plain_loop(work: Job, steps: int, device: str, after_step: Callable[[int], None]) -> None:
    model, generator = work.model.to(device), Generator()
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(steps):
        optimizer.zero_grad()
        sets = work.batches(step, generator).to(torch.device(device))
        work.objective(model, sets, generator)["loss"].backward()
        optimizer.step()
        after_step(step + 1)


def our_trainer(work: Job, steps: int, device: str, after_step: Callable[[int], None]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        options: Any = {
            "bfloat16": work.bfloat16,
            "checkpoint_seconds": np.inf,
            "after_step": after_step,
        }
        parts = work.model, work.batches, work.objective, replace(work.schedule, steps=steps)
        train(*parts, Path(folder), device=device, **options)


def steps_a_second(loop: Callable[..., None], name: str, steps: int, device: str) -> float:
    ends = []

    def after_step(done: int) -> None:
        if done in (_WARM, _WARM + steps):
            if device == "cuda":
                torch.cuda.synchronize()
            ends.append(time.perf_counter())

    # The steps at the end are not timed, since their batches were made ahead.
    loop(job(name), 2 * _WARM + steps, device, after_step)
    return steps / (ends[1] - ends[0])


def main(cpu_steps: int = 20, cuda_steps: int = 300) -> None:
    wanted = {"cpu": cpu_steps, "cuda": cuda_steps * torch.cuda.is_available()}
    devices = {device: steps for device, steps in wanted.items() if steps}
    worst = 0.0
    # A process for each timing, since our trainer's allocator settings would also help the plain loop.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for device, steps in devices.items():
            rows = []
            for name in MODELS:
                ours, plain = (
                    pool.submit(steps_a_second, loop, name, steps, device).result()
                    for loop in (our_trainer, plain_loop)
                )
                rows.append([name, f"{ours:.1f}", f"{plain:.1f}", f"{ours / plain:.2f}x"])
                if device == "cuda":
                    worst = max(worst, disagreement(name, device))
            where = torch.cuda.get_device_name() if device == "cuda" else machine()
            print_table(
                f"Steps a second ({where})", ("", "sentstat.core", "plain loop", "ratio"), rows
            )
    if "cuda" not in devices:
        print("There is no CUDA GPU here, so none was measured.")
        return
    print(f"CUDA's gradients differ from the CPU's by at most {worst:.2%}.")
    raise typer.Exit(not worst < _TOLERANCE)


if __name__ == "__main__":
    typer.run(main)
