"""Exact nearest neighbours by inner product, over rows that stream past."""

import numpy as np

from sentstat.arrays import Array, Floats, Indices
from sentstat.parallel import map_blocks, serial_blas

# A matrix product's rounding depends on a row's place in the block, so scores this close are ties.
_SCORE_STEP = 2.0**-17
_QUERIES, _ROWS = 1024, 1024  # A thread scores this many queries against this many rows at a time.


class Nearest:
    """Each query's `k` largest inner products with rows that come a block at a time.

    A vector of zeros matches nothing. Only scores above a query's k-th best so far are kept.
    """

    def __init__(self, queries: Floats, k: int, threads: int | None) -> None:
        self._queries, self._k, self._threads = queries, k, threads
        self._cutoffs = np.where(queries.any(1), -np.inf, np.inf).astype(np.float32)
        none = np.empty(0, np.int64)
        self._parts: list[tuple[Array, Array, Array]] = [(none, none, np.empty(0, np.float32))]

    def offer(self, start: int, rows: Floats) -> Indices:
        """`rows` are numbered from `start`. Returns those that are among some query's best so far."""
        entered = np.zeros(len(rows), bool)

        def work(block: slice) -> None:
            wordless = np.flatnonzero(rows[block, -1] == 0)
            wordless = wordless[~rows[block][wordless].any(1)]
            for first in range(0, len(self._queries), _QUERIES):
                scores = self._queries[first : first + _QUERIES] @ rows[block].T
                scores[:, wordless] = -np.inf
                places = np.flatnonzero(scores > self._cutoffs[first : first + _QUERIES, None])
                if len(places) > 2 * self._k * len(scores):
                    places = _best_places(scores, self._k)
                    places = places[
                        scores.ravel()[places] > self._cutoffs[first + places // scores.shape[1]]
                    ]
                query, row = np.divmod(places, scores.shape[1])
                rounded = np.rint(scores[query, row] / _SCORE_STEP) * _SCORE_STEP
                self._parts.append((first + query, start + block.start + row, rounded))
                entered[block][row] = True

        with serial_blas():
            map_blocks(work, len(rows), _ROWS, self._threads)
        settled, *pending = (len(part[0]) for part in self._parts)
        if 4 * sum(pending) > settled:
            self.result()
        return start + np.flatnonzero(entered)

    def result(self) -> tuple[Indices, Indices, Floats]:
        """Queries, rows and scores: by query, then best first, then earliest first."""
        queries, rows, scores = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((rows, -scores, queries))
        ranks = np.arange(len(order)) - np.searchsorted(queries[order], queries[order])
        last, order = order[ranks == self._k - 1], order[ranks < self._k]
        self._cutoffs[queries[last]] = scores[last] + _SCORE_STEP / 2
        self._parts = [(queries[order], rows[order], scores[order])]
        return self._parts[0]


def _best_places(scores: Floats, k: int) -> Indices:
    """The flat places of each row's `k` largest scores. Of tied ones, only the first `k` are taken."""
    least = np.partition(scores, -k)[:, -k, None]
    chosen, tied = (
        scores > least + _SCORE_STEP,
        np.abs(scores - least.clip(min=-1e30)) <= _SCORE_STEP,
    )
    crowded = np.flatnonzero(tied.sum(1) > k)
    tied[crowded] &= tied[crowded].cumsum(1, np.int16) <= k
    return np.flatnonzero(chosen | tied)
