"""Heads: the step from a set's pooled statistic to q(c|D), in NumPy or torch.

Every head gives the standard normal prior for an empty set.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sentstat.arrays import Array, namespace, squared_lengths
from sentstat.gaussian import Gaussian
from sentstat.sets import Statistics

Parameters: TypeAlias = Mapping[str, Array]

_TINY = 1e-20


def sphere(parameters: Parameters, statistics: Statistics) -> Gaussian:
    """The mean is the pooled sum at a fixed `radius`, so only its direction counts."""
    total = statistics.total
    scale = parameters["radius"] / (squared_lengths(total) + _TINY) ** 0.5
    return Gaussian(total * scale[..., None], _variance(parameters, statistics))


def average(parameters: Parameters, statistics: Statistics) -> Gaussian:
    """The mean is the average of f(x)."""
    return Gaussian(_pooled_mean(statistics), _variance(parameters, statistics))


def dense(parameters: Parameters, statistics: Statistics) -> Gaussian:
    """The paper's head: dense layers read the average and the set's size, and give both moments.

    Its parameters are `size_weight`, then `weight0`, `bias0`, `weight1` and so on.
    """
    xp = namespace(statistics.total)
    evidence = statistics.evidence[..., None, None]
    # One product for each row: BLAS would otherwise round a row according to its batch.
    hidden = _pooled_mean(statistics)[..., None, :] @ parameters["weight0"] + parameters["bias0"]
    hidden = hidden + xp.log1p(evidence) * parameters["size_weight"]
    for layer in range(1, len(parameters) // 2):
        hidden = hidden.clip(min=0) @ parameters[f"weight{layer}"] + parameters[f"bias{layer}"]
    return Gaussian.from_outputs((hidden * (evidence > 0))[..., 0, :])


HEADS: Mapping[str, Callable[[Parameters, Statistics], Gaussian]] = {
    head.__name__: head for head in (sphere, average, dense)
}
"""The heads by the names that model files use."""


@dataclass(frozen=True, eq=False)
class StoredHead:
    """A head by name with its NumPy parameters, as files hold it."""

    name: str
    parameters: Parameters

    def __call__(self, statistics: Statistics) -> Gaussian:
        return HEADS[self.name](self.parameters, statistics)

    @classmethod
    def from_arrays(cls, name: str, arrays: Parameters) -> "StoredHead":
        own = (key for key in arrays if key.startswith("head/"))
        return cls(name, {key.removeprefix("head/"): arrays[key] for key in own})

    def arrays(self) -> dict[str, Array]:
        return {f"head/{key}": value for key, value in self.parameters.items()}

    @property
    def keeps_direction(self) -> bool:
        """Whether the mean is a multiple of the pooled sum."""
        return HEADS[self.name] is not dense

    def accepts(self, size: int) -> bool:
        """Whether a statistic of `size` dimensions gives a proper float32 Gaussian."""
        try:
            with np.errstate(all="ignore"):
                q = self.probe(size)
                both = np.stack([q.mean, np.log(q.variance)])
        except (KeyError, ValueError):
            return False
        return both.shape[:-1] == (2, 2) and both.dtype == np.float32 and np.isfinite(both).all()

    def probe(self, size: int) -> Gaussian:
        """Two posteriors from statistics of `size` dimensions, which show the form of all."""
        return self(Statistics(np.ones((2, size), np.float32), np.ones(2, np.float32)))


def _pooled_mean(statistics: Statistics) -> Array:
    return statistics.total / (statistics.evidence[..., None] + _TINY)


def _variance(parameters: Parameters, statistics: Statistics) -> Array:
    """Precision is 1 + exp(log_precision) * evidence ** exponent, by dimension or for all alike."""
    xp = namespace(statistics.total)
    growth = statistics.evidence[..., None] ** parameters["exponent"]
    variance = 1 / (1 + xp.exp(parameters["log_precision"]) * growth)
    return xp.broadcast_to(variance, statistics.total.shape)
