"""Omniglot's networks, settings and batches."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Generator, nn
from torch.nn.utils.rnn import pad_sequence

from sentstat.core import (
    BernoulliLikelihood,
    Conditional,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    Objective,
    Ragged,
    Schedule,
    mlp,
)
from sentstat.core.loading import Batches
from sentstat.errors import SentstatError
from vision_tasks.experiment import Experiment, Preset, Settings
from vision_tasks.networks import convolutional_decoder, convolutional_encoder, paper_stages
from vision_tasks.omniglot.data import Drawings
from vision_tasks.omniglot.drawings import SIDE, SYMMETRY_COUNT, render_distorted

_SPLIT = Objective(bound_weight=0.006, bound_share=0.17, split_weight=1.0, sharpness=24.0)
SETTINGS = {
    Preset.DEFAULT: Settings("default", 192, 2, _SPLIT, Schedule(13_000, 3e-3, weight_decay=0.1)),
    Preset.PAPER: Settings(
        "paper", 32, 5, Objective(keep=0.0), Schedule(290_000, warmup=0, decay=False)
    ),
}
ELBO_ONLY = replace(
    SETTINGS[Preset.DEFAULT],
    sets=32,
    set_size=5,
    objective=Objective(keep=0.0),
    schedule=Schedule(2_000, 3e-3, weight_decay=0.1),
)
"""The default networks on the paper's objective."""

# The distortions that teach matching also teach the decoder to draw badly, so a second, short stage
# fits it to the drawings as they are, on the plain ELBO.
_DECODING = Settings("default", 32, 4, Objective(), Schedule(0, 3e-3, weight_decay=0.1))
_DECODING_SHARE = 0.5


def build(architecture: str) -> NeuralStatistician:
    return _paper() if architecture == Preset.PAPER else _default()


OMNIGLOT = Experiment("omniglot", build)


def batches(drawings: Drawings, settings: Settings, distortion: float = 1.0) -> Batches:
    """Sets of distorted drawings of one character. Its turns and mirror images are other classes."""
    members = pad_sequence(drawings.members(), batch_first=True, padding_value=-1)
    fewest = int((members >= 0).sum(1).min())
    if fewest < settings.set_size:
        raise SentstatError(
            f"training needs {settings.set_size} drawings of each character, and one has {fewest}"
        )

    def batch(step: int, generator: Generator) -> Ragged:
        classes = torch.randperm(len(members) * SYMMETRY_COUNT, generator=generator)[
            : settings.sets
        ]
        rows = members[classes // SYMMETRY_COUNT]
        picks = torch.multinomial((rows >= 0).float(), settings.set_size, generator=generator)
        fields = drawings.fields[rows.gather(1, picks)]
        images = render_distorted(fields, classes % SYMMETRY_COUNT, generator, distortion)
        if settings.architecture == Preset.PAPER:
            images = torch.bernoulli(images, generator=generator)
        return Ragged.of(images)

    return batch


def train(
    drawings: Drawings, settings: Settings, folder: Path, device: str | None = None
) -> tuple[NeuralStatistician, float]:
    """The trained model and the seconds that took."""
    model = OMNIGLOT.create(settings)
    data = {"characters": len(drawings.classes), "drawings": len(drawings.labels)}
    draw, seconds = batches(drawings, settings), 0.0
    if settings.objective.split_weight:
        first = folder / "matching"
        seconds = OMNIGLOT.train(model, draw, settings, first, data=data, device=device)
        _fix_contexts(model)
        steps = max(1, round(_DECODING_SHARE * settings.schedule.steps))
        settings = _DECODING.adjusted(steps, settings.schedule.seed)
        draw = batches(drawings, settings, distortion=0.0)
    return model, seconds + OMNIGLOT.train(model, draw, settings, folder, data=data, device=device)


def _fix_contexts(model: NeuralStatistician) -> None:
    """Freeze the weights of q(c|D), with its means twice as far apart so that the decoder can read them.

    The scale changes no few-shot answer. Batch norm's statistics still move, to the undistorted drawings.
    """
    for part in (model.encoder, model.statistic, model.head):
        part.requires_grad_(False)
    for parameter in model.statistic.parameters():
        parameter.mul_(2)


def _default() -> NeuralStatistician:
    context, features = 64, 256
    down = [(32, 1), (64, 2), (64, 1), (128, 2), (128, 1), (192, 2)]
    up = convolutional_decoder(512, (48, 7), [(96, 1), (48, 2), (32, 1)], (1, SIDE), nn.ReLU)
    return NeuralStatistician(
        encoder=convolutional_encoder(1, SIDE, down, features, nn.ReLU),
        statistic=nn.Linear(features, context),
        head=LearnedHead.average(context, exponent=0.5),
        latents=LatentLayers(
            features, context, size=16, layers=1, width=128, body=lambda size: mlp(128, size, 0)
        ),
        decoder=Conditional(16, context, 512, up),
        likelihood=BernoulliLikelihood(),
    )


def _paper() -> NeuralStatistician:
    context, width = 512, 256
    up = convolutional_decoder(width, (256, 4), paper_stages(256, 128, 64), (1, SIDE), nn.ELU)
    return NeuralStatistician(
        encoder=convolutional_encoder(1, SIDE, paper_stages(64, 128, 256), width, nn.ELU),
        statistic=nn.Identity(),
        head=LearnedHead.dense(width, context, width=width, depth=2),
        latents=LatentLayers(
            width,
            context,
            size=16,
            layers=1,
            width=width,
            body=lambda size: mlp(width, size, 3, nn.ELU, batch_norm=True),
        ),
        decoder=Conditional(16, context, width, up),
        likelihood=BernoulliLikelihood(),
    )
