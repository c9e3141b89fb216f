"""Diagonal Gaussians and the KL divergence between them, in NumPy or torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sentstat.arrays import Array, namespace, squared_lengths


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A batch of diagonal Gaussians: `mean` and `variance` are both (n, d).

    Its length is n, and indexing it selects rows.
    """

    mean: Array
    variance: Array

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> "Gaussian":
        mean = self.mean[rows]
        if (
            isinstance(rows, np.ndarray)
            and isinstance(mean, np.ndarray)
            and mean.ndim == 2
            and self.is_isotropic
        ):
            return Gaussian(mean, np.broadcast_to(self.variance[..., :1][rows], mean.shape))
        return Gaussian(mean, self.variance[rows])

    @classmethod
    def from_outputs(cls, outputs: Array) -> "Gaussian":
        """Returns the Gaussians of a network's `outputs` (..., 2d): means, then log-variances."""
        size = outputs.shape[-1] // 2
        xp = namespace(outputs)
        # A soft limit keeps exp finite without the dead gradient of a clamp.
        return cls(outputs[..., :size], xp.exp(14 * xp.tanh(outputs[..., size:] / 14)))

    @property
    def is_isotropic(self) -> bool:
        """Whether each row's variance is a view of one number, which makes a KL cheaper."""
        xp = namespace(self.variance)
        return (self.variance.strides if xp is np else self.variance.stride())[-1] == 0

    def prior(self) -> "Gaussian":
        """Returns standard normals of the same shape."""
        xp = namespace(self.mean)
        return Gaussian(xp.zeros_like(self.mean), xp.ones_like(self.variance))


def kl(q: Gaussian, p: Gaussian) -> Array:
    """KL(q_i || p_i), summed over the last axis. The other axes broadcast."""
    difference = q.mean - p.mean
    if q.is_isotropic and p.is_isotropic:
        spread = difference.shape[-1] * _spread(q.variance[..., 0] / p.variance[..., 0])
        return 0.5 * (spread + squared_lengths(difference) / p.variance[..., 0])
    return 0.5 * (_spread(q.variance / p.variance) + difference**2 / p.variance).sum(-1)


def kl_matrix(q: Gaussian, p: Gaussian) -> Array:
    """KL(q_i || p_j) for every pair, as one matrix product: (..., n, m)."""
    isotropic = q.is_isotropic and p.is_isotropic
    return moments(q, isotropic) @ coefficients(p, isotropic).swapaxes(-1, -2)


def moments(q: Gaussian, isotropic: bool) -> Array:
    """Rows whose inner product with the `coefficients` of p is KL(q || p).

    They have d + 3 columns if both sides are `isotropic`, and else 2d + 2.
    """
    xp = namespace(q.mean)
    if isotropic:
        second = q.mean.shape[-1] * q.variance[..., :1] + squared_lengths(q.mean)[..., None]
    else:
        second = q.variance + q.mean**2
    entropy = 0.5 * (q.mean.shape[-1] + _log_determinant(q, isotropic))
    return xp.concatenate([q.mean, second, -entropy, xp.ones_like(entropy)], axis=-1)


def coefficients(p: Gaussian, isotropic: bool) -> Array:
    """The other side of `moments`."""
    xp = namespace(p.mean)
    precision = 1 / (p.variance[..., :1] if isotropic else p.variance)
    linear = p.mean * -precision
    if isotropic:
        squares = squared_lengths(p.mean)[..., None] * precision
    else:
        squares = -(linear * p.mean).sum(-1)[..., None]
    normaliser = 0.5 * (squares + _log_determinant(p, isotropic))
    return xp.concatenate([linear, 0.5 * precision, xp.ones_like(squares), normaliser], axis=-1)


def _spread(ratio: Array) -> Array:
    return ratio - 1 - namespace(ratio).log(ratio)


def _log_determinant(q: Gaussian, isotropic: bool) -> Array:
    log = namespace(q.variance).log
    if isotropic:
        return q.mean.shape[-1] * log(q.variance[..., :1])
    return log(q.variance).sum(-1)[..., None]
