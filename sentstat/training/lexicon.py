"""The vocabulary, and what the networks are given for each word: a vector x and a weight a."""

from collections import Counter
from dataclasses import dataclass
from hashlib import shake_128

import numpy as np
import scipy.sparse
import Stemmer
import wordfreq
from numpy.typing import NDArray

from sentstat.arrays import Floats, Indices, Keys, unit_rows
from sentstat.errors import SentstatError
from sentstat.text.folding import build_fold_table
from sentstat.text.tokenizer import tokenize
from sentstat.text.vocabulary import NUMBER, build_slots
from sentstat.training.corpus import Sentences
from sentstat.training.recipe import Recipe
from sentstat.training.vectors import WordVectors

# Frequent, so their information is low, yet each reverses what a sentence says.
_NEGATIONS = {
    "en": ("not", "no", "never", "nobody", "nothing", "none", "neither", "nor", "nowhere")
}
_NEGATION_WEIGHT, _NEGATION_CODE = 1.0, 2.0
_NUMBER_WEIGHT, _UNKNOWN_WEIGHT = 1.5, 0.8
_CODE_STRENGTH = 0.35
_STEM_SHARE = 2.0


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The most frequent words first. `held` marks those whose f(x) stays x.

    Words with one stem have one number in `stems`.
    """

    language: str
    words: list[str]
    stems: Indices
    keys: Keys
    frequencies: NDArray[np.float64]
    inputs: Floats
    weights: Floats
    held: NDArray[np.bool_]
    number_weight: float
    unknown_weight: float
    frequency_source: str


def build_lexicon(
    vectors: WordVectors, corpus: Sentences, language: str, recipe: Recipe
) -> Lexicon:
    rows = _rows_by_word(vectors)
    if recipe.identity:  # Vectors make all numbers alike, so a code of its own serves one better.
        rows = {word: row for word, row in rows.items() if not "0" <= word[0] <= "9"}
    if len(rows) < 2:
        raise SentstatError("the word vectors hold fewer than two usable words")
    words = list(rows)
    frequencies, source = _frequencies(words, corpus, language)
    kept = np.argsort(-frequencies, kind="stable")[: recipe.vocabulary]
    words, frequencies = [words[index] for index in kept], frequencies[kept] + 1e-9
    inputs = vectors.matrix[[rows[word] for word in words]].astype(np.float32)

    weights = np.ones(len(words))
    if recipe.weighted:
        weights = np.maximum(-np.log(frequencies + 1.5e-5) - 2.5, 0.1) / 8
    if recipe.whiten:
        inputs = whitened(inputs, frequencies * weights**2)
        if recipe.weighted:  # A long vector is a word with a definite meaning.
            lengths = np.linalg.norm(inputs, axis=1)
            weights *= (lengths / np.median(lengths)).clip(0.1, 3) ** 0.35
        inputs = unit_rows(inputs)
    negations = np.isin(words, _NEGATIONS.get(language, ())) & recipe.weighted
    weights[negations] = _NEGATION_WEIGHT
    names, stems = np.unique(_stems(words, language), return_inverse=True)
    if recipe.identity:
        centres = stem_vectors(inputs, stems, frequencies)[stems]
        blended = unit_rows(unit_rows(inputs) + _STEM_SHARE * centres)
        inputs = _with_codes(blended, names.tolist(), stems, negations)
    return Lexicon(
        language=language,
        words=words,
        stems=stems,
        keys=tokenize(words, build_fold_table()).keys,
        frequencies=frequencies,
        inputs=inputs,
        weights=weights.astype(np.float32),
        held=negations,
        number_weight=recipe.identity * (_NUMBER_WEIGHT if recipe.weighted else 1.0),
        unknown_weight=recipe.identity * (_UNKNOWN_WEIGHT if recipe.weighted else 1.0),
        frequency_source=source,
    )


def _rows_by_word(vectors: WordVectors) -> dict[str, int]:
    """The vector of each word that the tokeniser can produce. An exact spelling is preferred."""
    lengths = np.linalg.norm(vectors.matrix, axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    rows: dict[str, int] = {}
    split = tokenize(vectors.words, build_fold_table()).words()
    for spelling, words, row in zip(vectors.words, split, vectors.rows.tolist(), strict=True):
        if len(words) == 1 and usable[row] and (words[0] == spelling or words[0] not in rows):
            rows[words[0]] = row
    # Joining can make a word, such as `cannot` from dotted letters, that would split if read again.
    again = tokenize(list(rows), build_fold_table()).words()
    return {
        word: row for (word, row), read in zip(rows.items(), again, strict=True) if read == [word]
    }


def _frequencies(
    words: list[str], corpus: Sentences, language: str
) -> tuple[NDArray[np.float64], str]:
    """From `wordfreq` where it has the language: one corpus makes everyday words look rare."""
    table = build_fold_table()
    if language in wordfreq.available_languages():
        general = wordfreq.get_frequency_dict(language)
        totals: Counter[str] = Counter()
        for parts, share in zip(
            tokenize(list(general), table).words(), general.values(), strict=True
        ):
            totals.update(dict.fromkeys(parts, share))
        return np.array([totals[word] for word in words], float), "wordfreq"
    slots = build_slots(tokenize(words, table).keys)
    counts = np.zeros(len(words) + 2)
    for sentences in corpus.chunks():
        np.add.at(counts, tokenize(sentences, table, slots).rows, 1)
    return counts[:NUMBER] / counts.sum(), "corpus"


def whitened(vectors: Floats, importance: NDArray[np.float64]) -> Floats:
    """Centred and with unit covariance, when each vector counts as much as its `importance`."""
    shares = (importance / importance.sum()).astype(np.float32)
    centred = vectors - shares @ vectors
    spread, axes = np.linalg.eigh(((centred.T * shares) @ centred).astype(float))
    # The floor keeps a small vocabulary's empty directions from being blown up.
    return centred @ (axes / np.sqrt(spread.clip(min=1e-3 * spread.mean()))).astype(np.float32)


def _stems(words: list[str], language: str) -> list[str]:
    try:
        return list(Stemmer.Stemmer(language).stemWords(words))
    except KeyError:  # Snowball has no stemmer for the language.
        return words


def stem_vectors(vectors: Floats, stems: Indices, frequencies: NDArray[np.float64]) -> Floats:
    """The direction of each stem's words, in which the frequent ones count for more."""
    members = (np.sqrt(frequencies), (stems, np.arange(len(stems))))
    return unit_rows(scipy.sparse.csr_array(members, dtype=np.float32) @ vectors)


def _with_codes(
    vectors: Floats, names: list[str], stems: Indices, negations: NDArray[np.bool_]
) -> Floats:
    """Append to each vector the code of its stem's name. Negations share one code."""
    # At least 64 dimensions for the code, and a whole number of the kernel's 64-value strides.
    size = 64 + -vectors.shape[1] % 64
    digests = b"".join(shake_128(name.encode()).digest(size) for name in [*names, ""])
    codes = np.where(np.frombuffer(digests, np.uint8).reshape(-1, size) & 1, 1, -1).astype(np.int8)
    strengths = np.where(negations, _NEGATION_CODE, _CODE_STRENGTH).astype(np.float32) / size**0.5
    return unit_rows(
        np.hstack([vectors, codes[np.where(negations, -1, stems)] * strengths[:, None]])
    )
