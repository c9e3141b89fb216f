"""Trainable parameters for the heads of `sentstat.heads`."""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from sentstat.core.devices import full_precision
from sentstat.gaussian import Gaussian
from sentstat.heads import HEADS
from sentstat.sets import Statistics


class LearnedHead(nn.Module):
    """A head by name, with its parameters. `size` is the number of dimensions of c."""

    def __init__(self, name: str, size: int, values: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.name = name
        self.size = size
        self.values = nn.ParameterDict({key: nn.Parameter(value) for key, value in values.items()})
        if "exponent" in self.values:
            self.values["exponent"].requires_grad = False

    @classmethod
    def sphere(cls, size: int, *, exponent: float) -> "LearnedHead":
        """Means on a sphere of learned radius, with one variance for all directions.

        The KL then grows with the angle between two means, whichever way they point.
        """
        values = {"radius": size**0.5, "log_precision": 0.0, "exponent": float(exponent)}
        return cls("sphere", size, {name: torch.tensor(value) for name, value in values.items()})

    @classmethod
    def average(cls, size: int, *, exponent: float) -> "LearnedHead":
        """Means that are the average feature, with a variance for each dimension."""
        values = {
            "log_precision": torch.full((size,), 2.0),
            "exponent": torch.tensor(float(exponent)),
        }
        return cls("average", size, values)

    @classmethod
    def dense(cls, input_size: int, size: int, *, width: int, depth: int) -> "LearnedHead":
        """A free mean and variance, through `depth` hidden layers."""
        sizes = [input_size, *[width] * depth, 2 * size]
        values = {"size_weight": torch.zeros(sizes[1])}
        for layer, (before, after) in enumerate(pairwise(sizes)):
            values[f"weight{layer}"] = torch.randn(before, after) / before**0.5
            values[f"bias{layer}"] = torch.zeros(after)
        # A posterior that starts narrow gives the decoder a reason to read c.
        values[f"bias{depth}"][size:] = -3.0
        return cls("dense", size, values)

    def forward(self, statistics: Statistics) -> Gaussian:
        with full_precision(statistics.total.device):
            return HEADS[self.name](dict(self.values.items()), statistics)
