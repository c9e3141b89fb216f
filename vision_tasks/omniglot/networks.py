"""Omniglot's architectures, by the names that their files use."""

import torch
from torch import Tensor, nn

from sentstat.core import (
    BernoulliLikelihood,
    Conditional,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    mlp,
)
from vision_tasks.networks import convolutional_decoder, convolutional_encoder, paper_stages
from vision_tasks.omniglot.drawings import SIDE, View

VIEWS = "views"
"""The first stage of the default, which is trained on thick and upright drawings too."""
DETAILED = "views with detail"
"""The second: c has further dimensions, from an encoder of their own, that only the decoder reads."""
ONE_VIEW = "default"
"""Smaller networks for thinned drawings alone."""

_FEATURES, _CONTEXT = 256, 128
_DETAIL_FEATURES, _DETAIL = 192, 64
_CONVOLUTIONS = [(32, 1), (64, 2), (64, 1), (128, 2), (128, 1), (192, 2)]


def build(architecture: str) -> NeuralStatistician:
    return {VIEWS: _views, DETAILED: _detailed, "paper": _paper}.get(architecture, _one_view)()


def views(model: NeuralStatistician) -> list[View]:
    """The views in which the model classifies a drawing. Its size of c tells its architecture."""
    knows_both = model.head.size in (_CONTEXT, _CONTEXT + _DETAIL)
    return [View(), View(ink=True, upright=True)] if knows_both else [View()]


def matching_size(model: NeuralStatistician) -> int:
    """How many of the first dimensions of c are trained to tell characters apart."""
    return _CONTEXT if isinstance(model.statistic, _Beside) else model.head.size


@torch.no_grad()
def take_over(model: NeuralStatistician, first: NeuralStatistician) -> None:
    """Give a `DETAILED` model the trained parts of a model of the `first` stage."""
    assert isinstance(model.encoder, _Beside)
    assert isinstance(model.statistic, _Beside)
    model.encoder[0], model.statistic[0] = first.encoder, first.statistic
    model.head.requires_grad_(False)
    model.head.values["log_precision"][:_CONTEXT] = first.head.values["log_precision"]
    model.decoder.body = first.decoder.body


class _Beside(nn.ModuleList):
    """Networks whose outputs are concatenated. Each reads all inputs, or its share by `sizes`."""

    def __init__(self, *networks: nn.Module, sizes: list[int] | None = None) -> None:
        super().__init__(networks)
        self.sizes = sizes

    def forward(self, inputs: Tensor) -> Tensor:
        parts = inputs.split(self.sizes, 1) if self.sizes else [inputs] * len(self)
        return torch.cat([network(part) for network, part in zip(self, parts, strict=True)], 1)


def _views() -> NeuralStatistician:
    down = convolutional_encoder(1, SIDE, _CONVOLUTIONS, _FEATURES, nn.SiLU, residual=True)
    layers = [(128, 1), (128, 1), (64, 2), (48, 1)]
    up = convolutional_decoder(384, (32, 7), layers, (1, SIDE), nn.ReLU)
    return _small(down, _CONTEXT, Conditional(16, _CONTEXT, 384, up))


def _detailed() -> NeuralStatistician:
    first, context = _views(), _CONTEXT + _DETAIL
    layers = [(32, 2), (64, 2), (64, 1), (96, 2)]
    detail = convolutional_encoder(1, SIDE, layers, _DETAIL_FEATURES, nn.ReLU, residual=True)
    sizes = [_FEATURES, _DETAIL_FEATURES]
    return NeuralStatistician(
        encoder=_Beside(first.encoder, detail),
        statistic=_Beside(first.statistic, nn.Linear(_DETAIL_FEATURES, _DETAIL), sizes=sizes),
        head=LearnedHead.average(context, exponent=0.5),
        latents=_latents(sum(sizes), context, depth=2),
        decoder=Conditional(16, context, 384, first.decoder.body),
        likelihood=BernoulliLikelihood(),
    )


def _one_view() -> NeuralStatistician:
    up = convolutional_decoder(512, (48, 7), [(96, 1), (48, 2), (32, 1)], (1, SIDE), nn.ReLU)
    down = convolutional_encoder(1, SIDE, _CONVOLUTIONS, _FEATURES, nn.ReLU)
    return _small(down, 64, Conditional(16, 64, 512, up))


def _small(encoder: nn.Module, context: int, decoder: Conditional) -> NeuralStatistician:
    return NeuralStatistician(
        encoder=encoder,
        statistic=nn.Linear(_FEATURES, context),
        head=LearnedHead.average(context, exponent=0.5),
        latents=_latents(_FEATURES, context, depth=0),
        decoder=decoder,
        likelihood=BernoulliLikelihood(),
    )


def _latents(features: int, context: int, depth: int) -> LatentLayers:
    return LatentLayers(
        features, context, size=16, layers=1, width=128, body=lambda size: mlp(128, size, depth)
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
