import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from sentstat.text.lookup import UNKNOWN
from sentstat.text.vocabulary import Vocabulary

PLAIN, MARKED = Vocabulary.empty(), Vocabulary.empty(identifiers=True)


def words(text, vocabulary=PLAIN):
    return vocabulary.tokenize([text]).words()[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World!", "hello world"),
        ("don't do n't don 't DON’T don`t", "do not " * 5),
        ("can't ca n't can 't,cannot 'cannot' won't", "can not " * 5 + "will not"),
        (
            "we're I'm I 've she'll he'd John's John 's",
            "we are i am i have she will he would john 's john 's",
        ),
        ("'quoted' O'Brien dogs'", "quoted o brien dogs"),
        ("3.14 1,000,000.5 1,2 in 1999. 2000", "3.14 1000000.5 1 2 in 1999 2000"),
        ("the U.S.A. e.g. end.Start", "the usa eg end start"),
        ("Café STRASSE Straße ﬁn co\u00adop", "cafe strasse strasse fin coop"),
        ("well-known a/b x_y", "well known a b x y"),
        ("a\u00a0b\u2028c\x85d\fe\0f\ng\u200bh", "a b c d e f g h"),
        ("Привет 東京に行く 👍🏽", "привет 東 京 に 行 く 👍"),
        ("lone \ud800 surrogate", "lone surrogate"),
        (" ?! … ", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(max_codepoint=0x2FFFF)))
def test_normal_form_and_case_do_not_matter(text):
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC", "NFKD")]
    assert all(words(form) == words(text) for form in [*forms, text.upper(), text.lower()])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C#, C and c++11; a+b, x#y, ticket#5", "c++ c# c and c++ 11 a b x y ticket 5"),
        ("CAFÉ İstanbul DỪA ガラス ไม้ ≠", "café istanbul dừa ガラス ไม้"),
    ],
)
def test_signs_and_marks_that_make_another_word_are_kept(text, expected):
    for form in ("NFC", "NFD"):
        assert words(unicodedata.normalize(form, text), MARKED) == expected.split()


@given(st.lists(st.text()), st.booleans())
def test_any_batch_agrees_with_the_reference(texts, identifiers):
    tokens = (MARKED if identifiers else PLAIN).tokenize(texts)
    assert tokens.words() == [reference.words(text, identifiers) for text in texts]
    scanned = [word for text in texts for word, _ in reference.scan(text, identifiers)]
    assert tokens.keys.tolist() == list(map(reference.key, scanned))


@given(st.lists(st.text("aB1 ,.+#-éß東👍\u200b\U0001d400"), max_size=4))
def test_each_words_place_in_its_text_holds_that_word(texts):
    tokens = MARKED.tokenize(texts)
    owners = np.repeat(np.arange(len(texts)), np.diff(tokens.offsets))
    found = [
        texts[owner][start:end] for owner, (start, end) in zip(owners, tokens.places(), strict=True)
    ]
    assert [words(text, MARKED) for text in found] == [[w] for each in tokens.words() for w in each]


def test_the_places_of_clitics():
    assert MARKED.tokenize(["é", "We'll don't"]).places().tolist() == [
        [0, 1],
        [0, 2],
        [3, 5],
        [6, 9],
        [10, 11],
    ]


def test_every_word_is_found_in_its_own_row_and_no_other_is():
    known = [f"w{index}" for index in range(20_000)]
    vocabulary = PLAIN.with_words(known)
    np.testing.assert_array_equal(vocabulary.tokenize(known).rows, np.arange(20_000))
    assert (vocabulary.tokenize([f"x{word}" for word in known]).rows == UNKNOWN).all()


def test_the_kernel_stays_in_bounds_on_random_input():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    script = Path(__file__).with_name("fuzz.py")
    assert subprocess.run([sys.executable, script, "20000"], env=environment).returncode == 0
