"""Distributions p(x|c, z) over what is observed, given the decoder's outputs."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from sentstat.core.layers import draw
from sentstat.gaussian import Gaussian


class Likelihood(nn.Module, ABC):
    """The distribution p(x|c, z) of an element. The first axis of each tensor runs over elements."""

    @abstractmethod
    def log_prob(self, outputs: Tensor, values: Tensor) -> Tensor:
        """Returns log p(x) of the `values` given the decoder's `outputs`, (elements,)."""

    @abstractmethod
    def mean(self, outputs: Tensor) -> Tensor:
        """Returns the expected x given the decoder's `outputs`."""

    @abstractmethod
    def sample(self, outputs: Tensor, generator: Generator) -> Tensor:
        """Returns an x drawn by the `generator`, given the decoder's `outputs`."""


class BernoulliLikelihood(Likelihood):
    """Independent bits; the decoder gives their logits."""

    def log_prob(self, outputs: Tensor, values: Tensor) -> Tensor:
        loss = functional.binary_cross_entropy_with_logits(outputs, values, reduction="none")
        return -loss.flatten(1).sum(1)

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def sample(self, outputs: Tensor, generator: Generator) -> Tensor:
        return torch.bernoulli(self.mean(outputs).cpu(), generator=generator).to(outputs.device)


class GaussianLikelihood(Likelihood):
    """A diagonal Gaussian.

    Given a starting `log_variance`, which broadcasts against one element, that is learned and the
    decoder gives the mean. Without it the decoder gives means, then log-variances.
    """

    def __init__(self, log_variance: Tensor | None = None) -> None:
        super().__init__()
        self.log_variance = None if log_variance is None else nn.Parameter(log_variance)

    def log_prob(self, outputs: Tensor, values: Tensor) -> Tensor:
        p = self._distribution(outputs)
        terms = torch.addcmul(
            torch.log(2 * math.pi * p.variance), (values - p.mean).square(), 1 / p.variance
        )
        return -0.5 * terms.flatten(1).sum(1)

    def mean(self, outputs: Tensor) -> Tensor:
        return self._distribution(outputs).mean

    def sample(self, outputs: Tensor, generator: Generator) -> Tensor:
        return draw(self._distribution(outputs), generator)

    def _distribution(self, outputs: Tensor) -> Gaussian:
        if self.log_variance is None:
            return Gaussian.from_outputs(outputs)
        return Gaussian(outputs, self.log_variance.exp())
