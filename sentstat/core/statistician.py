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
    """The bound's `reconstruction`, `latent_kl` and `context_kl` in nats, each (sets,)."""

    reconstruction: Tensor
    latent_kl: Tensor
    context_kl: Tensor

    @property
    def value(self) -> Tensor:
        """The bound itself, eq. 4."""
        return self.reconstruction - self.latent_kl - self.context_kl


class NeuralStatistician(nn.Module):
    """The model of eq. 3-6, from the networks that an experiment brings.

    `encoder` maps elements to the features that the other networks share. q(c|D) is the `head` of the sum
    of the features' `statistic`. `latents` are the z layers. `decoder` reads all of them and c, and its
    outputs are the parameters of the `likelihood`. Methods that draw take their noise from a `generator`.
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
        """Returns the pooled statistic of each of the `sets`."""
        return sets.pool(self.statistic(self.encoder(sets.values)))

    def posterior(self, sets: Ragged) -> Gaussian:
        """Returns q(c|D) of each of the `sets`."""
        return self.head(self.statistics(sets))

    def bound(self, sets: Ragged, generator: Generator) -> Bound:
        """Returns an estimate of eq. 4 for each of the `sets`, from one draw of the `generator`."""
        features = self.encoder(sets.values)
        posterior = self.head(sets.pool(self.statistic(features)))
        return self.bound_given(sets, features, posterior, generator)

    def bound_given(
        self, sets: Ragged, features: Tensor, posterior: Gaussian, generator: Generator
    ) -> Bound:
        """Returns `bound(sets, generator)` when the elements' `features` and the `posterior` are known."""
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
        """Returns `sample(c, size, generator, noise)` for `count` draws of c from the prior."""
        context = torch.randn(count, self.head.size, generator=generator)
        return self.sample(context.to(next(self.parameters()).device), size, generator, noise=noise)

    def sample_conditioned(
        self, sets: Ragged, size: int, generator: Generator, *, noise: bool = False
    ) -> Tensor:
        """Returns `sample(c, size, generator, noise)` with c at the posterior means of the `sets`."""
        return self.sample(self.posterior(sets).mean, size, generator, noise=noise)

    def sample(
        self, context: Tensor, size: int, generator: Generator, *, noise: bool = False
    ) -> Tensor:
        """Returns `size` new elements for each row of `context`, (rows, size, ...).

        The `generator` draws z. An element is the mean of p(x|c, z) or, with `noise`, a draw from it.
        """
        owners = torch.arange(len(context), device=context.device).repeat_interleave(size)
        latents = self.latents.generate(context, owners, generator)
        outputs = self.decoder(latents, context, owners).float()
        likelihood = self.likelihood
        values = likelihood.sample(outputs, generator) if noise else likelihood.mean(outputs)
        return values.unflatten(0, (len(context), size))
