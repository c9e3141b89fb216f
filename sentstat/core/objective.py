"""What training minimises: the negative bound, and the split-set loss."""

from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Generator, Tensor
from torch.nn import functional

from sentstat.core import distributed
from sentstat.core.devices import full_precision
from sentstat.core.ragged import Ragged
from sentstat.core.statistician import Bound, NeuralStatistician
from sentstat.core.vae import VariationalAutoencoder
from sentstat.sets import Head, Statistics, few_shot_divergence

Model: TypeAlias = NeuralStatistician | VariationalAutoencoder


@dataclass(frozen=True)
class Objective:
    """The loss that `train` minimises. The defaults give the plain negative ELBO per element.

    - `bound_weight`: multiplies the negative bound.
    - `bound_share`: the share of a batch's sets that are decoded; the rest serve the split-set loss only.
    - `context_weight`: multiplies the KL on c.
    - `keep`: sample dropout; the least share of a set that is pooled into q(c|D).
    - `split_weight`: multiplies the split-set loss.
    - `split_share`: the share of each set that goes to its first part.
    - `sharpness`: the gap in logits between a perfect match and an average pair.
    """

    bound_weight: float = 1.0
    bound_share: float = 1.0
    context_weight: float = 1.0
    keep: float = 1.0
    split_weight: float = 0.0
    split_share: float = 0.5
    sharpness: float = 20.0

    def __call__(self, model: Model, sets: Ragged, generator: Generator) -> dict[str, Tensor]:
        """`loss`, and its parts for the log."""
        if isinstance(model, VariationalAutoencoder):
            return self._bound_terms(model.bound(sets, generator), sets)
        features = model.encoder(sets.values)
        statistic = model.statistic(features)

        decoded = sets.first(max(1, round(self.bound_share * len(sets))))
        end = len(decoded.values)
        # The gradient of a slice is as large as the whole, so the same slice is not taken twice.
        own_features = features[:end]
        own_statistic = own_features if statistic is features else statistic[:end]
        kept = decoded.dropout(self.keep, generator) if self.keep < 1 else None
        posterior = model.head(decoded.pool(own_statistic, kept))
        bound = model.bound_given(decoded, own_features, posterior, generator)
        terms = self._bound_terms(bound, decoded)

        if self.split_weight:
            part = sets.random_part(self.split_share, generator)
            halves = sets.pool_parts(statistic, part)
            first, second = (
                Statistics(*map(distributed.gather, (s.total, s.evidence))) for s in halves
            )
            terms["split"] = split_set_loss(first, second, model.head, self.sharpness)
            terms["loss"] = terms["loss"] + self.split_weight * terms["split"]
        return terms

    def _bound_terms(self, bound: Bound, sets: Ragged) -> dict[str, Tensor]:
        elements = distributed.mean(sets.weights.sum()).clamp(min=1e-6)
        terms = {name: term.sum() / elements for name, term in vars(bound).items()}
        context_kl = self.context_weight * terms["context_kl"]
        value = terms["reconstruction"] - terms["latent_kl"] - context_kl
        return {"loss": -self.bound_weight * value, **terms}


def split_set_loss(first: Statistics, second: Statistics, head: Head, sharpness: float) -> Tensor:
    """The cross-entropy of the few-shot rule at finding each set's other part in the batch.

    The KL is measured against its mean over the batch, so this loss arranges the posteriors and
    leaves their scale to the bound. A set with an empty part is left out.
    """
    both = (first.evidence > 0) & (second.evidence > 0)
    counted, pairs = both.repeat(2), both.sum()
    own = torch.arange(len(both), device=both.device).repeat(2)
    # Sets are masked rather than removed, since their number would have to be read from the device.
    first, second = (Statistics(s.total, torch.where(both, s.evidence, 1)) for s in (first, second))
    with full_precision(both.device):
        divergence = torch.cat(
            [few_shot_divergence(first, second, head), few_shot_divergence(second, first, head)]
        )
        mean = (divergence * (counted[:, None] & both)).sum() / (2 * pairs**2).clamp(min=1)
        logits = torch.where(both, divergence * (-sharpness / mean.clamp(min=1e-6)), -1e30)
        losses = functional.cross_entropy(logits, own, reduction="none")
        return torch.where(counted, losses, 0).sum() / (2 * pairs).clamp(min=1)
