"""The pooled statistic of a set, and the few-shot and summary rules built on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from sentstat.arrays import Array, namespace
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian, kl, kl_matrix

_BLOCK = 256  # Candidates that are scored at a time, so that they stay in a core's cache.


@dataclass(frozen=True, eq=False)
class Statistics:
    """The sufficient statistics of some sets. Those of disjoint sets add with `+`.

    With weights a, `total` (..., d) is the sum of a * f(x) and `evidence` (...) the sum of a ** 2. An
    empty set has zeros in both.
    """

    total: Array
    evidence: Array

    def __len__(self) -> int:
        return len(self.evidence)

    def __getitem__(self, rows: Any) -> "Statistics":
        return Statistics(self.total[rows], self.evidence[rows])

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.total + other.total, self.evidence + other.evidence)

    def reshape(self, *shape: int) -> "Statistics":
        """Returns the same sets, with their batch axes in this `shape`."""
        return Statistics(self.total.reshape(*shape, -1), self.evidence.reshape(shape))

    def at_evidence(self, evidence: Array) -> "Statistics":
        """Returns the same averages with this `evidence`, so that sets of any size compare fairly."""
        factor = evidence / self.evidence.clip(min=1e-20) * (self.evidence > 0)
        return Statistics(self.total * factor[..., None], self.evidence * factor)

    def union(self) -> "Statistics":
        """Returns the sets merged along the last batch axis: (..., n) sets become (...)."""
        return Statistics(self.total.sum(-2), self.evidence.sum(-1))


Head: TypeAlias = Callable[[Statistics], Gaussian]


def few_shot_divergence(classes: Statistics, queries: Statistics, head: Head) -> Array:
    """KL(q(c|D_i) || q(c|x)) as (..., queries, classes). The smallest names the class."""
    return kl_matrix(head(classes), head(queries)).swapaxes(-1, -2)


def summary_divergence(whole: Statistics, summary: Statistics, head: Head) -> Array:
    """KL(q(c|D) || q(c|S)), which a good summary S of D makes small."""
    return kl(head(whole), head(summary))


def summarize(
    elements: Statistics,
    size: int,
    head: Head,
    *,
    whole: Statistics | None = None,
    allowed: Array = None,
    sweeps: int = 4,
) -> Array:
    """Choose `size` elements of each set with a small `summary_divergence`.

    `elements` holds the statistics of single elements, (sets, n); `whole`, (sets,), is by default their
    union. The first sweep is greedy forward selection; each later one offers every place to the best
    element outside the summary. `allowed`, (size, n), may say which elements each place can take.
    Returns indices, (sets, size).
    """
    sets, count = elements.evidence.shape
    if not 1 <= size <= count:
        raise SentstatError(f"cannot summarize {count} elements by {size}")
    xp = namespace(elements.total)
    whole = (elements.union() if whole is None else whole)[:, None]
    rows = xp.arange(sets)[:, None]
    chosen = xp.zeros_like(elements.evidence[:, :size], dtype=xp.int64)
    every = xp.arange(count)
    for sweep in range(sweeps):
        before = chosen + 0
        for place in range(size):
            others = chosen[:, [i for i in range(size if sweep else place) if i != place]]
            rest = elements[rows, others].union()[:, None]
            divergence = xp.full_like(elements.evidence, xp.inf)
            for start in range(0, count, _BLOCK):
                block = slice(start, start + _BLOCK)
                wanted = block if allowed is None else every[block][allowed[place, block]]
                if allowed is None or allowed[place, block].any():
                    divergence[:, wanted] = summary_divergence(
                        whole, rest + elements[:, wanted], head
                    )
            divergence[rows, others] = xp.inf
            chosen[:, place] = divergence.argmin(-1)
        if sweep and (chosen == before).all():
            break
    return chosen
