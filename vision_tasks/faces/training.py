"""Training on faces, with the snapshots for the poster's strip of outputs across epochs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Generator, Tensor

from sentstat.core import Ragged
from sentstat.storage.tensors import Format
from vision_tasks.experiment import Settings
from vision_tasks.faces.data import FRAMES, Faces
from vision_tasks.faces.model import FACES, FACES_VAE, WIDE, batches, dequantize

VAE_FOLDER = "vae"
_EPOCHS = (1, 2, 50, 150)
_SNAPSHOT = Format("snapshot", version=1)


def train(faces: Faces, settings: Settings, folder: Path, device: str | None = None) -> float:
    """Train or resume the Neural Statistician. Returns the seconds of training."""
    model = FACES.create(settings)
    watched = fixed_sets((faces.val or faces.test)[:8])
    steps = {-(-epoch * len(faces.train) // settings.sets) for epoch in _EPOCHS}

    @torch.no_grad()
    def snapshot(step: int) -> None:
        if step in steps or step == settings.schedule.steps:
            sets = Ragged.of(watched).to(next(model.parameters()).device)
            outputs = model.eval().sample_conditioned(sets, 1, Generator().manual_seed(0))
            arrays = {"inputs": watched[:, :1].numpy(), "outputs": outputs.cpu().numpy()}
            _SNAPSHOT.save(folder / f"snapshot-{step:08}.safetensors", arrays, {})

    draw, data = batches(faces.train, settings), len(faces.train)
    return FACES.train(model, draw, settings, folder, data=data, device=device, after_step=snapshot)


def train_vae(faces: Faces, settings: Settings, folder: Path, device: str | None = None) -> float:
    """The vanilla VAE on the same batches, in a subfolder."""
    wide = replace(settings, architecture=settings.architecture + WIDE)
    own = wide.or_begun(folder / VAE_FOLDER, settings.architecture)
    model, draw, data = FACES_VAE.create(own), batches(faces.train, settings), len(faces.train)
    return FACES_VAE.train(model, draw, own, folder / VAE_FOLDER, data=data, device=device)


def evolution(folder: Path) -> list[Tensor]:
    """The watched inputs, then the outputs after 1, 2, 50 and 150 epochs and at the end."""
    saved = [_SNAPSHOT.load(path)[0] for path in sorted(folder.glob("snapshot-*.safetensors"))]
    arrays = [*(snapshot["inputs"] for snapshot in saved[:1]), *(s["outputs"] for s in saved)]
    return [torch.from_numpy(array) for array in arrays]


def fixed_sets(videos: Sequence[Tensor]) -> Tensor:
    """Five frames spread over each video, (videos, 5, 3, 64, 64), the same at every call."""
    frames = [video[torch.linspace(0, len(video) - 1, FRAMES).round().long()] for video in videos]
    return dequantize(torch.stack(frames), Generator().manual_seed(0))
