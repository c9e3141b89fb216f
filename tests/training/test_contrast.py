import numpy as np
import pytest

from sentstat.arrays import unit_rows
from sentstat.text.vocabulary import Vocabulary
from sentstat.training.contrast import learn_contrasts
from sentstat.training.lexicon import Lexicon

WORDS = ["cat", "dog", "kitten", "and", "not", "loan", "rain"]


def lexicon(language="en"):
    """`cat`, `dog` and `kitten` start equally near one another."""
    inputs = np.eye(len(WORDS), 16, dtype=np.float32)
    inputs[:3, -1] = 1
    return Lexicon(
        language=language,
        vocabulary=Vocabulary.empty("once").with_words(WORDS),
        stems=np.arange(len(WORDS)),
        frequencies=np.full(len(WORDS), 1e-4),
        inputs=unit_rows(inputs),
        weights=np.ones(len(WORDS), np.float32),
        held=np.array([word == "not" for word in WORDS]),
        number_weight=1.0,
        unknown_weight=1.0,
        frequency_source="test",
    )


def cosines(sentences, language="en"):
    cat, dog, kitten, *_ = learn_contrasts(lexicon(language), [sentences]).inputs
    return cat @ dog, cat @ kitten


@pytest.mark.parametrize(
    ("listing", "language"),
    [("a cat and dog", "en"), ("Dog, cat", "en"), ("cat or dog", "en"), ("cat, dog", "tlh")],
)
def test_listed_neighbours_part_and_the_others_meet(listing, language):
    listed, unlisted = cosines([listing, "the kitten"] * 1000, language)
    assert listed < 0.3 < 0.6 < unlisted


def test_a_list_does_not_run_from_one_sentence_into_the_next():
    first, second = cosines(["cat and", "dog", "kitten"] * 1000)
    assert first == pytest.approx(second, abs=1e-3)


def test_a_small_corpus_changes_little_and_held_words_not_at_all():
    start = lexicon()
    learned = learn_contrasts(start, [["cat and dog", "not kitten"]])
    assert (learned.inputs * start.inputs).sum(1).min() > 0.999
    np.testing.assert_array_equal(learned.inputs[4], start.inputs[4])
