"""The stochastic layers z_L ... z_1 between a set's context and each element."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor, nn

from sentstat.core.layers import Conditional, draw
from sentstat.gaussian import Gaussian, kl


class LatentLayers(nn.Module):
    """The latent decoders p(z_i|z_i+1, c) of eq. 5 and inference networks q(z_i|z_i+1, x, c) of eq. 6.

    There are so many `layers`, each of `size` dimensions. Every layer sees c, of `context_size`, and
    every inference network sees the `feature_size` features of x: these are the skip connections. `body`
    makes a network from `width` hidden units to the number of outputs it is given.
    """

    def __init__(
        self,
        feature_size: int,
        context_size: int,
        *,
        size: int,
        layers: int,
        width: int,
        body: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        self.size = size
        above = [size if layer else 0 for layer in range(layers)]
        self.priors = nn.ModuleList(
            Conditional(extra, context_size, width, body(2 * size)) for extra in above
        )
        self.posteriors = nn.ModuleList(
            Conditional(feature_size + extra, context_size, width, body(2 * size))
            for extra in above
        )

    def infer(
        self, features: Tensor, context: Tensor, owners: Tensor, generator: Generator
    ) -> tuple[Tensor, Tensor]:
        """Returns a draw of all layers from q, side by side, and each element's KL to the priors.

        Element i has `features[i]` and belongs to the set with `context[owners[i]]`. `generator` makes
        the noise.
        """
        drawn = [context.new_empty(len(owners), 0)]
        divergence = context.new_zeros(len(owners))
        for prior, posterior in zip(self.priors, self.posteriors, strict=True):
            above = drawn[-1]
            inputs = torch.cat([features, above], dim=1) if above.shape[1] else features
            q = Gaussian.from_outputs(posterior(inputs, context, owners).float())
            p = Gaussian.from_outputs(prior(above, context, owners).float())
            divergence = divergence + kl(q, p)
            drawn.append(draw(q, generator))
        return torch.cat(drawn, dim=1), divergence

    def generate(self, context: Tensor, owners: Tensor, generator: Generator) -> Tensor:
        """Returns a draw of all layers from the priors, (elements, layers * size).

        Element i belongs to the set with `context[owners[i]]`. `generator` makes the noise.
        """
        drawn = [context.new_empty(len(owners), 0)]
        for prior in self.priors:
            p = Gaussian.from_outputs(prior(drawn[-1], context, owners).float())
            drawn.append(draw(p, generator))
        return torch.cat(drawn, dim=1)
