"""Which words a text has, and what each adds to a pair's score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sentstat.arrays import Floats, unit_rows
from sentstat.sets import Statistics
from sentstat.text.encoder import Encoder
from sentstat.text.model import SentenceModel
from sentstat.text.pooling import CODE_SIZE, code_entry
from sentstat.text.table import dequantize
from sentstat.text.vocabulary import KINDS, Tokens

_PARTNERS = 4096  # Words of the other text among which a word's partner is looked for.


@dataclass(frozen=True)
class Word:
    """A `word` of a text, which holds it `count` times. Its `weight` includes the repeats.

    - `known`: whether the vocabulary has it.
    - `how`: `known`; `parts`, `unaccented` or `misspelt`, with the words that it was `read_as`; `spelt`,
      by its n-grams; or `code`, if it matches only itself.
    - `term`: in a pair, its part of the score.
    - `partner`: in a pair, the other text's nearest word, if one is at all near.
    """

    word: str
    weight: float
    known: bool
    term: float | None = None
    partner: str | None = None
    how: str = "known"
    read_as: tuple[str, ...] = ()
    count: int = 1


@dataclass(frozen=True)
class Explanation:
    """The words of texts `a` and `b`. Their terms and the `remainder` add up to the `score`."""

    score: float
    remainder: float
    a: list[Word]
    b: list[Word]


def explain(encoder: Encoder, text: str) -> list[Word]:
    """Returns the distinct words of a `text` in order, and how the `encoder` understood each."""
    return _words(encoder, text)[0]


def _words(encoder: Encoder, text: str) -> tuple[list[Word], Statistics]:
    """The words, and what each adds to the text's statistic."""
    tokens = encoder.tokenize([text])
    each = _word_statistics(encoder.model, tokens)
    columns = (np.sqrt(each.evidence).tolist(), tokens.kinds.tolist(), tokens.counts.tolist())
    words = [
        Word(
            word,
            weight,
            KINDS[kind] == "known",
            how=KINDS[kind],
            read_as=tuple(read_as),
            count=count,
        )
        for word, read_as, weight, kind, count in zip(
            tokens.words()[0], tokens.readings(), *columns, strict=True
        )
    ]
    return words, each


def explain_pair(encoder: Encoder, a: str, b: str) -> Explanation:
    """Returns the similarity of texts `a` and `b` by the `encoder`, divided among their words.

    The KL depends on both texts only through the product of their means, and a mean is a sum over words,
    so each text's words share half of that product. The remainder is the score with nothing in common. A
    model with a dense head has no such sum, so there a term is the fall in score without the word.
    """
    both = [_words(encoder, text) for text in (a, b)]
    words, each = [side[0] for side in both], [side[1] for side in both]
    score = float(encoder.similarity_pairwise([a], [b])[0])
    if not all(words):
        return Explanation(score, score, *([replace(w, term=0.0) for w in side] for side in words))
    terms = (_shares if encoder.model.head.keeps_direction else _leave_one_out)(encoder, a, b, each)
    sides = []
    for own, other in ((0, 1), (1, 0)):
        partners = _partners(each[own].total, each[other].total[:_PARTNERS])
        parts = zip(words[own], terms[own].tolist(), partners, strict=True)
        sides.append(
            [
                replace(word, term=term, partner=None if at < 0 else words[other][at].word)
                for word, term, at in parts
            ]
        )
    return Explanation(score, score - sum(sum(side.tolist()) for side in terms), *sides)


def _word_statistics(model: SentenceModel, tokens: Tokens) -> Statistics:
    pieces = tokens.pieces
    weights = (model.row_weights[pieces.rows] * pieces.factors).astype(np.float32)
    scales = model.scales[pieces.rows] * pieces.factors * (pieces.rows >= 0)
    vectors = dequantize(model.table[pieces.rows], scales)
    coded = np.flatnonzero(pieces.rows < 0)[:, None]
    dimensions, values = code_entry.py_func(
        pieces.keys.view(np.int64)[coded], np.arange(CODE_SIZE), model.size
    )
    vectors[coded, dimensions] = values * weights[coded]
    starts = pieces.offsets[:-1]
    return Statistics(np.add.reduceat(vectors, starts), np.add.reduceat(weights**2, starts))


def _shares(encoder: Encoder, a: str, b: str, each: Sequence[Statistics]) -> list[Floats]:
    q, totals = encoder.posterior([a, b]), encoder.statistics([a, b]).total
    scales = np.linalg.norm(q.mean, axis=1) / np.linalg.norm(totals, axis=1).clip(min=1e-20)
    pulls = q.mean[::-1] / (2 * q.variance[0] * encoder.model.typical_kl) * scales[:, None]
    return [words.total @ pull for words, pull in zip(each, pulls, strict=True)]


def _leave_one_out(encoder: Encoder, a: str, b: str, each: Sequence[Statistics]) -> list[Floats]:
    whole, score = encoder.statistics([a, b]), encoder.similarity_pairwise([a], [b])
    first, second = (
        encoder.model.head(
            Statistics(text.total - words.total, (text.evidence - words.evidence).clip(min=0))
        )
        for text, words in zip((whole[:1], whole[1:]), each, strict=True)
    )
    return [
        score - encoder.similarity(first, [b])[:, 0],
        score - encoder.similarity([a], second)[0],
    ]


def _partners(own: Floats, others: Floats) -> list[int]:
    found: list[int] = []
    for start in range(0, len(own), 1024):
        cosines = unit_rows(own[start : start + 1024]) @ unit_rows(others).T
        found += np.where(cosines.max(1) > 0.25, cosines.argmax(1), -1).tolist()
    return found
