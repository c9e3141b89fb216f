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

from sentstat.text.folding import build_fold_table
from sentstat.text.tokenizer import tokenize
from sentstat.text.vocabulary import UNKNOWN, build_slots


def words(text):
    return tokenize([text], build_fold_table()).words()[0]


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


@given(st.lists(st.text()))
def test_any_batch_agrees_with_the_reference(texts):
    tokens = tokenize(texts, build_fold_table())
    expected = [reference.words(text) for text in texts]
    assert tokens.words() == expected
    assert tokens.keys.tolist() == [reference.key(word) for text in expected for word in text]


def test_every_word_is_found_in_its_own_row_and_no_other_is():
    table, known = build_fold_table(), [f"w{index}" for index in range(20_000)]
    slots = build_slots(tokenize(known, table).keys)
    np.testing.assert_array_equal(tokenize(known, table, slots).rows, np.arange(20_000))
    assert (tokenize([f"x{word}" for word in known], table, slots).rows == UNKNOWN).all()


def test_the_kernel_stays_in_bounds_on_random_input():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    script = Path(__file__).with_name("fuzz.py")
    assert subprocess.run([sys.executable, script, "20000"], env=environment).returncode == 0
