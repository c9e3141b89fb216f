"""The one training loop."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Generator, Tensor, nn

from sentstat.core import team
from sentstat.core.checkpoint import (
    CHECKPOINT,
    CHECKPOINT_NAME,
    restore_checkpoint,
    save_checkpoint,
)
from sentstat.core.devices import bfloat16_is_faster, choose_device, keep_freed_memory
from sentstat.core.metrics import MetricsLog
from sentstat.core.objective import Model, Objective
from sentstat.core.ragged import Ragged
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

Batches: TypeAlias = Callable[[int, Generator], Ragged]
"""Makes a batch from its number and the generator alone, so a run can resume anywhere."""

_LOG_STEPS = 50


@dataclass(frozen=True)
class Schedule:
    """AdamW, with a rate that rises over the `warmup` share of the steps and, if `decay`, falls to 0.

    `clip` limits the length of the gradient.
    """

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    warmup: float = 0.02
    decay: bool = True
    clip: float = float("inf")
    seed: int = 0

    def rate(self, step: int) -> float:
        rising = min(1.0, (step + 1) / max(1.0, self.warmup * self.steps))
        return self.learning_rate * rising * (1 - step / self.steps if self.decay else 1)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the initial weights of the modules built inside, leaving torch's global state alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def train(
    model: Model,
    batches: Batches,
    objective: Objective,
    schedule: Schedule,
    folder: Path,
    *,
    device: str | None = None,
    identity: Mapping[str, Any] | None = None,
    bfloat16: bool = True,
    checkpoint_seconds: float = 15.0,
    after_step: Callable[[int], None] | None = None,
) -> float:
    """Train `model` in place, leave it on the CPU in eval mode, and return the seconds it all took.

    `folder` gets `checkpoint.safetensors` and `metrics.jsonl`. A run found there is resumed, on the
    CPU to the same bits, if its objective, schedule and `identity` (any JSON that tells runs apart)
    are these. `after_step` is called with the number of steps done. `bfloat16` allows it where the
    hardware has it.

    Under `torchrun` each process takes the next batch in turn, and only the first writes anything.
    """
    where = team.join(choose_device(device))
    keep_freed_memory()
    model.to(where, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = _optimizer(model, schedule)
    run = {
        "objective": asdict(objective),
        "schedule": asdict(schedule),
        "processes": team.size(),
        "identity": identity,
    }
    checkpoint, leads = folder / CHECKPOINT_NAME, team.rank() == 0
    saved: dict[str, Any] = {"step": 0, "seconds": 0.0}
    if found := team.from_leader(leads and checkpoint.exists() and CHECKPOINT.load(checkpoint)):
        arrays, description = found
        saved = restore_checkpoint(arrays, description, model, optimizer, run, folder)
    log = MetricsLog(folder / "metrics.jsonl", saved["step"]) if leads else None
    loss = team.synchronised(_Loss(model, objective))
    autocast = torch.autocast(
        where.type, torch.bfloat16, enabled=bfloat16 and bfloat16_is_faster(where)
    )
    seconds = saved["seconds"]
    started = time.perf_counter() - seconds

    with progress_bar("Training" if leads else None, schedule.steps) as advance:
        advance(saved["step"])
        for step in range(saved["step"], schedule.steps):
            number = step * team.size() + team.rank()
            generator = _generator(schedule.seed, number)
            sets = batches(number, generator).to(where)
            model.train()
            with autocast:
                terms = loss(sets, generator)
            optimizer.zero_grad()
            terms["loss"].backward()
            length = nn.utils.clip_grad_norm_(model.parameters(), schedule.clip)
            values = team.mean(torch.stack([*terms.values(), length]))
            if not values.isfinite().all():
                kept = f"step {saved['step']} is kept in {folder}"
                raise SentstatError(
                    f"the loss is not finite at step {step + 1}; "
                    + (kept if saved["step"] else "nothing was saved")
                )
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate(step)
            optimizer.step()

            done, seconds = step + 1, time.perf_counter() - started
            last = done == schedule.steps
            if log:
                log.add(dict(zip(terms, values.tolist(), strict=False)))
                if last or done % _LOG_STEPS == 0:
                    log.write(done, seconds)
                if after_step:
                    after_step(done)
                if last or seconds - saved["seconds"] >= checkpoint_seconds:
                    saved = {"step": done, "seconds": seconds}
                    save_checkpoint(checkpoint, model, optimizer, run, **saved)
            advance(1)
    model.cpu().eval()
    return seconds


class _Loss(nn.Module):
    """The objective as one forward pass, which is what DistributedDataParallel follows."""

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__()
        self.model = model
        self.objective = objective

    def forward(self, sets: Ragged, generator: Generator) -> dict[str, Tensor]:
        return self.objective(self.model, sets, generator)


def _optimizer(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    """Weight decay reaches matrices and kernels, not biases, norms or variances."""
    groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, parameter in model.named_parameters():
        groups["weight" in name and parameter.ndim > 1].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "weight_decay": schedule.weight_decay * decays}
            for decays, parameters in groups.items()
        ],
        fused=True,
    )


def _generator(seed: int, step: int) -> Generator:
    return Generator().manual_seed(int(np.random.SeedSequence([seed, step]).generate_state(1)[0]))
