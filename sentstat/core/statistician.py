"""The Neural Statistician (Edwards and Storkey, 2017): a VAE over sets with a shared context c."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from sentstat.core.heads import LearnedHead
from sentstat.core.latents import LatentLayers
from sentstat.core.layers import Conditional, draw
from sentstat.core.likelihoods import Likelihood
from sentstat.core.ragged import Ragged
from sentstat.gaussian import Gaussian, kl
from sentstat.sets import Statistics


@dataclass(frozen=True, eq=False)
class Bound:
    """The terms of the lower bound on log p(D), in nats, each (sets,)."""

    reconstruction: Tensor
    latent_kl: Tensor
    context_kl: Tensor

    @property
    def value(self) -> Tensor:
        """Eq. 4."""
        return self.reconstruction - self.latent_kl - self.context_kl


class NeuralStatistician(nn.Module):
    """Eq. 3-6, from the networks that an experiment brings.

    `encoder` maps elements to the features that the other networks share. The statistic network is
    q(c|D) = head(sum of statistic(features)). `decoder` reads all z layers and c, and its outputs
    are the parameters of `likelihood`.
    """

    def __init__(
        self,
        *,
        encoder: nn.Module,
        statistic: nn.Module,
        head: LearnedHead,
        latents: LatentLayers,
        decoder: Conditional,
        likelihood: Likelihood,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.statistic = statistic
        self.head = head
        self.latents = latents
        self.decoder = decoder
        self.likelihood = likelihood

    def statistics(self, sets: Ragged) -> Statistics:
        """The pooled statistic of each set."""
        return sets.pool(self.statistic(self.encoder(sets.values)))

    def posterior(self, sets: Ragged) -> Gaussian:
        """q(c|D) of each set."""
        return self.head(self.statistics(sets))

    def bound(self, sets: Ragged, generator: Generator) -> Bound:
        """A one-sample estimate of eq. 4 for each set."""
        features = self.encoder(sets.values)
        posterior = self.head(sets.pool(self.statistic(features)))
        return self.bound_given(sets, features, posterior, generator)

    def bound_given(
        self, sets: Ragged, features: Tensor, posterior: Gaussian, generator: Generator
    ) -> Bound:
        """Eq. 4 from features and a q(c|D) that are already known."""
        context = draw(posterior, generator)
        latents, latent_kl = self.latents.infer(features, context, sets.owners, generator)
        outputs = self.decoder(latents, context, sets.owners).float()
        return Bound(
            reconstruction=sets.sum(self.likelihood.log_prob(outputs, sets.values)),
            latent_kl=sets.sum(latent_kl),
            context_kl=kl(posterior, posterior.prior()),
        )

    def sample_prior(
        self, count: int, size: int, generator: Generator, *, noise: bool = False
    ) -> Tensor:
        """`count` new sets, (count, size, ...), each from its own draw of p(c)."""
        context = torch.randn(count, self.head.size, generator=generator)
        return self.sample(context.to(next(self.parameters()).device), size, generator, noise=noise)

    def sample_conditioned(
        self, sets: Ragged, size: int, generator: Generator, *, noise: bool = False
    ) -> Tensor:
        """New elements for each set, (sets, size, ...), with c at the mean of q(c|D)."""
        return self.sample(self.posterior(sets).mean, size, generator, noise=noise)

    def sample(
        self, context: Tensor, size: int, generator: Generator, *, noise: bool = False
    ) -> Tensor:
        """Draw z given each context, then give the mean of p(x|c, z) or, with `noise`, a draw."""
        owners = torch.arange(len(context), device=context.device).repeat_interleave(size)
        latents = self.latents.generate(context, owners, generator)
        outputs = self.decoder(latents, context, owners).float()
        likelihood = self.likelihood
        values = likelihood.sample(outputs, generator) if noise else likelihood.mean(outputs)
        return values.unflatten(0, (len(context), size))
