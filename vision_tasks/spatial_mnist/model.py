"""Spatial MNIST's point sets, networks and settings."""

import math
from pathlib import Path

import torch
from torch import Generator, Tensor, nn

from sentstat.arrays import Bytes
from sentstat.core import (
    Conditional,
    GaussianLikelihood,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    Objective,
    Ragged,
    Schedule,
    mlp,
)
from sentstat.core.loading import Batches
from vision_tasks.experiment import Experiment, Preset, Settings

POINTS = 50
_SPLIT = Objective(context_weight=0.1, keep=0.5, split_weight=0.1)
SETTINGS = {
    Preset.DEFAULT: Settings("default", 64, POINTS, _SPLIT, Schedule(12_000, 4e-3, clip=1.0)),
    Preset.PAPER: Settings(
        "paper", 64, POINTS, Objective(), Schedule(93_750, warmup=0, decay=False)
    ),
}


def draw_points(images: Tensor, generator: Generator) -> Tensor:
    """(sets, 50, 2) places of ink, drawn in proportion to intensity, with y up and in [-2, 2].

    No pixel is drawn twice unless the digit has fewer than 50.
    """
    ink = images.flatten(1).float()
    distinct = torch.multinomial(ink + 1e-9, POINTS, generator=generator)
    repeating = torch.multinomial(ink, POINTS, replacement=True, generator=generator)
    pixels = torch.where((ink > 0).sum(1, keepdim=True) >= POINTS, distinct, repeating)
    corners = torch.stack([pixels % 28, 27 - pixels // 28], dim=-1)
    return (corners + torch.rand(corners.shape, generator=generator) - 14) / 7


class Waves(nn.Module):
    """A point with sines and cosines of it, which let a small network resolve thin strokes."""

    frequencies: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", 2.0 * torch.randn(2, size // 2 - 1))

    def forward(self, points: Tensor) -> Tensor:
        phases = (points[:, :, None] * self.frequencies).sum(1)
        return torch.cat([points, phases.sin(), phases.cos()], dim=1)


def build(architecture: str) -> NeuralStatistician:
    paper = architecture == Preset.PAPER
    context, latent, layers = 64, 2, 3
    features, width, depth = (2, 256, 3) if paper else (64, 64, 1)

    def body(outputs: int) -> nn.Module:
        return mlp(width, outputs, depth, batch_norm=paper)

    if paper:
        statistic, decoder = nn.Sequential(nn.Linear(2, width), body(width)), body(2)
    else:
        statistic, decoder = nn.Sequential(nn.Linear(features, 256), nn.ReLU()), mlp(128, 2, 2)
    return NeuralStatistician(
        encoder=nn.Identity() if paper else Waves(features),
        statistic=statistic,
        head=LearnedHead.dense(256, context, width=256, depth=3),
        latents=LatentLayers(features, context, size=latent, layers=layers, width=width, body=body),
        decoder=Conditional(layers * latent, context, 256 if paper else 128, decoder),
        likelihood=GaussianLikelihood(torch.full((2,), math.log(0.05))),
    )


SPATIAL_MNIST = Experiment("spatial_mnist", build)


def batches(digits: Tensor, settings: Settings) -> Batches:
    """Points of random digits."""

    def batch(step: int, generator: Generator) -> Ragged:
        picked = digits[torch.randint(len(digits), (settings.sets,), generator=generator)]
        return Ragged.of(draw_points(picked, generator))

    return batch


def train(images: Bytes, settings: Settings, folder: Path, device: str | None = None) -> float:
    model, draw = SPATIAL_MNIST.create(settings), batches(torch.from_numpy(images), settings)
    return SPATIAL_MNIST.train(model, draw, settings, folder, data=len(images), device=device)
