"""The vocabulary, and what the networks are given for each word: a vector x and a weight a."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from hashlib import shake_128

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from sentstat.arrays import Array, Floats, Indices, unit_rows
from sentstat.errors import SentstatError
from sentstat.text.lookup import NUMBER
from sentstat.text.stems import stem_words
from sentstat.text.vocabulary import Counting, Vocabulary
from sentstat.training.corpus import Sentences
from sentstat.training.recipe import Recipe
from sentstat.training.usage import misspellings
from sentstat.training.vectors import WordVectors

# Frequent, so their information is low, yet each reverses what a sentence says.
_NEGATIONS = {
    "en": ("not", "no", "never", "nobody", "nothing", "none", "neither", "nor", "nowhere")
}
_NEGATION_CODE = 2.0
_CODE_STRENGTH = 0.35
_STEM_SHARE = 2.0
_ONE_WORD = 0.4  # The cosine above which a word is the same with and without its accents.


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The most frequent words first. `held` marks those whose f(x) stays x.

    Words with one stem have one number in `stems`.
    """

    language: str
    vocabulary: Vocabulary
    stems: Indices
    frequencies: NDArray[np.float64]
    inputs: Floats
    weights: Floats
    held: NDArray[np.bool_]
    number_weight: float
    unknown_weight: float
    frequency_source: str

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    def rarity(self, common: int, rare: int) -> Floats:
        """(words, 1): 0 up to the rank `common`, rising with the logarithm of the rank to 1 at `rare`."""
        ranks = np.arange(1, len(self.words) + 1, dtype=np.float32)[:, None]
        return (np.log(ranks / common) / np.float32(np.log(rare / common))).clip(0, 1)


def build_lexicon(
    vectors: WordVectors, corpus: Sentences, language: str, recipe: Recipe
) -> Lexicon:
    weighted: Counting = "logarithm" if recipe.repeats else "once"
    rules = Vocabulary.empty(weighted if recipe.weighted else "every", recipe.identifiers)
    rows = _rows_by_word(vectors, rules)
    if recipe.identity:  # GloVe makes all numbers alike, so each gets a random code instead.
        rows = {word: row for word, row in rows.items() if not "0" <= word[0] <= "9"}
    if len(rows) < 2:
        raise SentstatError("the word vectors hold fewer than two usable words")
    words = list(rows)
    frequencies, source = _frequencies(words, rules, corpus, language)
    kept = np.argsort(-frequencies, kind="stable")
    if recipe.identifiers:  # Files of vectors list their commonest words first.
        kept = np.argsort(np.minimum(np.argsort(kept), 1.5 * np.arange(len(words))), kind="stable")
    if recipe.spelling:
        kept = kept[: 2 * recipe.vocabulary]
        ranked = [words[index] for index in kept]
        raw = vectors.matrix[[rows[word] for word in ranked]]
        kept = kept[~misspellings(rules, ranked, raw, _counts(ranked, rules, corpus)[:NUMBER])]
    kept = kept[: recipe.vocabulary]
    words, frequencies = [words[index] for index in kept], frequencies[kept] + 1e-9
    inputs = vectors.matrix[[rows[word] for word in words]].astype(np.float32)

    weights = np.ones(len(words))
    if recipe.weighted:
        weights = np.maximum(-np.log(frequencies + 1.5e-5) - 2.5, 0.1) / 8
    if recipe.whiten:
        inputs = whitened(inputs, frequencies * weights**2)
        if recipe.weighted:  # A long vector is a word with a definite meaning.
            lengths = np.linalg.norm(inputs, axis=1)
            weights **= recipe.information_power
            weights *= (lengths / np.median(lengths)).clip(0.1, 3) ** recipe.length_power
        inputs = unit_rows(inputs)
    negations = np.isin(words, _NEGATIONS.get(language, ())) & recipe.weighted
    weights[negations] = recipe.negation_weight
    names, stems = np.unique(stem_words(words, language), return_inverse=True)
    if recipe.identity:
        centres = stem_vectors(inputs, stems, frequencies)[stems]
        blended = unit_rows(unit_rows(inputs) + _STEM_SHARE * centres)
        inputs = _with_codes(blended, names.tolist(), stems, negations)
    return Lexicon(
        language=language,
        vocabulary=rules.with_words(words),
        stems=stems,
        frequencies=frequencies,
        inputs=inputs,
        weights=weights.astype(np.float32),
        held=negations,
        number_weight=recipe.identity * (recipe.number_weight if recipe.weighted else 1.0),
        unknown_weight=recipe.identity * (recipe.unknown_weight if recipe.weighted else 1.0),
        frequency_source=source,
    )


def tell_rare_words_apart(lexicon: Lexicon, strength: float) -> Lexicon:
    """The lexicon with a code of each rare word's stem added over all of its dimensions.

    The vectors of rare words of one field are much alike, and a search is for one of them.
    """
    size = lexicon.inputs.shape[1]
    codes = np.random.default_rng(0).integers(
        2, size=(lexicon.stems.max() + 1, size), dtype=np.int8
    )
    lengths = lexicon.rarity(500, 20_000) * (
        ~lexicon.held[:, None] * np.float32(strength / size**0.5)
    )
    shifts = ((2 * codes - 1)[lexicon.stems] * lengths).astype(np.float32, copy=False)
    return replace(lexicon, inputs=unit_rows(lexicon.inputs + shifts))


def ignore_idle_accents(lexicon: Lexicon) -> Lexicon:
    """The lexicon with `café` made the same as `cafe`, wherever the two are used alike."""
    rows = {word: row for row, word in enumerate(lexicon.words)}
    letters = (unicodedata.normalize("NFD", word) for word in lexicon.words)
    twins = np.array(
        [rows.get(re.sub("[\u0300-\u033f]", "", w), row) for row, w in enumerate(letters)]
    )
    alike = (lexicon.inputs * lexicon.inputs[twins]).sum(1) >= _ONE_WORD
    twins = np.where(alike, twins, np.arange(len(twins)))
    return replace(lexicon, inputs=lexicon.inputs[twins], weights=lexicon.weights[twins])


def _rows_by_word(vectors: WordVectors, rules: Vocabulary) -> dict[str, int]:
    """The vector of each word that the tokeniser can produce. An exact spelling is preferred."""
    lengths = np.linalg.norm(vectors.matrix, axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    rows: dict[str, int] = {}
    split = rules.tokenize(vectors.words, repeats=True).words()
    for spelling, words, row in zip(vectors.words, split, vectors.rows.tolist(), strict=True):
        if len(words) == 1 and usable[row] and (words[0] == spelling or words[0] not in rows):
            rows[words[0]] = row
    # Joining can make a word, such as `cannot` from dotted letters, that would split if read again.
    again = rules.tokenize(list(rows), repeats=True).words()
    return {
        word: row for (word, row), read in zip(rows.items(), again, strict=True) if read == [word]
    }


def _frequencies(
    words: list[str], rules: Vocabulary, corpus: Sentences, language: str
) -> tuple[NDArray[np.float64], str]:
    """From `wordfreq` where it has the language: one corpus makes everyday words look rare."""
    import wordfreq  # The networks import this module, and run without it.

    if language in wordfreq.available_languages():
        general = wordfreq.get_frequency_dict(language)
        totals: Counter[str] = Counter()
        for parts, share in zip(
            rules.tokenize(list(general)).words(), general.values(), strict=True
        ):
            totals.update(dict.fromkeys(parts, share))
        return np.array([totals[word] for word in words], float), "wordfreq"
    counts = _counts(words, rules, corpus)
    return counts[:NUMBER] / counts.sum(), "corpus"


def _counts(words: list[str], rules: Vocabulary, corpus: Sentences) -> Array:
    """How often the corpus holds each of the words, then numbers, and then all other words."""
    vocabulary, counts = rules.with_words(words), np.zeros(len(words) + 2)
    for sentences in corpus.chunks():
        np.add.at(counts, vocabulary.tokenize(sentences, repeats=True).rows, 1)
    return counts


def whitened(vectors: Floats, importance: NDArray[np.float64]) -> Floats:
    """Centred and with unit covariance, when each vector counts as much as its `importance`."""
    shares = (importance / importance.sum()).astype(np.float32)
    centred = vectors - shares @ vectors
    spread, axes = np.linalg.eigh(((centred.T * shares) @ centred).astype(float))
    # The floor keeps a small vocabulary's empty directions from being blown up.
    return centred @ (axes / np.sqrt(spread.clip(min=1e-3 * spread.mean()))).astype(np.float32)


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
