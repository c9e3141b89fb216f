"""The sentence encoder."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from sentstat.arrays import Floats, unit_rows
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian, coefficients, kl, moments
from sentstat.parallel import map_blocks
from sentstat.sets import Statistics
from sentstat.strings import Texts, as_list, check_texts
from sentstat.text.model import SentenceModel, bundled_model
from sentstat.text.pooling import UNIT, Tables, compiled_pool
from sentstat.text.vocabulary import Tokens, join

if TYPE_CHECKING:
    from sentstat.corpus.reader import Corpus

Comparable: TypeAlias = Texts | Gaussian

_BLOCK_CHARACTERS = 100_000
_BLOCK_TEXTS = 1024
_FLOAT = np.dtype(np.float32)


class Encoder:
    """Maps texts to the posteriors q(c|words) of a Neural Statistician, and compares them.

    `Encoder.load()` makes one from a stored `model`. A text's result has the same bits alone, in any
    batch and with any number of `threads`, which defaults to every core. One encoder is safe to share
    between threads. `dimensions` is the length of an embedding.

    A `Comparable` is texts, or the `Gaussian` of their posteriors. Posteriors with other dimensions than
    this model's raise `SentstatError`.
    """

    def __init__(self, model: SentenceModel, *, threads: int | None = None) -> None:
        if not isinstance(model, SentenceModel):
            raise SentstatError(
                "call Encoder.load() for the bundled model, or Encoder.load(path) for a saved one"
            )
        if threads is not None and threads < 1:
            raise SentstatError(f"threads must be at least 1, not {threads}")
        self.model = model
        self.threads = threads
        constants = np.column_stack([np.append(model.scales, [0, 0]), model.row_weights])
        self._tables = Tables(model.vocabulary.tables, model.table, constants.astype(np.float32))
        self._size = model.size
        self._mean_is_direction = model.head.keeps_direction
        self._probe = model.head.probe(model.size)
        self.dimensions: int = self._probe.mean.shape[1]
        """The length of an embedding."""

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        threads: int | None = None,
        fingerprint: str | None = None,
    ) -> "Encoder":
        """Returns an encoder of the model at `path`, or else of the bundled English model.

        It encodes on up to `threads` threads. Raises `SentstatError` if the file is not a whole model or,
        given the `fingerprint` of the model that made some stored vectors, if this is another one.
        """
        model = bundled_model() if path is None else SentenceModel.load(Path(path))
        if fingerprint not in (None, model.fingerprint):
            raise SentstatError(
                f"{path or 'the bundled model'} has the fingerprint {model.fingerprint}, not "
                f"{fingerprint}; load the model that made your vectors, or embed your texts again"
            )
        return cls(model, threads=threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, whole or not at all. Raises `SentstatError` if it cannot."""
        self.model.save(Path(path))

    def adapt(self, corpus: "Corpus") -> "Encoder":
        """Returns a new encoder that has learned the words of a `corpus`, which may hold documents.

        It needs no labels, and its model holds words of the corpus. Raises `SentstatError` if the corpus
        cannot be read or has no words.
        """
        from sentstat.adapt.learning import adapt

        return adapt(self, corpus).encoder

    @property
    def fingerprint(self) -> str:
        """Identifies the model: only embeddings with the same fingerprint can be compared."""
        return self.model.fingerprint

    def encode(self, texts: Texts) -> Floats:
        """Returns an embedding for each of the `texts`, (n, d): its posterior's mean at unit length.

        A text with no words gets zeros.
        """
        if self._mean_is_direction:
            return self._totals(texts if type(texts) is list else as_list(texts), UNIT)
        return unit_rows(self.posterior(texts).mean)

    def _encode_joined(self, source: bytes, count: int) -> Floats:
        """`encode` on this thread, of `count` texts that `sentstat.text.vocabulary.join` has joined."""
        totals, evidence = self._empty(count)
        if self._mean_is_direction:
            compiled_pool()(source, self._tables.address, totals, UNIT)
            return totals
        compiled_pool()(source, self._tables.address, totals, evidence)
        return unit_rows(self.model.head(Statistics(totals, evidence)).mean)

    def statistics(self, texts: Texts) -> Statistics:
        """Returns the pooled statistic of each of the `texts`. Those of a group add up to the group's."""
        evidence = np.empty(len(items := as_list(texts)), np.float32)
        return Statistics(self._totals(items, evidence), evidence)

    def posterior(self, texts: Texts) -> Gaussian:
        """Returns q(c|text) for each of the `texts`, with mean and variance each (n, d).

        A text with no words gets the prior. The variance is read-only: where a text has one for all
        dimensions, it is stored once.
        """
        items = as_list(texts)
        width = 1 if self._probe.is_isotropic else self.dimensions
        mean, variance = (np.empty((len(items), n), np.float32) for n in (self.dimensions, width))

        def work(block: slice) -> None:
            q = self._posterior_of(items, block)
            mean[block], variance[block] = q.mean, q.variance[:, :width]

        self._in_blocks(work, items)
        return Gaussian(mean, np.broadcast_to(variance, mean.shape))

    def divergence(self, a: Comparable, b: Comparable) -> Floats:
        """Returns KL(q(c|b_i) || q(c|a_i)) in nats for each pair from `a` and `b`, (n,).

        Raises `SentstatError` if their lengths differ.
        """
        return self._pairwise(a, b, lambda p, q: kl(q, p))

    def similarity_pairwise(self, a: Comparable, b: Comparable) -> Floats:
        """Returns `1 - divergence / K` for each pair from `a` and `b`, (n,).

        K is the mean KL between random sentences, so the score is 1 for the same words and about 0 for
        unrelated text. It is not symmetric and has no lower bound. It is 0 where either text has no
        words. Raises `SentstatError` if the lengths differ.
        """

        def measure(p: Gaussian, q: Gaussian) -> Floats:
            return np.where(is_prior(p) | is_prior(q), 0, 1 - kl(q, p) / self.model.typical_kl)

        return self._pairwise(a, b, measure)

    def similarity(self, a: Comparable, b: Comparable) -> Floats:
        """Returns the score of `similarity_pairwise` for each of `a` with each of `b`, (n, m)."""
        sides = self._checked(a), self._checked(b)
        isotropic = all(
            (side if isinstance(side, Gaussian) else self._probe).is_isotropic for side in sides
        )
        queries = self._vectors(sides[0], self._as_queries, isotropic)
        scores = queries @ self._vectors(sides[1], moments, isotropic).T
        return np.minimum(scores, 1, out=scores)  # Rounding can take a KL just under 0.

    def query_vectors(self, texts: Comparable) -> Floats:
        """Returns a vector for each of the `texts`, to search a vector store with.

        Its inner product with one of `document_vectors` is their `similarity`. A text with no words gets
        zeros.
        """
        return self._vectors(self._checked(texts), self._as_queries, self._probe.is_isotropic)

    def document_vectors(self, texts: Comparable) -> Floats:
        """Returns a vector for each of the `texts`, to store and then search with `query_vectors`."""
        return self._vectors(self._checked(texts), moments, self._probe.is_isotropic)

    def tokenize(self, texts: Texts, *, repeats: bool = False) -> Tokens:
        """Returns the distinct words of each of the `texts`, or with `repeats` all of them."""
        return self.model.vocabulary.tokenize(as_list(texts), repeats=repeats)

    def __reduce__(self) -> Any:
        return partial(Encoder, threads=self.threads), (self.model,)

    def _empty(self, count: int) -> tuple[Floats, Floats]:
        return np.empty((count, self._size), np.float32), np.empty(count, np.float32)

    def _totals(self, texts: list[str], evidence: Floats) -> Floats:
        """Each text's pooled sum. Fills in `evidence`, unless that is `UNIT`."""
        totals = np.empty((count := len(texts), self._size), _FLOAT)
        # Planning blocks would cost more than a few short texts do.
        if count == 1 or (1 < count <= 128 and type(texts[0]) is str and len(texts[0]) < 1000):
            compiled_pool()(join(texts), self._tables.address, totals, evidence)
        else:
            self._in_blocks(partial(self._pool, texts, totals, evidence), texts)
        return totals

    def _pool(self, texts: list[str], totals: Floats, evidence: Floats, block: slice) -> None:
        source = join(texts[block], block.start)
        compiled_pool()(source, self._tables.address, totals[block], evidence[block])

    def _posterior_of(self, side: list[str] | Gaussian, block: slice) -> Gaussian:
        if isinstance(side, Gaussian):
            return side[block]
        totals, evidence = self._empty(block.stop - block.start)
        compiled_pool()(join(side[block], block.start), self._tables.address, totals, evidence)
        return self.model.head(Statistics(totals, evidence))

    def _as_queries(self, p: Gaussian, isotropic: bool) -> Floats:
        vectors = coefficients(p, isotropic) * np.float32(-1 / self.model.typical_kl)
        vectors[:, -1] += 1
        return vectors

    def _vectors(
        self, side: list[str] | Gaussian, form: Callable[[Gaussian, bool], Floats], isotropic: bool
    ) -> Floats:
        width = self.dimensions + 3 if isotropic else 2 * self.dimensions + 2
        vectors = np.empty((len(side), width), np.float32)

        def work(block: slice) -> None:
            q = self._posterior_of(side, block)
            vectors[block] = form(q, isotropic)
            vectors[block][is_prior(q)] = 0

        self._in_blocks(work, side)
        return vectors

    def _pairwise(
        self, a: Comparable, b: Comparable, measure: Callable[[Gaussian, Gaussian], Floats]
    ) -> Floats:
        left, right = self._checked(a), self._checked(b)
        if len(left) != len(right):
            raise SentstatError(f"cannot pair {len(left)} texts with {len(right)}")
        result = np.empty(len(left), np.float32)

        def work(block: slice) -> None:
            result[block] = measure(*(self._posterior_of(side, block) for side in (left, right)))

        self._in_blocks(work, left)
        return result

    def _checked(self, side: Comparable) -> list[str] | Gaussian:
        if not isinstance(side, Gaussian):
            return as_list(side)
        if side.mean.shape[-1] != self.dimensions:
            raise SentstatError(
                f"these posteriors have {side.mean.shape[-1]} dimensions and this model's have "
                f"{self.dimensions}"
            )
        return side[None] if side.mean.ndim == 1 else side

    def _in_blocks(self, work: Callable[[slice], None], items: list[str] | Gaussian) -> None:
        """Share out blocks whose text fits in a core's cache, judging by a sample of the texts."""
        size = _BLOCK_TEXTS
        if isinstance(items, list) and items:
            sample = items[:: 1 + len(items) // 64]
            try:
                length = 1 + sum(map(len, sample)) // len(sample)
            except TypeError:
                check_texts(items)
                raise
            size = min(size, 1 + _BLOCK_CHARACTERS // length)
        map_blocks(work, len(items), size, self.threads)


def is_prior(posteriors: Gaussian) -> Any:
    """Which posteriors are those of a text with no words, (n,)."""
    suspects = (posteriors.mean[:, 0] == 0) & (posteriors.variance[:, 0] == 1)
    suspects[suspects] = ~posteriors.mean[suspects].any(1)
    return suspects
