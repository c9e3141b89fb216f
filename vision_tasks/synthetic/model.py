"""The data, networks and settings of the paper's 1-D experiment."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Generator, Tensor, nn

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

FAMILIES = ("Gaussian", "uniform", "Laplace", "exponential")
_SPLIT = Objective(bound_share=0.2, split_weight=0.3, sharpness=10.0)
SETTINGS = {
    Preset.DEFAULT: Settings("default", 64, 200, _SPLIT, Schedule(5_000, 3e-3, clip=1.0)),
    Preset.PAPER: Settings("paper", 16, 200, Objective(), Schedule(31_250, warmup=0, decay=False)),
}


@dataclass(frozen=True, eq=False)
class Samples:
    """`values` (sets, size, 1), and each set's index in `FAMILIES`, true mean and true variance."""

    values: Tensor
    families: Tensor
    means: Tensor
    variances: Tensor


def draw_sets(count: int, size: int, generator: Generator) -> Samples:
    """Means are uniform on [-1, 1] and variances on [0.5, 2], so only shape tells families apart."""
    families = torch.randint(len(FAMILIES), (count,), generator=generator)
    means = 2 * torch.rand(count, generator=generator) - 1
    variances = 0.5 + 1.5 * torch.rand(count, generator=generator)
    uniform = torch.rand(count, size, generator=generator).clamp(min=1e-7) - 0.5
    standard = torch.stack(  # Each quantile function, at mean 0 and variance 1.
        [
            math.sqrt(2) * torch.erfinv(2 * uniform),
            math.sqrt(12) * uniform,
            -uniform.sign() * torch.log1p(-2 * uniform.abs()) / math.sqrt(2),
            -torch.log(0.5 - uniform) - 1,
        ]
    )[families, torch.arange(count)]
    values = means[:, None] + variances.sqrt()[:, None] * standard
    return Samples(values[..., None], families, means, variances)


def build(architecture: str) -> NeuralStatistician:
    width, depth, latent = (128, 3, 32) if architecture == Preset.PAPER else (64, 1, 2)
    context = 3

    def body(outputs: int) -> nn.Module:
        return mlp(width, outputs, depth)

    return NeuralStatistician(
        encoder=nn.Identity(),
        statistic=nn.Sequential(nn.Linear(1, width), body(width)),
        head=LearnedHead.dense(width, context, width=width, depth=max(2, depth)),
        latents=LatentLayers(1, context, size=latent, layers=1, width=width, body=body),
        decoder=Conditional(latent, context, width, body(2)),
        likelihood=GaussianLikelihood(),
    )


SYNTHETIC = Experiment("synthetic", build)


def batches(settings: Settings) -> Batches:
    return lambda step, generator: Ragged.of(
        draw_sets(settings.sets, settings.set_size, generator).values
    )


def train(settings: Settings, folder: Path, device: str | None = None) -> float:
    return SYNTHETIC.train(
        SYNTHETIC.create(settings), batches(settings), settings, folder, device=device
    )
