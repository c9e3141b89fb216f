"""Drawings as distances to the pen's path, which makes them alike whatever pen or paper made them.

A drawing is thinned to its centre line, centred on its mass and scaled by its spread. One lookup in
its distance field then renders it at 28x28 with any distortion and any stroke width.
"""

import numpy as np
import torch
from PIL import Image
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize
from torch import Generator, Tensor
from torch.nn import functional

from sentstat.errors import SentstatError

SIDE = 28
SYMMETRY_COUNT = 8
_SPREAD = 7.2  # Root mean square distance of the path from its centre, in rendered pixels.
_WIDTH = 1.8  # Stroke width in rendered pixels.
_REACH = 17.0  # Half the side of a field, which is wider than the image that is cut from it.
_LEVELS = 32  # Stored steps in a pixel of distance.
_GRID = np.linspace(-_REACH, _REACH, 56, dtype=np.float32)
_SMALLEST, _LARGEST = 84, 1024  # Bounds on the side of the image that is thinned.
_MOST_POINTS = 600


def distance_field(image: Image.Image, name: object = "the image") -> Tensor:
    """The (56, 56) uint8 field of a drawing, dark on light, light on dark or on a clear ground."""
    path = np.argwhere(skeletonize(_ink(image))).astype(np.float32)
    if len(path) == 0:
        raise SentstatError(f"{name} is blank")
    path = path[:: 1 + len(path) // _MOST_POINTS]
    path -= path.mean(0)
    path *= _SPREAD / max(1.0, np.sqrt((path**2).sum(1).mean()))
    down, across = ((path[:, axis, None] - _GRID) ** 2 for axis in (0, 1))
    distance = np.sqrt((down[:, :, None] + across[:, None, :]).min(0))
    return torch.from_numpy((distance * _LEVELS).round().clip(max=255).astype(np.uint8))


def render(fields: Tensor) -> Tensor:
    """Fields (..., 56, 56) as images (..., 1, 28, 28), ink 1 on paper 0."""
    flat = fields.flatten(0, -3)
    images = _draw(flat, _pixel_centres().expand(len(flat), -1, -1, -1), _WIDTH)
    return images.unflatten(0, fields.shape[:-2])


def render_distorted(
    fields: Tensor, symmetries: Tensor, generator: Generator, strength: float = 1.0
) -> Tensor:
    """Render (sets, size, 56, 56) fields as other hands might have drawn them.

    `symmetries` (sets,) picks one of the square's eight for each set. A random affine map shared by
    the set makes a new character of it; each drawing then gets its own affine map, elastic warp and
    stroke width, in proportion to `strength`.
    """
    sets, size = fields.shape[:2]
    count = sets * size

    def noise(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator)

    def near_identity(number: int, spread: float) -> Tensor:
        matrices = torch.eye(2) + spread * noise(number, 2, 2).clamp(-2, 2)
        # Real drawings all have one spread, so a map keeps it.
        return matrices * (matrices.inverse().square().sum((1, 2), keepdim=True) / 2).sqrt()

    shared = (near_identity(sets, 0.15) @ _SYMMETRIES[symmetries]).repeat_interleave(size, 0)
    maps = near_identity(count, 0.14 * strength) @ shared
    points = (_pixel_centres().view(1, -1, 2) @ maps).view(count, SIDE, SIDE, 2)
    warp = _SMOOTH @ (1.2 * strength * noise(count, 2, 5, 5)) @ _SMOOTH.T
    widths = _WIDTH * (1 + 0.12 * strength * noise(count, 1, 1, 1).clamp(-2, 2))
    images = _draw(fields.flatten(0, 1), points + warp.permute(0, 2, 3, 1), widths)
    return images.unflatten(0, (sets, size))


def _ink(image: Image.Image) -> np.ndarray:
    """Where the ink is: the side of Otsu's threshold that covers less of the border."""
    if image.has_transparency_data:
        colours = image.convert("RGBA")
        opacity = colours.getchannel("A")
        image = opacity if np.median(np.asarray(opacity)) < 128 else colours
    grey = image.convert("F")
    side = max(grey.size)
    scale = np.clip(side, _SMALLEST, _LARGEST) / side
    size = [max(1, round(length * scale)) for length in grey.size]
    pixels = np.asarray(grey.resize((size[0], size[1]), Image.Resampling.BICUBIC))
    light = pixels > threshold_otsu(pixels, nbins=64)
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    return ~light if border.mean() > 0.5 else light


def _draw(fields: Tensor, points: Tensor, widths: Tensor | float) -> Tensor:
    distance = functional.grid_sample(
        fields[:, None].float(), points / _REACH, padding_mode="border", align_corners=True
    )
    return (0.5 + widths / 2 - distance / _LEVELS).clamp(0, 1)


def _pixel_centres() -> Tensor:
    axis = torch.arange(SIDE) - (SIDE - 1) / 2
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)[None]


_SYMMETRIES = torch.stack(
    [
        order * torch.tensor([x, y])
        for order in (torch.eye(2), torch.eye(2).flip(0))
        for x in (1, -1)
        for y in (1, -1)
    ]
)
# Bicubic interpolation from five control points to a row of pixels, as a (28, 5) matrix.
_SMOOTH = functional.interpolate(
    torch.eye(5)[None, None], (SIDE, 5), mode="bicubic", align_corners=True
)[0, 0]
