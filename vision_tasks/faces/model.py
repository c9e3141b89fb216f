"""The networks, settings and batches for faces, and a vanilla VAE to compare with."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from sentstat.core import (
    Conditional,
    GaussianLikelihood,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    Objective,
    Ragged,
    Schedule,
    VariationalAutoencoder,
    mlp,
)
from sentstat.core.loading import Batches
from vision_tasks.experiment import Experiment, Preset, Settings
from vision_tasks.faces.data import FRAMES, SIDE
from vision_tasks.networks import Layers, convolutional_decoder, convolutional_encoder, paper_stages

CONTEXT, LATENT = 512, 16
WIDE = " with a wide z"
"""After an architecture's name: the VAE has as many numbers for a set as the Neural Statistician."""
SETTINGS = {
    Preset.DEFAULT: Settings(
        "default", 16, FRAMES, Objective(), Schedule(9_000, 1e-3, weight_decay=0.1, clip=1000.0)
    ),
    Preset.PAPER: Settings(
        "paper", 64, FRAMES, Objective(), Schedule(6_600, warmup=0, decay=False)
    ),
}


@dataclass(frozen=True)
class _Sizes:
    down: Layers
    up: Layers
    width: int
    activation: type[nn.Module]

    def encoder(self) -> nn.Module:
        return convolutional_encoder(3, SIDE, self.down, self.width, self.activation)

    def decoder(self) -> nn.Module:
        return convolutional_decoder(
            self.width, (self.up[0][0], 4), self.up, (3, SIDE), self.activation
        )

    def body(self, outputs: int) -> nn.Module:
        return mlp(self.width, outputs, 0, self.activation)


_SIZES = {
    "default": _Sizes(
        [(32, 2), (64, 2), (128, 2), (128, 2)],
        [(128, 2), (96, 1), (64, 2), (48, 1), (32, 2)],
        512,
        nn.ReLU,
    ),
    "paper": _Sizes(paper_stages(32, 64, 128, 256), paper_stages(256, 128, 64, 32), 1000, nn.ELU),
}


def build(architecture: str) -> NeuralStatistician:
    sizes = _SIZES[architecture]
    width = sizes.width
    depth = 1 if architecture == Preset.PAPER else 0
    return NeuralStatistician(
        encoder=sizes.encoder(),
        statistic=nn.Identity(),
        head=LearnedHead.dense(width, CONTEXT, width=width, depth=depth),
        latents=LatentLayers(width, CONTEXT, size=LATENT, layers=1, width=width, body=sizes.body),
        decoder=Conditional(LATENT, CONTEXT, width, sizes.decoder()),
        likelihood=_likelihood(),
    )


def build_vae(architecture: str) -> VariationalAutoencoder:
    """The same convolutions, with dense layers in place of those that make and read c."""
    sizes = _SIZES[architecture.removesuffix(WIDE)]
    latent = LATENT + round(CONTEXT / FRAMES) * architecture.endswith(WIDE)
    width, activation = sizes.width, sizes.activation
    return VariationalAutoencoder(
        encoder=nn.Sequential(
            sizes.encoder(), nn.Linear(width, width), mlp(width, 2 * latent, 3, activation)
        ),
        decoder=nn.Sequential(
            nn.Linear(latent, width), mlp(width, width, 1, activation), sizes.decoder()
        ),
        likelihood=_likelihood(),
        size=latent,
    )


FACES = Experiment("faces", build)
FACES_VAE = Experiment("faces_vae", build_vae)


def dequantize(frames: Tensor, generator: Generator) -> Tensor:
    """uint8 pixels as values in [-0.5, 0.5). Uniform noise keeps their density finite."""
    return (frames + torch.rand(frames.shape, generator=generator)) / 256 - 0.5


def batches(videos: Sequence[Tensor], settings: Settings) -> Batches:
    """Random frames of random videos."""

    def batch(step: int, generator: Generator) -> Ragged:
        chosen = (
            videos[i] for i in torch.randint(len(videos), (settings.sets,), generator=generator)
        )
        sets = [v[torch.randperm(len(v), generator=generator)[: settings.set_size]] for v in chosen]
        frames = dequantize(torch.stack(sets), generator)
        frames = frames if settings.architecture == Preset.PAPER else _varied(frames, generator)
        return Ragged.of(frames)

    return batch


def _varied(sets: Tensor, generator: Generator) -> Tensor:
    """A mirror, shift and change of colour for each set, as data augmentation."""

    def uniform(*shape: int) -> Tensor:
        return 2 * torch.rand(shape, generator=generator) - 1

    padded = functional.pad(sets.flatten(1, 2), (3, 3, 3, 3), mode="reflect")
    moves = torch.randint(7, (len(sets), 2), generator=generator).tolist()
    crops = (
        frames[:, y : y + SIDE, x : x + SIDE] for frames, (y, x) in zip(padded, moves, strict=True)
    )
    mirrored = [
        crop.flip(-1) if side > 0 else crop
        for crop, side in zip(crops, uniform(len(sets)), strict=True)
    ]
    gain = 1 + 0.2 * uniform(len(sets), 1, 1, 1, 1) + 0.06 * uniform(len(sets), 1, 3, 1, 1)
    return (torch.stack(mirrored).view(sets.shape) + 0.5) * gain - 0.5


def _likelihood() -> GaussianLikelihood:
    return GaussianLikelihood(torch.full((3, SIDE, SIDE), -4.5))
