"""What the experiments share: settings, training on the core, and saved weights."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from sentstat.core import Objective, Schedule, distributed, train
from sentstat.core.checkpoint import CHECKPOINT, CHECKPOINT_NAME, same_shapes
from sentstat.core.devices import choose_device, memory_format
from sentstat.core.loading import Batches
from sentstat.core.objective import Model
from sentstat.core.trainer import seeded
from sentstat.errors import SentstatError
from sentstat.storage.tensors import Format

WEIGHTS = Format("vision model", version=1)
WEIGHTS_NAME = "model.safetensors"

M = TypeVar("M", bound=Model)


class Preset(StrEnum):
    """`default` suits two CPU cores; `paper` is the published architecture on the plain ELBO."""

    DEFAULT = "default"
    PAPER = "paper"


@dataclass(frozen=True)
class Settings:
    """How to train: `sets` in a batch, each of `set_size` elements."""

    architecture: str
    sets: int
    set_size: int
    objective: Objective
    schedule: Schedule

    def adjusted(self, steps: int | None = None, seed: int = 0) -> "Settings":
        schedule = replace(self.schedule, steps=steps or self.schedule.steps, seed=seed)
        return replace(self, schedule=schedule)

    def or_begun(self, folder: Path, earlier: str) -> "Settings":
        """These, or else those of a run in the folder that has the `earlier` default architecture."""
        if self.architecture != earlier and (folder / CHECKPOINT_NAME).is_file():
            stored = CHECKPOINT.load(folder / CHECKPOINT_NAME)[1]["run"]["identity"]["settings"]
            if stored["architecture"] == earlier:
                objective = Objective(**stored["objective"])
                schedule = Schedule(**stored["schedule"])
                return Settings(**stored | {"objective": objective, "schedule": schedule})
        return self


@dataclass(frozen=True)
class Experiment(Generic[M]):
    """`build` makes the networks of an architecture, given its name."""

    name: str
    build: Callable[[str], M]

    @property
    def bundled(self) -> Path:
        return Path(__file__).with_name("weights") / f"{self.name}.safetensors"

    def create(self, settings: Settings) -> M:
        with seeded(settings.schedule.seed):
            return self.build(settings.architecture)

    def train(
        self,
        model: M,
        batches: Batches,
        settings: Settings,
        folder: Path,
        *,
        data: Any = None,
        device: str | None = None,
        after_step: Callable[[int], None] | None = None,
    ) -> float:
        """Train or resume in `folder`, and save the weights there. Returns the seconds of training.

        `data` is any JSON that identifies the training data.
        """
        identity = {"experiment": self.name, "settings": asdict(settings), "data": data}
        seconds = train(
            model,
            batches,
            settings.objective,
            settings.schedule,
            folder,
            device=device,
            identity=identity,
            after_step=after_step,
        )
        arrays = {name: _halved(tensor) for name, tensor in model.state_dict().items()}
        if distributed.rank() == 0:
            WEIGHTS.save(folder / WEIGHTS_NAME, arrays, identity | {"seconds": round(seconds)})
        return seconds

    def load(self, path: Path | None = None, device: str | None = "cpu") -> M:
        """The bundled model, or the one at `path`: a weights file or a training folder, on a device."""
        path = path or self.bundled
        arrays, description = WEIGHTS.load(path / WEIGHTS_NAME if path.is_dir() else path)
        if description["experiment"] != self.name:
            raise SentstatError(
                f"{path} is a model for {description['experiment']}, not {self.name}"
            )
        with seeded(0):
            model = self.build(description["settings"]["architecture"])
        weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
        if not same_shapes(model, weights):
            raise SentstatError(f"{path} does not fit the networks of {self.name}")
        model.load_state_dict(weights)
        where = choose_device(device)
        model.to(where, memory_format=memory_format(where))  # type: ignore[call-overload]
        model.eval().requires_grad_(False)
        return model


def _halved(tensor: torch.Tensor) -> np.ndarray:
    """Matrices and kernels in float16. Vectors stay: a running variance can pass its range."""
    return (tensor.half() if tensor.ndim > 1 else tensor).numpy()
