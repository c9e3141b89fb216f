"""Diagonal Gaussians and the KL divergence between them, in NumPy or torch."""

from dataclasses import dataclass
from typing import Any

from sentstat.arrays import Array, namespace


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A batch of diagonal Gaussians: `mean` and `variance` are both (n, d)."""

    mean: Array
    variance: Array

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> "Gaussian":
        return Gaussian(self.mean[rows], self.variance[rows])

    @classmethod
    def from_outputs(cls, outputs: Array) -> "Gaussian":
        """Read a network's (..., 2d) outputs as means, then log-variances."""
        size = outputs.shape[-1] // 2
        xp = namespace(outputs)
        # A soft limit keeps exp finite without the dead gradient of a clamp.
        return cls(outputs[..., :size], xp.exp(14 * xp.tanh(outputs[..., size:] / 14)))

    def prior(self) -> "Gaussian":
        """The standard normal of the same shape."""
        xp = namespace(self.mean)
        return Gaussian(xp.zeros_like(self.mean), xp.ones_like(self.variance))


def kl(q: Gaussian, p: Gaussian) -> Array:
    """KL(q_i || p_i), summed over the last axis. The other axes broadcast."""
    ratio = q.variance / p.variance
    spread = ratio - 1 - namespace(ratio).log(ratio)
    return 0.5 * (spread + (q.mean - p.mean) ** 2 / p.variance).sum(-1)


def kl_matrix(q: Gaussian, p: Gaussian) -> Array:
    """KL(q_i || p_j) for every pair, as one matrix product: (..., n, m)."""
    xp = namespace(q.mean)
    precision = 1 / p.variance
    moments = xp.concatenate([q.variance + q.mean**2, q.mean], axis=-1)
    natural = xp.concatenate([0.5 * precision, -p.mean * precision], axis=-1)
    entropy = 0.5 * (1 + xp.log(q.variance)).sum(-1)
    normaliser = 0.5 * (p.mean**2 * precision + xp.log(p.variance)).sum(-1)
    divergence = moments @ natural.swapaxes(-1, -2)
    divergence += normaliser[..., None, :]
    divergence -= entropy[..., None]
    return divergence
