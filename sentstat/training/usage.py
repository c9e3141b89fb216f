"""What the corpus shows about single words: which are nouns, and which are only misspellings."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sentstat.arrays import Array, Floats, unit_rows
from sentstat.text.pieces import MISSPELT
from sentstat.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from sentstat.training.lexicon import Lexicon

# Articles, and "of". In any other language the weights stay as they are.
_BEFORE_NOUNS = {
    "de": "der die das den dem des ein eine einer einem einen eines von",
    "en": "the a an of",
    "es": "el la los las un una de del",
    "fr": "le la l les un une de du des",
    "it": "il lo la l i gli le un una di del",
    "nl": "de het een van",
    "pt": "o a os as um uma de do da",
}
_PRIOR_OCCURRENCES, _FLOOR = 30, 0.2
# A misspelling is rare in edited text, far rarer than its word, and used in the same way.
_SELDOM = 15
_ESTABLISHED = 100
_RATIO = 100
_LEAST_COSINE = 0.25
_LEAST_LETTERS = 7
_LEAST_RANK = 5000


def weigh_nouns(lexicon: "Lexicon", sentences: Iterable[list[str]], power: float) -> "Lexicon":
    """The lexicon with more weight on the words that often follow an article, and less on the others.

    Those are nouns and their adjectives, which say what a text is about; `obtained` and `however` do not.
    """
    vocabulary, size = lexicon.vocabulary, len(lexicon.words)
    articles = vocabulary.tokenize([_BEFORE_NOUNS.get(lexicon.language, "")]).keys
    occurrences, after = np.zeros(size + 2), np.zeros(size + 2)
    for chunk in sentences:
        tokens = vocabulary.tokenize(chunk, repeats=True)
        np.add.at(occurrences, tokens.rows, 1)
        np.add.at(after, tokens.rows[1:][np.isin(tokens.keys[:-1], articles)], 1)
    occurrences, after = occurrences[:size], after[:size]
    if not after.any():
        return lexicon
    usual = after.sum() / occurrences.sum()
    relative = (after / usual + _PRIOR_OCCURRENCES) / (occurrences + _PRIOR_OCCURRENCES)
    factors = np.where(lexicon.held, 1, ((relative + _FLOOR) / (1 + _FLOOR)) ** power)
    return replace(lexicon, weights=(lexicon.weights * factors).astype(np.float32))


def misspellings(
    rules: Vocabulary, words: list[str], vectors: Floats, counts: Array
) -> NDArray[np.bool_]:
    """Which of these words, commonest first, misspell another. The corpus holds them `counts` times.

    Word vectors from the web put `recieve` among other misspellings, far from `receive`. Left out of the
    vocabulary, it is read as `receive`.
    """
    found, established = np.zeros(len(words), bool), np.flatnonzero(counts >= _ESTABLISHED)
    long = np.array([len(word) >= _LEAST_LETTERS for word in words])
    suspects = np.flatnonzero((counts < _SELDOM) & long & (np.arange(len(words)) >= _LEAST_RANK))
    if len(established):
        known = rules.with_words([words[at] for at in established]).with_guessing(
            1, len(established)
        )
        tokens = known.tokenize([words[at] for at in suspects])
        typos = np.flatnonzero(tokens.kinds == MISSPELT)
        typed = suspects[typos]
        meant = established[tokens.pieces.rows[tokens.pieces.offsets[typos]]]
        cosines = (unit_rows(vectors[typed]) * unit_rows(vectors[meant])).sum(1)
        found[typed] = (counts[meant] >= _RATIO * (counts[typed] + 1)) & (cosines >= _LEAST_COSINE)
        found[typed] &= np.array(
            [_outline(words[a]) == _outline(words[b]) for a, b in zip(typed, meant, strict=True)],
            bool,
        )
    return found


def _outline(word: str) -> str:
    """A word without its inner vowels and doubled letters, which is where common misspellings differ."""
    return re.sub(r"(.)\1+", r"\1", word[0] + re.sub("[aeiou]", "", word[1:-1])) + word[-1]
