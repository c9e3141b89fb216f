"""The one training loop."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor, nn

from sentstat.core import distributed
from sentstat.core.checkpoint import (
    CHECKPOINT,
    CHECKPOINT_NAME,
    restore_checkpoint,
    save_checkpoint,
)
from sentstat.core.devices import (
    bfloat16_is_faster,
    choose_device,
    keep_freed_memory,
    memory_format,
)
from sentstat.core.loading import Batches, prefetched
from sentstat.core.metrics import MetricsLog
from sentstat.core.optimizers import Schedule
from sentstat.core.ragged import Ragged
from sentstat.errors import SentstatError
from sentstat.progress import progress_bar

Loss = Callable[[Any, Ragged, Generator], dict[str, Tensor]]
"""A dataclass, such as `Objective`, that takes a model and a batch and gives `loss` and terms to log."""

_LOG_STEPS = 50


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Yields while `seed` sets the first weights of new modules. Torch's global state is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def train(
    model: nn.Module,
    batches: Batches,
    objective: Loss,
    schedule: Schedule,
    folder: Path,
    *,
    device: str | None = None,
    identity: Mapping[str, Any] | None = None,
    bfloat16: bool = True,
    checkpoint_seconds: float = 15.0,
    after_step: Callable[[int], None] | None = None,
) -> float:
    """Train a `model` in place, and leave it on the CPU in eval mode. Returns the seconds that it took.

    - `batches`: makes a batch of sets from its number and a generator.
    - `objective`, `schedule`: the loss and the optimiser.
    - `folder`: gets `metrics.jsonl`, and `checkpoint.safetensors` every `checkpoint_seconds`. A run found
      there is resumed, on the CPU to the same bits.
    - `device`: `cpu`, `cuda` or `mps`; by default the fastest.
    - `identity`: any JSON that tells runs apart, besides their objective and schedule.
    - `bfloat16`: allows that precision where the hardware has it.
    - `after_step`: is called with the number of steps done.

    Under `torchrun` each process takes the next batch in turn, and only the first writes anything. Raises
    `SentstatError` if the folder holds another run or the loss is not finite.
    """
    where = distributed.join(choose_device(device))
    keep_freed_memory()
    model.to(where, memory_format=memory_format(where))  # type: ignore[call-overload]
    take_step = TrainingStep(model, objective, schedule, bfloat16 and bfloat16_is_faster(where))
    run = {
        "objective": asdict(objective),  # type: ignore[call-overload]
        "schedule": asdict(schedule),
        "processes": distributed.size(),
        "identity": identity,
    }
    checkpoint, leads = folder / CHECKPOINT_NAME, distributed.rank() == 0
    saved: dict[str, Any] = {"step": 0, "seconds": 0.0}
    if found := distributed.from_leader(
        lambda: checkpoint.exists() and CHECKPOINT.load(checkpoint)
    ):
        arrays, description = found
        saved = restore_checkpoint(arrays, description, model, take_step.optimizer, run, folder)
    log = MetricsLog(folder / "metrics.jsonl", saved["step"]) if leads else None
    seconds, steps = saved["seconds"], range(saved["step"], schedule.steps)
    started = time.perf_counter() - seconds
    numbers = (step * distributed.size() + distributed.rank() for step in steps)
    # The terms of each step stay on the device until they are logged, so that no step waits for it.
    unlogged: list[Tensor] = []

    with (
        progress_bar("Training" if leads else None, schedule.steps) as advance,
        closing(prefetched(batches, numbers, schedule.seed, where)) as loaded,
    ):
        advance(saved["step"])
        for step, (sets, generator) in zip(steps, loaded, strict=True):
            names, values = take_step(step, sets, generator)
            unlogged.append(values)
            done, seconds = step + 1, time.perf_counter() - started
            last = done == schedule.steps
            if last or done % _LOG_STEPS == 0:
                if failed := _first_failure(unlogged, done):
                    kept = f"step {saved['step']} is kept in {folder}"
                    raise SentstatError(
                        f"the loss is not finite at step {failed}; "
                        + (kept if saved["step"] else "nothing was saved")
                    )
                means, unlogged = torch.stack(unlogged).mean(0).tolist(), []
                if log:
                    log.write(done, seconds, dict(zip(names, means, strict=False)))
            if leads and after_step:
                after_step(done)
            due = last or seconds - saved["seconds"] >= checkpoint_seconds
            if leads and due and not _first_failure(unlogged, done):
                saved = {"step": done, "seconds": seconds}
                save_checkpoint(checkpoint, model, take_step.optimizer, run, **saved)
            advance(1)
    model.cpu().eval()
    return seconds


class TrainingStep:
    """One step of the optimiser. It reads nothing back from the model's device."""

    def __init__(
        self, model: nn.Module, objective: Loss, schedule: Schedule, bfloat16: bool
    ) -> None:
        self._model, self._schedule, self._bfloat16 = model, schedule, bfloat16
        self._loss = distributed.synchronised(_Forward(model, objective))
        self.optimizer = schedule.optimizer(model)

    def __call__(self, step: int, sets: Ragged, generator: Generator) -> tuple[list[str], Tensor]:
        """Returns the names of the objective's terms, and their values and then the gradient's length."""
        self._model.train()
        autocast = torch.autocast(generator.device.type, torch.bfloat16, enabled=self._bfloat16)
        with autocast:
            terms = self._loss(sets, generator)
        self.optimizer.zero_grad()
        terms["loss"].backward()
        parameters = list(self._model.parameters())
        length = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
        if self._schedule.clip < float("inf"):
            nn.utils.clip_grads_with_norm_(parameters, self._schedule.clip, length)
        for group in self.optimizer.param_groups:
            group["lr"] = self._schedule.rate(step)
        self.optimizer.step()
        return list(terms), distributed.mean(torch.stack([*terms.values(), length]))


class _Forward(nn.Module):
    """The objective as one forward pass, which is what DistributedDataParallel follows."""

    def __init__(self, model: nn.Module, objective: Loss) -> None:
        super().__init__()
        self.model = model
        self.objective = objective

    def forward(self, sets: Ragged, generator: Generator) -> dict[str, Tensor]:
        return self.objective(self.model, sets, generator)


def _first_failure(values: list[Tensor], done: int) -> int:
    """Of the steps up to `done` that gave these values, the first with one that is not finite, or 0."""
    finite = torch.stack(values).isfinite().all(1).tolist() if values else []
    return 0 if all(finite) else done - len(finite) + finite.index(False) + 1
