"""A linear-Gaussian world, whose marginal likelihood is known, and networks that can learn it."""

import torch
from torch import nn

from sentstat.core import (
    Conditional,
    GaussianLikelihood,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    Ragged,
)
from sentstat.core.trainer import seeded

SHARED, OWN = 4.0, 0.5


def draw_sets(count, size, generator):
    centres = SHARED**0.5 * torch.randn(count, 1, 1, generator=generator)
    return centres + OWN**0.5 * torch.randn(count, size, 1, generator=generator)


def batches(number, generator):
    return Ragged.of(draw_sets(64, 5, generator))


def log_marginal(sets):
    size = sets.shape[1]
    covariance = SHARED + OWN * torch.eye(size)
    return torch.distributions.MultivariateNormal(torch.zeros(size), covariance).log_prob(
        sets[..., 0]
    )


def statistician(layers=1, context=1):
    with seeded(0):
        return NeuralStatistician(
            encoder=nn.Identity(),
            statistic=nn.Linear(1, context),
            head=LearnedHead.average(context, exponent=1.0),
            latents=LatentLayers(1, context, size=1, layers=layers, width=2, body=nn.Identity),
            decoder=Conditional(layers, context, 1, nn.Identity()),
            likelihood=GaussianLikelihood(torch.zeros(1)),
        )
