"""The vanilla VAE: every element by itself, with no context."""

import torch
from torch import Generator, Tensor, nn

from sentstat.core.layers import draw
from sentstat.core.likelihoods import Likelihood
from sentstat.core.ragged import Ragged
from sentstat.core.statistician import Bound
from sentstat.gaussian import Gaussian, kl


class VariationalAutoencoder(nn.Module):
    """The VAE of eq. 1-2, which treats each element by itself.

    `encoder` gives the `size` means, then the log-variances, of q(z|x). `decoder` maps z to the
    parameters of the `likelihood`.
    """

    def __init__(
        self, *, encoder: nn.Module, decoder: nn.Module, likelihood: Likelihood, size: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.likelihood = likelihood
        self.size = size

    def bound(self, sets: Ragged, generator: Generator) -> Bound:
        """Returns eq. 2 from one draw of the `generator`, added up over each of the `sets` as eq. 4 is."""
        posterior = Gaussian.from_outputs(self.encoder(sets.values).float())
        outputs = self.decoder(draw(posterior, generator)).float()
        reconstruction = sets.sum(self.likelihood.log_prob(outputs, sets.values))
        latent_kl = sets.sum(kl(posterior, posterior.prior()))
        return Bound(reconstruction, latent_kl, torch.zeros_like(latent_kl))

    def sample_prior(self, count: int, generator: Generator) -> Tensor:
        """Returns the mean of p(x|z) for `count` draws of z from the prior, by the `generator`."""
        latents = torch.randn(count, self.size, generator=generator)
        outputs = self.decoder(latents.to(next(self.parameters()).device))
        return self.likelihood.mean(outputs.float())
