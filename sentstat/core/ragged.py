"""A batch of sets of different sizes: their elements end to end, never padded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Generator, Tensor
from torch.nn import functional

from sentstat.sets import Statistics


@dataclass(frozen=True, eq=False)
class Ragged:
    """A batch of sets, end to end and never padded. Its length is the number of sets.

    `values` is (elements, ...), `sizes` (sets,) and `weights` (elements,). A set may be empty. An
    element's weight scales its part in the pooled statistic and its terms in the bound.
    """

    values: Tensor
    sizes: Tensor
    weights: Tensor
    # The sizes on the CPU, so that `first` need not wait for another device.
    _known_sizes: Tensor | None = field(default=None, repr=False)

    @classmethod
    def of(cls, sets: Sequence[Tensor] | Tensor) -> "Ragged":
        """Returns unweighted `sets`, from a list of (size, ...) tensors or one (sets, size, ...) tensor."""
        values = sets.flatten(0, 1) if isinstance(sets, Tensor) else torch.cat(list(sets))
        sizes = torch.tensor([len(members) for members in sets], device=values.device)
        return cls(values, sizes, torch.ones(len(values), device=values.device))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def owners(self) -> Tensor:
        """The set that each element belongs to, (elements,)."""
        return torch.repeat_interleave(self.sizes, output_size=len(self.values))

    def pinned(self) -> "Ragged":
        """Returns the same in page-locked memory, from which a GPU copies while it computes."""
        tensors = self.values, self.sizes, self.weights
        return Ragged(*(each.pin_memory() if each.is_cpu else each for each in tensors))

    def to(self, device: torch.device) -> "Ragged":
        """Returns the same on a `device`."""
        values, sizes, weights = (
            each.to(device, non_blocking=device.type == "cuda")
            for each in (self.values, self.sizes, self.weights)
        )
        return Ragged(
            values, sizes, weights, self.sizes if self.sizes.is_cpu else self._known_sizes
        )

    def first(self, count: int) -> "Ragged":
        """Returns the first `count` sets."""
        sizes = (self.sizes if self._known_sizes is None else self._known_sizes)[:count]
        end = int(sizes.sum())
        return Ragged(self.values[:end], self.sizes[:count], self.weights[:end], sizes)

    def take(self, chosen: Tensor) -> "Ragged":
        """Returns the sets with the `chosen` indices."""
        sizes = self.sizes[chosen]
        shifts = self.sizes.cumsum(0)[chosen] - sizes.cumsum(0)
        places = torch.repeat_interleave(shifts, sizes)
        places += torch.arange(len(places), device=places.device)
        return Ragged(self.values[places], sizes, self.weights[places])

    def sum(self, terms: Tensor) -> Tensor:
        """Returns each set's weighted sum of `terms`: (elements,) to (sets,)."""
        return _add_up(terms * self.weights, self.owners, len(self))

    def pool(self, features: Tensor, mask: Tensor | None = None) -> Statistics:
        """Returns each set's statistic of `features` (elements, d), over the elements in `mask`."""
        weights = self.weights if mask is None else self.weights * mask
        order = torch.arange(len(features), device=features.device)
        return _pool(features, weights, order, self.sizes)

    def pool_parts(self, features: Tensor, mask: Tensor) -> tuple[Statistics, Statistics]:
        """Returns `pool` of the `features` where `mask` is true and where it is false, in one pass."""
        parts = self.owners + len(self) * ~mask
        order = parts.argsort(stable=True)
        sizes = _add_up(torch.ones_like(parts), parts, 2 * len(self))
        both = _pool(features, self.weights[order], order, sizes)
        return both[: len(self)], both[len(self) :]

    def random_part(self, share: float, generator: Generator) -> Tensor:
        """Returns a mask of about `share` of each set, drawn by the `generator`.

        It has at least one element of a set, and of two or more never all.
        """
        rounding = self._uniform(generator)
        wanted = (share * self.sizes + rounding).long().minimum(self.sizes - 1).clamp(min=1)
        return self._random_ranks(generator) < wanted[self.owners]

    def random_few(self, count: int, generator: Generator) -> Tensor:
        """Returns a mask by the `generator` of `count` elements a set, or of half a smaller set."""
        wanted = ((self.sizes + 1) // 2).clamp(max=count)
        return self._random_ranks(generator) < wanted[self.owners]

    def dropout(self, keep: float, generator: Generator) -> Tensor:
        """Sample dropout. Returns a mask, drawn by the `generator`, of from `keep` to all of each set.

        It has at least one element of a set. The share differs between sets, so that the head is trained
        on every size.
        """
        shares = keep + (1 - keep) * self._uniform(generator)
        wanted = (shares * self.sizes).clamp(min=1)
        return self._random_ranks(generator) < wanted[self.owners]

    def _uniform(self, generator: Generator) -> Tensor:
        draws = torch.rand(len(self), generator=generator, device=generator.device)
        return draws.to(self.sizes.device)

    def _random_ranks(self, generator: Generator) -> Tensor:
        """A random order within each set, as each element's place from 0."""
        count = len(self.values)
        shuffle = torch.randperm(count, generator=generator, device=generator.device)
        starts = self.sizes.cumsum(0) - self.sizes
        return (self.owners * count + shuffle.to(starts.device)).argsort() - starts[self.owners]


def _pool(features: Tensor, weights: Tensor, order: Tensor, sizes: Tensor) -> Statistics:
    """The sets take the rows of `features` in this `order`, which `weights` follow."""
    features = features.to(torch.result_type(features, weights))
    starts, scales = sizes.cumsum(0) - sizes, weights.to(features.dtype)
    total = functional.embedding_bag(order, features, starts, mode="sum", per_sample_weights=scales)
    owners = torch.repeat_interleave(sizes, output_size=len(order))
    return Statistics(total, _add_up(weights**2, owners, len(sizes)))


def _add_up(terms: Tensor, owners: Tensor, count: int) -> Tensor:
    return terms.new_zeros(count).index_add(0, owners, terms)
