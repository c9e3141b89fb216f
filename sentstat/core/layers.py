"""The dense building blocks of the encoders and decoders."""

import torch
from torch import Generator, Tensor, nn

from sentstat.gaussian import Gaussian


class Conditional(nn.Module):
    """A network of an element's `input_size` inputs and its set's context, of `context_size`.

    Both are projected to `width` and added before the `body`. That equals a layer on their concatenation,
    but projects the context once for a set. A size of 0 leaves that input out.
    """

    def __init__(self, input_size: int, context_size: int, width: int, body: nn.Module) -> None:
        super().__init__()
        self.inputs = nn.Linear(input_size, width) if input_size else None
        self.context = nn.Linear(context_size, width) if context_size else None
        self.body = body

    def forward(
        self, inputs: Tensor, context: Tensor | None = None, owners: Tensor | None = None
    ) -> Tensor:
        """Returns the outputs for each row i of `inputs`, whose context is `context[owners[i]]`."""
        if self.context is None:
            assert self.inputs is not None
            return self.body(self.inputs(inputs))
        assert owners is not None
        shared = self.context(context)
        if self.inputs is None:
            return self.body(shared).index_select(0, owners)
        return self.body(self.inputs(inputs) + shared.index_select(0, owners))


class Residual(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def mlp(
    width: int,
    output_size: int,
    depth: int,
    activation: type[nn.Module] = nn.ReLU,
    batch_norm: bool = False,
) -> nn.Sequential:
    """Returns a network to follow a linear layer of `width` units, with `output_size` outputs.

    It has a residual block of `depth` layers. Each layer starts with the `activation`, after a norm if
    `batch_norm`.
    """

    def layer(size: int) -> list[nn.Module]:
        norm = [nn.BatchNorm1d(width)] if batch_norm else []
        return [*norm, activation(), nn.Linear(width, size)]

    hidden = [module for _ in range(depth) for module in layer(width)]
    return nn.Sequential(*([Residual(*hidden)] if hidden else []), *layer(output_size))


def draw(gaussian: Gaussian, generator: Generator) -> Tensor:
    """A reparameterised sample. The noise is made on the generator's device."""
    noise = torch.randn(gaussian.mean.shape, generator=generator, device=generator.device)
    return gaussian.mean + gaussian.variance.sqrt() * noise.to(gaussian.mean.device)
