"""Drawings as distances to the pen's path, which makes them alike whatever pen or paper made them.

A drawing is thinned to its centre line, centred on its mass and scaled by its spread. One lookup in
its distance field then renders it at 28x28 with any distortion and any stroke width. A second field
keeps the ink as thick as it was, since thinning loses the detail of a broad pen.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize
from torch import Generator, Tensor
from torch.nn import functional

from sentstat.errors import SentstatError

SIDE = 28
_SPREAD = 7.2  # Root mean square distance of the path from its centre, in rendered pixels.
_WIDTH = 1.8  # Stroke width in rendered pixels.
_REACH = 17.0  # Half the side of a field, which is wider than the image that is cut from it.
_LEVELS = 32  # Stored steps in a pixel of distance.
_GRID = np.linspace(-_REACH, _REACH, 56, dtype=np.float32)
_SMALLEST, _LARGEST = 84, 1024  # Bounds on the side of the image that is thinned.
_MOST_POINTS = 600


class View(NamedTuple):
    """A drawing is rendered by its path or with all its `ink`, and as drawn or `upright`: without slant."""

    ink: bool = False
    upright: bool = False


def distance_field(image: Image.Image, name: object = "the image") -> Tensor:
    """The uint8 fields (2, 56, 56) of a drawing's path and its ink.

    It may be dark on light, light on dark or on a clear ground. Raises `SentstatError` if it is blank.
    """
    ink = _ink(image)
    if not ink.any():
        raise SentstatError(f"{name} is blank")
    distance, centre, scale = _path_field(ink)
    places = np.meshgrid(*(middle + _GRID / scale for middle in centre), indexing="ij")
    blurred = ndimage.gaussian_filter(ink.astype(np.float32), 0.3 / scale, mode="constant")
    coverage = ndimage.map_coordinates(blurred, places, order=1)
    # The distance at which a stroke of the usual width gives this much ink.
    inked = np.where(coverage > 0.02, 0.5 + _WIDTH / 2 - coverage, np.inf)
    return _stored(np.stack([distance, np.minimum(distance, inked)]))


def thinned_from_thick(fields: Tensor) -> Tensor:
    """The path's field (n, 56, 56) of each drawing when it is made with a broad pen and thinned again."""
    widths = 2.5 + 2 * torch.rand(len(fields), generator=Generator().manual_seed(0))
    again = []
    for field, width in zip(fields[:, :1, None].float(), widths, strict=True):
        distance = functional.interpolate(field, _SMALLEST, mode="bilinear")[0, 0] / _LEVELS
        again.append(_stored(_path_field((distance <= distance.min() + width / 2).numpy())[0]))
    return torch.stack(again)


def render(fields: Tensor, view: View = View()) -> Tensor:  # noqa: B008  A view is immutable.
    """Fields (..., 2, 56, 56) as images (..., 1, 28, 28), ink 1 on paper 0."""
    flat = fields.flatten(0, -4)[:, int(view.ink)]
    points = _pixel_centres().expand(len(flat), -1, -1, -1)
    if view.upright:
        points = points @ _slants(flat)[:, None]
    return _draw(flat, points, _WIDTH).unflatten(0, fields.shape[:-3])


def render_distorted(
    fields: Tensor,
    symmetries: Tensor,
    generator: Generator,
    strength: float = 1.0,
    *,
    group: int = 1,
    upright: Tensor | None = None,
    extra_widths: Tensor | float = 0.0,
) -> Tensor:
    """Render (sets, size, 56, 56) fields as other hands might have drawn them.

    `symmetries` (sets, 2, 2) turns or mirrors each set, after the sets that are `upright` have lost their
    slant. A random affine map shared by each `group` of sets makes new characters of them. Each drawing
    then gets its own affine map, elastic warp and stroke width, in proportion to `strength`, and its item
    of `extra_widths`.
    """
    sets, size = fields.shape[:2]
    count, flat = sets * size, fields.flatten(0, 1)

    def noise(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator)

    def near_identity(number: int, spread: float) -> Tensor:
        matrices = torch.eye(2) + spread * noise(number, 2, 2).clamp(-2, 2)
        # Real drawings all have one spread, so a map keeps it.
        return matrices * (matrices.inverse().square().sum((1, 2), keepdim=True) / 2).sqrt()

    shared = near_identity(-(-sets // group), 0.15).repeat_interleave(group, 0)[:sets]
    maps = (shared @ symmetries).repeat_interleave(size, 0)
    maps = near_identity(count, 0.14 * strength) @ maps
    if upright is not None:
        chosen = upright.repeat_interleave(size)
        maps[chosen] = maps[chosen] @ _slants(flat[chosen])
    points = (_pixel_centres().view(1, -1, 2) @ maps).view(count, SIDE, SIDE, 2)
    warp = _SMOOTH @ (1.2 * strength * noise(count, 2, 5, 5)) @ _SMOOTH.T
    widths = _WIDTH * (1 + 0.12 * strength * noise(count, 1, 1, 1).clamp(-2, 2))
    widths += torch.as_tensor(extra_widths).view(-1, 1, 1, 1)
    return _draw(flat, points + warp.permute(0, 2, 3, 1), widths).unflatten(0, (sets, size))


def spliced(images: Tensor, share: float, generator: Generator) -> Tensor:
    """New characters: a `share` of the sets in `images` take a random half from the set before them."""
    angles, draws = torch.rand(2, len(images), 1, 1, 1, 1, generator=generator)
    across, down = _pixel_centres().unbind(-1)
    side = across * torch.cos(math.tau * angles) + down * torch.sin(math.tau * angles)
    return images.lerp(images.roll(1, 0), (side / 2 + 0.5).clamp(0, 1) * (draws < share))


def rotations(turns: Tensor) -> Tensor:
    """The matrices (n, 2, 2) that rotate by these shares of a full turn."""
    cosine, sine = torch.cos(math.tau * turns), torch.sin(math.tau * turns)
    return torch.stack([cosine, sine, -sine, cosine], 1).view(-1, 2, 2)


def _path_field(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The distances to the centre line of the ink; its centre in the image; and the scale applied."""
    path = np.argwhere(skeletonize(ink)).astype(np.float32)
    path = path[:: 1 + len(path) // _MOST_POINTS]
    path -= (centre := path.mean(0))
    path *= (scale := _SPREAD / max(1.0, np.sqrt((path**2).sum(1).mean())))
    down, across = ((path[:, axis, None] - _GRID) ** 2 for axis in (0, 1))
    return np.sqrt((down[:, :, None] + across[:, None, :]).min(0)), centre, scale


def _stored(distance: np.ndarray) -> Tensor:
    return torch.from_numpy((distance * _LEVELS).round().clip(max=255).astype(np.uint8))


def _slants(fields: Tensor) -> Tensor:
    """(n, 2, 2): maps from upright places to each drawing's own, by its second moments. Spread is kept."""
    ink, axis = (0.5 + _WIDTH / 2 - fields / _LEVELS).clamp(0, 1), torch.from_numpy(_GRID)
    ink = ink / ink.sum((1, 2), keepdim=True).clamp(min=1e-6)
    across, down, both = ink.sum(1) @ axis**2, ink.sum(2) @ axis**2, ink @ axis @ axis
    shear = (both / (down + 1)).clamp(-1, 1)
    scale = (
        (1 + (shear**2 * down - 2 * shear * both) / (across + down + 1e-6)).clamp(min=0.25).sqrt()
    )
    return torch.stack([scale, 0 * scale, shear * scale, scale], 1).view(-1, 2, 2)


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


SYMMETRIES = torch.stack(
    [
        order * torch.tensor([x, y])
        for order in (torch.eye(2), torch.eye(2).flip(0))
        for x in (1, -1)
        for y in (1, -1)
    ]
)
"""The eight turns and mirror images of a square, as matrices."""
# Bicubic interpolation from five control points to a row of pixels, as a (28, 5) matrix.
_SMOOTH = functional.interpolate(
    torch.eye(5)[None, None], (SIDE, 5), mode="bicubic", align_corners=True
)[0, 0]
