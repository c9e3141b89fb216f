"""The settings of a sentence model. They were chosen with `python -m benchmarks.work --development`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

DEFAULT_VECTORS = "en_core_web_lg"
WIKIPEDIA = "wikimedia/wikipedia:20231101.{language}"


class Preset(StrEnum):
    DEFAULT = "default"
    POSTER = "poster"


@dataclass(frozen=True)
class Recipe:
    """Each switch is one step from the poster's configuration to the default.

    whiten: centre and whiten the vectors under general word frequencies, at unit length.
    weighted: weight words by their information, and count a repeat for less; else every token is 1.
    identity: give each stem a code of its own, blend the vectors of words with one stem, and give
        numbers and unknown words a code alone; else unknown words are ignored.
    sphere: keep f(x) near x and the mean on a sphere; else a free network and posterior.
    contrast: first learn from the corpus which neighbouring words name different things.
    repeats: with `weighted`, a word that occurs n times counts 1 + ln(n) times, and not once.
    identifiers: keep marks and the signs of `c++`, divide `getUserName`, and draw the vocabulary from
        the vectors' own order too, which knows more technical words.
    spelling: learn to understand unknown words, and leave misspellings out of the vocabulary.
    information_power, length_power, noun_power: a word's weight is the product of these powers of its
        information, its vector's length, and how often it follows an article.
    number_weight, negation_weight, unknown_weight: with `weighted`, the weights of these words.
    rare_contrast, rare_code: for rare words, the share of a contrast that is applied, and the length of
        a further code of the stem.
    exponent: with `sphere`, precision grows with this power of the evidence. The faster it grows, the
        more a difference in length counts in the KL, against one in meaning.
    reach, width: with `sphere`, the most that an MLP may move a word, and its hidden units. 0 has none.
    The next four are those of `sentstat.core.Objective`.
    """

    whiten: bool = True
    weighted: bool = True
    identity: bool = True
    sphere: bool = True
    contrast: bool = True
    repeats: bool = True
    identifiers: bool = True
    spelling: bool = True
    information_power: float = 0.8
    length_power: float = 0.2
    noun_power: float = 0.1
    number_weight: float = 0.8
    negation_weight: float = 0.7
    unknown_weight: float = 0.8
    rare_contrast: float = 0.3
    rare_code: float = 0.4
    exponent: float = 0.002
    reach: float = 0.0
    width: int = 64
    bound_weight: float = 0.02
    bound_share: float = 0.125
    split_weight: float = 0.0
    context_weight: float = 0.1
    vocabulary: int = 100_000
    batch: int = 256
    learning_rate: float = 1e-3


FOR_PAIRS: dict[str, Any] = {
    "repeats": False,
    "identifiers": False,
    "spelling": False,
    "information_power": 1.0,
    "length_power": 0.35,
    "noun_power": 0.0,
    "number_weight": 1.5,
    "negation_weight": 1.0,
    "unknown_weight": 0.8,
    "rare_contrast": 1.0,
    "rare_code": 0.0,
    "exponent": 0.05,
}
"""Settings that suit sentence pairs alone. A checkpoint that does not record them has these."""

RECIPES = {
    Preset.DEFAULT: Recipe(),
    Preset.POSTER: Recipe(
        **FOR_PAIRS,
        whiten=False,
        weighted=False,
        identity=False,
        sphere=False,
        contrast=False,
        bound_weight=1.0,
        bound_share=1.0,
        context_weight=1.0,
    ),
}
