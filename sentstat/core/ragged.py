"""A batch of sets of different sizes: their elements end to end, never padded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Generator, Tensor
from torch.nn import functional

from sentstat.sets import Statistics


@dataclass(frozen=True, eq=False)
class Ragged:
    """`values` is (elements, ...), `sizes` (sets,) and `weights` (elements,). A set may be empty.

    An element's weight scales its part in the pooled statistic and its terms in the bound.
    """

    values: Tensor
    sizes: Tensor
    weights: Tensor

    @classmethod
    def of(cls, sets: Sequence[Tensor] | Tensor) -> "Ragged":
        """Unweighted sets, from a list of (size, ...) tensors or one (sets, size, ...) tensor."""
        values = sets.flatten(0, 1) if isinstance(sets, Tensor) else torch.cat(list(sets))
        sizes = torch.tensor([len(members) for members in sets], device=values.device)
        return cls(values, sizes, torch.ones(len(values), device=values.device))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def owners(self) -> Tensor:
        """The set that each element belongs to, (elements,)."""
        return torch.repeat_interleave(self.sizes, output_size=len(self.values))

    def to(self, device: torch.device) -> "Ragged":
        return Ragged(self.values.to(device), self.sizes.to(device), self.weights.to(device))

    def first(self, count: int) -> "Ragged":
        """The first `count` sets."""
        end = int(self.sizes[:count].sum())
        return Ragged(self.values[:end], self.sizes[:count], self.weights[:end])

    def sum(self, terms: Tensor) -> Tensor:
        """Each set's weighted sum of `terms`: (elements,) to (sets,)."""
        return _add_up(terms * self.weights, self.owners, len(self))

    def pool(self, features: Tensor, mask: Tensor | None = None) -> Statistics:
        """Pool (elements, d) features, leaving out the elements where `mask` is false."""
        weights = self.weights if mask is None else self.weights * mask
        order = torch.arange(len(features), device=features.device)
        return _pool(features, weights, order, self.sizes)

    def pool_parts(self, features: Tensor, mask: Tensor) -> tuple[Statistics, Statistics]:
        """`pool` where `mask` is true and where it is false, in one pass over the features."""
        parts = self.owners + len(self) * ~mask
        order = parts.argsort(stable=True)
        both = _pool(features, self.weights[order], order, parts.bincount(minlength=2 * len(self)))
        return both[: len(self)], both[len(self) :]

    def random_part(self, share: float, generator: Generator) -> Tensor:
        """Mask about `share` of each set: at least one element, and of two or more never all."""
        rounding = torch.rand(len(self), generator=generator).to(self.sizes.device)
        wanted = (share * self.sizes + rounding).long().minimum(self.sizes - 1).clamp(min=1)
        return self._random_ranks(generator) < wanted[self.owners]

    def dropout(self, keep: float, generator: Generator) -> Tensor:
        """Sample dropout: mask a share of each set between `keep` and 1, and at least one element.

        The share differs between sets, so that the head meets every size.
        """
        shares = keep + (1 - keep) * torch.rand(len(self), generator=generator)
        wanted = (shares.to(self.sizes.device) * self.sizes).clamp(min=1)
        return self._random_ranks(generator) < wanted[self.owners]

    def _random_ranks(self, generator: Generator) -> Tensor:
        """A random order within each set, as each element's place from 0."""
        count = len(self.values)
        shuffle = torch.randperm(count, generator=generator).to(self.sizes.device)
        starts = self.sizes.cumsum(0) - self.sizes
        return (self.owners * count + shuffle).argsort() - starts[self.owners]


def _pool(features: Tensor, weights: Tensor, order: Tensor, sizes: Tensor) -> Statistics:
    """The sets take the rows of `features` in this `order`, which `weights` follow."""
    features = features.to(torch.result_type(features, weights))
    starts, scales = sizes.cumsum(0) - sizes, weights.to(features.dtype)
    total = functional.embedding_bag(order, features, starts, mode="sum", per_sample_weights=scales)
    owners = torch.repeat_interleave(sizes, output_size=len(order))
    return Statistics(total, _add_up(weights**2, owners, len(sizes)))


def _add_up(terms: Tensor, owners: Tensor, count: int) -> Tensor:
    return terms.new_zeros(count).index_add(0, owners, terms)
