"""Saving figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from sentstat.storage.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_grid(path: Path, panels: Sequence[Tensor], zoom: int = 2) -> Path:
    """Lay panels of images (rows, columns, channels, height, width) in [0, 1] side by side."""
    tiled = (functional.pad(panel, (1, 1, 1, 1), value=0.5) for panel in panels)
    strips = [tiles.permute(0, 3, 1, 4, 2).flatten(0, 1).flatten(1, 2) for tiles in tiled]
    spaced = [functional.pad(strip, (0, 0, 3, 3), value=1.0) for strip in strips]
    pixels = (torch.cat(spaced, dim=1).clamp(0, 1) * 255).round().byte().squeeze(2).numpy()
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1)).save(file, "png")
    return path


def save_figure(path: Path, figure: "Figure") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=90)
    return path
