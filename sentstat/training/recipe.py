"""The settings of a sentence model. All were chosen on STS12-15 and SICK's training split."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_VECTORS = "en_core_web_lg"
WIKIPEDIA = "wikimedia/wikipedia:20231101.{language}"


class Preset(StrEnum):
    DEFAULT = "default"
    POSTER = "poster"


@dataclass(frozen=True)
class Recipe:
    """Each switch is one step from the poster's configuration to the default.

    whiten: centre and whiten the vectors under general word frequencies, at unit length.
    weighted: weight words by their information and count each once; else every token counts as 1.
    identity: give each stem a code of its own, blend the vectors of words with one stem, and give
        numbers and unknown words a code alone; else unknown words are ignored.
    sphere: keep f(x) near x and the mean on a sphere; else a free network and posterior.
    contrast: first learn from the corpus which neighbouring words name different things.
    reach, width: with `sphere`, the most that the MLP may move a word, and its hidden units.
    The next four are those of `sentstat.core.Objective`.
    """

    whiten: bool = True
    weighted: bool = True
    identity: bool = True
    sphere: bool = True
    contrast: bool = True
    reach: float = 0.05
    width: int = 64
    bound_weight: float = 0.02
    bound_share: float = 0.125
    split_weight: float = 0.04
    context_weight: float = 0.1
    vocabulary: int = 100_000
    batch: int = 256
    learning_rate: float = 1e-3


RECIPES = {
    Preset.DEFAULT: Recipe(),
    Preset.POSTER: Recipe(
        whiten=False,
        weighted=False,
        identity=False,
        sphere=False,
        contrast=False,
        bound_weight=1.0,
        bound_share=1.0,
        split_weight=0.0,
        context_weight=1.0,
    ),
}
