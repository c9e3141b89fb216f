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
    """The trainable step from a set's pooled statistic to q(c|D), with `size` dimensions of c.

    The class methods make one of each `name`, with the first `values` of its parameters.
    """

    def __init__(self, name: str, size: int, values: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.name = name
        self.size = size
        self.values = nn.ParameterDict({key: nn.Parameter(value) for key, value in values.items()})
        if "exponent" in self.values:
            self.values["exponent"].requires_grad = False

    @classmethod
    def sphere(cls, size: int, *, exponent: float) -> "LearnedHead":
        """Returns a head whose means, of `size` dimensions, lie on a sphere of learned radius.

        All directions have one variance, so the KL grows with the angle between two means. Precision
        grows as a set's evidence to the power `exponent`.
        """
        values = {"radius": size**0.5, "log_precision": 0.0, "exponent": float(exponent)}
        return cls("sphere", size, {name: torch.tensor(value) for name, value in values.items()})

    @classmethod
    def average(cls, size: int, *, exponent: float) -> "LearnedHead":
        """Returns a head whose mean is the average of `size` features, with a variance for each.

        Precision grows as a set's evidence to the power `exponent`.
        """
        values = {
            "log_precision": torch.full((size,), 2.0),
            "exponent": torch.tensor(float(exponent)),
        }
        return cls("average", size, values)

    @classmethod
    def dense(cls, input_size: int, size: int, *, width: int, depth: int) -> "LearnedHead":
        """Returns the paper's head, from `input_size` features to a Gaussian of `size` dimensions.

        It has `depth` hidden layers of `width` units.
        """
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
