"""Convolutional encoders and decoders, for characters and faces alike."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sentstat.core.devices import memory_format
from sentstat.core.layers import Residual

Layers = Sequence[tuple[int, int]]
"""(channels, stride) of each convolution."""


def convolutional_encoder(
    channels: int,
    side: int,
    layers: Layers,
    size: int,
    activation: type[nn.Module],
    residual: bool = False,
) -> nn.Sequential:
    """3x3 convolutions with batch norm, then a dense layer of `size` features.

    If `residual`, a convolution that keeps the shape of its input is added to it.
    """
    modules: list[nn.Module] = []
    for after, stride in layers:
        block = _normalised(nn.Conv2d(channels, after, 3, stride, 1, bias=False), activation)
        modules += [Residual(*block)] if residual and (after, stride) == (channels, 1) else block
        channels, side = after, -(-side // stride)
    dense = nn.Linear(channels * side**2, size, bias=False)
    return nn.Sequential(*modules, nn.Flatten(), dense, nn.BatchNorm1d(size), activation())


def convolutional_decoder(
    width: int,
    start: tuple[int, int],
    layers: Layers,
    end: tuple[int, int],
    activation: type[nn.Module],
) -> nn.Sequential:
    """From `width` hidden units to a map of `start` (channels, side), and on to an image of `end`.

    A stride of 2 doubles the side. The last convolution doubles it once more if it is still short,
    by giving each pixel's four children, and any excess is cut from the edges.
    """
    channels, side = start
    modules: list[nn.Module] = [
        activation(),
        nn.Linear(width, channels * side**2),
        _Map(channels, side),
        nn.BatchNorm2d(channels),
        activation(),
    ]
    for after, stride in layers:
        if stride == 1:
            layer: nn.Conv2d | nn.ConvTranspose2d = nn.Conv2d(channels, after, 3, 1, 1, bias=False)
        else:
            layer = nn.ConvTranspose2d(channels, after, stride, stride, bias=False)
        modules += _normalised(layer, activation)
        channels, side = after, side * stride
    if side < end[1]:
        return nn.Sequential(*modules, nn.Conv2d(channels, 4 * end[0], 3, 1, 1), nn.PixelShuffle(2))
    return nn.Sequential(
        *modules, nn.Conv2d(channels, end[0], 1), nn.ZeroPad2d((end[1] - side) // 2)
    )


def paper_stages(*channels: int) -> Layers:
    """The paper's stages: three layers of one width, the last with stride 2."""
    return [(width, stride) for width in channels for stride in (1, 1, 2)]


def _normalised(
    layer: nn.Conv2d | nn.ConvTranspose2d, activation: type[nn.Module]
) -> list[nn.Module]:
    return [layer, nn.BatchNorm2d(layer.out_channels), activation(inplace=True)]


class _Map(nn.Module):
    """Read a vector as a feature map that is already channels-last, the fast layout on a CPU."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.shape = (side, side, channels)

    def forward(self, vectors: Tensor) -> Tensor:
        maps = torch.unflatten(vectors, 1, self.shape).permute(0, 3, 1, 2)
        return maps.contiguous(memory_format=memory_format(maps.device))
