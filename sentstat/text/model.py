"""A trained sentence model as the encoder needs it, and its file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from sentstat.arrays import Array, Bytes, Floats
from sentstat.errors import SentstatError
from sentstat.heads import StoredHead
from sentstat.storage.tensors import Format, fingerprint
from sentstat.text.folding import FoldTable
from sentstat.text.pooling import CODE_SIZE
from sentstat.text.vocabulary import Vocabulary

MODEL = Format("sentence model", version=2)
BUNDLED = Path(__file__).with_name("english.safetensors")


@dataclass(frozen=True, eq=False)
class SentenceModel:
    """The statistic network, evaluated once for every word.

    table, scales: a * f(x) for each word of the vocabulary and then each row of n-grams, as
        `sentstat.text.table` stores it. weights: each one's a.
    number_weight, unknown_weight: the a of any other word's code, by whether it starts with a digit. 0
        ignores such words.
    typical_kl: the mean KL between random training sentences, the K of `1 - KL / K`.
    provenance: how the model was made. It has no effect on embeddings or the fingerprint.
    """

    vocabulary: Vocabulary
    table: Bytes
    scales: Floats
    weights: Floats
    number_weight: float
    unknown_weight: float
    head: StoredHead
    typical_kl: float
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self._is_consistent():
            raise SentstatError("the parts of the model do not fit together")

    @property
    def size(self) -> int:
        """The number of dimensions of the pooled statistic."""
        return 2 * self.table.shape[1]

    @cached_property
    def row_weights(self) -> Array:
        """`weights`, indexed by any row that the tokeniser gives: `NUMBER` and `UNKNOWN` too."""
        return np.append(self.weights, [self.number_weight, self.unknown_weight])

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @property
    def language(self) -> str:
        """The ISO 639-1 code of the language that it was trained on."""
        return str(self.provenance.get("language", "en"))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the model: only embeddings with the same fingerprint can be compared."""
        return fingerprint(self._arrays(), self._settings())

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """The bundled model goes to worker processes by name, since they have it too."""
        if self.fingerprint == bundled_model().fingerprint:
            return _load_bundled, (self.fingerprint,)
        return super().__reduce_ex__(protocol)

    def save(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        MODEL.save(path, *self.stored(), inputs)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arrays and the description that a file holds."""
        extra = {"fingerprint": self.fingerprint, "provenance": self.provenance}
        return self._arrays(), self._settings() | extra

    @classmethod
    def load(cls, path: Path) -> "SentenceModel":
        return cls.from_stored(*MODEL.load(path), path)

    @classmethod
    def from_stored(
        cls, arrays: dict[str, Any], description: dict[str, Any], path: Path
    ) -> "SentenceModel":
        """The inverse of `stored`, for any version. Raises `SentstatError`, naming `path`, for a misfit."""
        try:
            if "once" in description:  # Version 1, which has no identifiers and guesses no words.
                counting = "once" if description["once"] else "every"
                description |= {"counting": counting, "identifiers": False, "ngrams": 0}
                arrays["edits"] = np.empty(0, np.uint32)
            vocabulary = Vocabulary(
                folding=FoldTable(arrays["fold/entries"], arrays["fold/strings"]),
                counting=description["counting"],
                identifiers=bool(description["identifiers"]),
                ngrams=int(description["ngrams"]),
                **{name: arrays[name] for name in _VOCABULARY_ARRAYS},
            )
            model = cls(
                vocabulary=vocabulary,
                **{name: arrays[name] for name in _WORD_ARRAYS},
                number_weight=float(description["number_weight"]),
                unknown_weight=float(description["unknown_weight"]),
                head=StoredHead.from_arrays(description["head"], arrays),
                typical_kl=float(description["typical_kl"]),
                provenance=description["provenance"],
            )
            # The file's checksum covers the stored fingerprint, and computing it again would be slow.
            vars(model)["fingerprint"] = description["fingerprint"]
        except (KeyError, TypeError, ValueError) as error:
            raise SentstatError(f"{path} is damaged: its parts do not fit together") from error
        return model

    def _arrays(self) -> dict[str, Any]:
        folding = self.vocabulary.folding
        return (
            {name: getattr(self, name) for name in _WORD_ARRAYS}
            | {name: getattr(self.vocabulary, name) for name in _VOCABULARY_ARRAYS}
            | {"fold/entries": folding.entries, "fold/strings": folding.strings}
            | self.head.arrays()
        )

    def _settings(self) -> dict[str, Any]:
        return (
            {"head": self.head.name}
            | {
                name: getattr(self, name)
                for name in ("number_weight", "unknown_weight", "typical_kl")
            }
            | {
                name: getattr(self.vocabulary, name)
                for name in ("counting", "identifiers", "ngrams")
            }
        )

    def _is_consistent(self) -> bool:
        """Whether the arrays have the types and shapes that the kernel, which checks no bounds, needs."""
        count = len(self.vocabulary) + self.vocabulary.ngrams
        return bool(
            all(getattr(self, name).dtype == kind for name, kind in _WORD_ARRAYS.items())
            and self.vocabulary.is_consistent()
            and self.scales.shape == self.weights.shape == (count,)
            and self.table.shape[:-1] == (count,)
            and self.size >= CODE_SIZE
            and np.isfinite([self.scales, self.weights]).all()
            and 0 <= self.number_weight < np.inf
            and 0 <= self.unknown_weight < np.inf
            and 0 < self.typical_kl < np.inf
            and self.head.accepts(self.size)
        )


@cache
def bundled_model() -> SentenceModel:
    return SentenceModel.load(BUNDLED)


def _load_bundled(fingerprint: str) -> SentenceModel:
    if fingerprint != bundled_model().fingerprint:
        raise SentstatError(f"model {fingerprint} is not the one bundled with this sentstat")
    return bundled_model()


_VOCABULARY_ARRAYS = ("spelling", "keys", "edits")
_WORD_ARRAYS = {
    "table": np.uint8,
    "scales": np.float32,
    "weights": np.float32,
}
