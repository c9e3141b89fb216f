import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentstat import Source, dedupe
from sentstat.corpus.reader import batches
from sentstat.tools.sameness import differing_words, first_of_same

FRAME = (
    "According to the quarterly report published yesterday on the company website, {}, which "
    "surprised several analysts covering the regional transport and logistics industry"
)
DIFFERENT = [
    ("Alice paid Bob", "Bob paid Alice"),
    ("Alice paid Bob", "Alice was paid by Bob"),
    ("Alice paid Bob", "Carol paid Bob"),
    ("it hired Kaitlyn", "it hired Kaitlin"),
    ("it hired meghan", "it hired kristen"),
    ("it hired Steve", "it hired Steven"),
    ("the employer paid", "the employee paid"),
    ("he paid her", "she paid him"),
    ("Ann met Bob and Ann paid Bob", "Ann met Bob and Bob paid Ann"),
    ("money went to savings", "money went from savings"),
    ("it is safe", "it is not safe"),
    ("it is safe", "it isn't safe"),
    ("it is safe", "it isnt safe"),
    ("it is safe", "it is unsafe"),
    ("it is not safe", "it is not not safe"),
    ("oil is safe, gas is not", "oil is not safe, gas is"),
    ("the change is 5", "the change is -5"),
    ("the change is 5", "the change is −5"),
    ("the change is $5", "the change is -$5"),
    ("the change is 5", "the change is (5)"),
    ("the change is 5", "the change is .5"),
    ("the change is 5", "the change is 5%"),
    ("the change is $5", "the change is €5"),
    ("the change is 5", "the change is 50"),
    ("it sold two ships", "it sold three ships"),
    ("from -5 to 5", "from 5 to -5"),
    ("$5 for 10", "5 for $10"),
    ("x < y", "x > y"),
    ("3-2 is right", "3+2 is right"),
    ("grade A", "grade A-"),
    ("vitamin A", "vitamin C"),
    ("profits increased", "profits decreased"),
    ("the alarm is on", "the alarm is off"),
    ("it opens on Monday", "it opens on Tuesday"),
    ("great :)", "great :("),
    ("the Pro model", "the Pro Max model"),
    ("it sold ships", "it really sold the ships"),
    ("at 9 am", "at 9 pm"),
    ("if (ready) go", "if (!ready) go"),
    ("it gives 5 mW", "it gives 5 MW"),
    ("it takes 5 mg", "it takes 5 Mg"),
    ("IT GIVES 5 MW", "it gives 5 mW"),
    ("it is 5' long", 'it is 5" long'),
    ("it is 5", "it is 5! exactly"),
    ("106 cells", "10⁶ cells"),
    ("ann.lee@example.com", "ann_lee@example.com"),
    ("see example.com/aBc", "see example.com/AbC"),
    ("run ls -l", "run ls -L"),
    ("write to us", "write to US"),
    ("the therapist", "the the rapist"),
    ("run cd ..", "run cd ."),
    ("die Maße", "die Masse"),
    ("mua dưa", "mua dừa"),
    ("カラスを見た", "ガラスを見た"),
]
SAME = [
    ("Alice paid Bob", "ALICE  PAID BOB!"),
    ("The cat sat on mat 5.", "the cat sat on mat 5"),
    ("A Well-Known Fact", "a well-known fact"),
    ("I lost 2 cards and my PIN", "I LOST 2 CARDS AND MY PIN"),
    ("I can't log in", " I can’t\tlog\u00a0in "),
    ('He said "go" twice', "He said ‘go’ twice"),
    ("The café is shut", "The cafe\u0301 is shut"),
    ("Where is it, then?", "Where is it , then ??"),
    ("Где моя карта", "ГДЕ МОЯ КАРТА?"),
    ("東京に行く。", "東京に行く"),
]


@pytest.mark.parametrize("frame", ["{}", FRAME], ids=["alone", "in a long text"])
def test_rows_that_differ_in_anything_else_stay(encoder, frame):
    for pair in DIFFERENT:
        for order in (pair, pair[::-1]):
            assert dedupe(encoder, [frame.format(text) for text in order]).keep() == [True, True], (
                pair
            )


@pytest.mark.parametrize("pair", SAME, ids=" / ".join)
def test_rows_that_differ_in_what_carries_no_meaning_are_dropped(encoder, pair):
    for order in (pair, pair[::-1]):
        (group,) = dedupe(encoder, order).groups
        assert (group.kept, group.duplicates, group.near) == (0, [1], [])


def test_a_text_in_capitals_does_not_join_two_that_differ():
    assert first_of_same(["CALL US", "call us", "call US", "Call us.", "CALL US!"]) == [
        0,
        0,
        2,
        0,
        0,
    ]


@given(st.lists(st.text("abAB1 .'-", max_size=5), max_size=12))
def test_the_same_texts_have_the_same_letters_and_digits_in_the_same_order(texts):
    for text, first in zip(texts, first_of_same(texts), strict=True):
        one, other = (re.findall(r"[\w-]", each.lower()) for each in (text, texts[first]))
        assert (one, first <= texts.index(text)) == (other, True)


def test_near_rows_are_reported_with_the_words_that_differ(cli):
    rows = [FRAME.format(text) for text in ("the Pro sold", "the Pro Max sold", "the Pro sold")]
    Path("a.txt").write_text("\n".join(rows))
    (group,) = cli("dedupe", "a.txt", "--json").rows()
    (near,) = group["near"]
    assert (group["duplicates"], near["index"], near["removed"], near["added"]) == (
        [2],
        1,
        [],
        ["Max"],
    )
    out = cli("dedupe", "a.txt", "-o", "b.txt").out
    assert "{+Max+}" in out
    assert "Duplicates: 1 of 3 rows" in out
    assert "1 more are near, and stay unless you pass --no-confirm" in out
    assert Path("b.txt").read_text().splitlines() == rows[:2]
    cli("dedupe", "a.txt", "-o", "b.txt", "--no-confirm")
    assert Path("b.txt").read_text().splitlines() == rows[:1]
    assert differing_words("x Ann paid Bob", "x Bob paid Ann")[1] == ["Bob", "paid", "Ann"]


@pytest.mark.parametrize("confirm", ["--confirm", "--no-confirm"])
def test_other_cells_must_match_unless_the_column_is_named(cli, encoder, confirm):
    frame = pd.DataFrame(
        {"amount": [10, 950, 950, 10, 7], "text": ["Refund me"] * 4 + ["Thanks a lot"]}
    )
    frame.to_csv("a.csv", index=False)
    assert "1 more stay because their other cells differ, and --column text" in (
        cli("dedupe", "a.csv", "-o", "b.csv", confirm).out
    )
    assert pd.read_csv("b.csv").to_dict("list") == frame.drop_duplicates().to_dict("list")
    assert dedupe(encoder, Source("a.csv", "text")).keep() == list(~frame.duplicated("text"))


def test_articles_with_a_sentence_added_are_reported(encoder, data):
    articles = next(batches(next((data / "wikipedia").iterdir())))[:500]
    copies = [f"{text} Last updated 12 March 2024." for text in articles]
    for found in (dedupe(encoder, articles + copies), dedupe(encoder, copies, against=articles)):
        pairs = [(group.kept, near.index % 500) for group in found.groups for near in group.near]
        assert sum(kept == index for kept, index in pairs) >= 495
        assert all(found.keep())


def edited(texts, count, seed):
    """Each text, and copies of earlier rows with a word dropped, so that chains form."""
    random, rows = np.random.default_rng(seed), list(texts)
    for _ in range(count):
        words = rows[random.integers(len(rows))].split()
        del words[random.integers(len(words))]
        rows.append(" ".join(words))
    return [rows[index] for index in random.permutation(len(rows))]


@pytest.mark.parametrize(
    ("any_encoder", "threshold"),
    [("bundled", 0.9), ("bundled", 0.7), ("dense", 0.9)],
    indirect=["any_encoder"],
)
def test_it_finds_what_comparing_every_pair_does_and_never_chains(
    any_encoder, sentences, threshold
):
    texts = edited(sentences(any_encoder, 500, lengths=(10, 20)), 1000, seed=0)
    scores = any_encoder.similarity(texts, texts)
    scores, kept = np.minimum(scores, scores.T), []
    for row in range(len(texts)):
        kept += [row] * (not (scores[row, kept] >= threshold).any())
    found = dedupe(any_encoder, texts, threshold, confirm=False)
    keep = found.keep()
    exact = set(range(len(texts))) - set(kept)
    assert len(exact) > 100
    assert sum(not keep[row] for row in exact) >= 0.95 * len(exact)
    for group in found.groups:
        assert keep[group.kept]
        assert min(group.scores) >= threshold
        np.testing.assert_allclose(group.scores, scores[group.kept, group.duplicates], atol=1e-3)


@pytest.mark.parametrize("threshold", [0.9, 0.7])
def test_nearly_every_row_that_matches_an_earlier_one_is_reported(encoder, sentences, threshold):
    texts = edited(sentences(encoder, 500, lengths=(10, 20)), 1000, seed=0)
    scores = np.minimum(scores := encoder.similarity(texts, texts), scores.T)
    groups = dedupe(encoder, texts, threshold).groups
    reported = {row for g in groups for row in [*g.duplicates, *(near.index for near in g.near)]}
    matching = set(np.flatnonzero(np.tril(scores >= threshold, -1).any(1)))
    assert len(reported & matching) >= 0.95 * len(matching)


def test_identical_rows_are_one_group_and_rows_with_no_words_are_none(encoder):
    (group,) = dedupe(encoder, ["", "?!", *["Ten alike."] * 10, "", "?!"]).groups
    assert (group.kept, group.duplicates, group.scores) == (2, list(range(3, 12)), [1.0] * 9)
    assert dedupe(encoder, []).groups == dedupe(encoder, ["", ""]).groups == []


def test_against_finds_leaks_and_nothing_else(cli):
    Path("train.txt").write_text("A dog runs.\nRates went up.\nrates went up\n")
    Path("test.csv").write_text("id,text\n1,It rains\n2,It rains\n3,RATES WENT UP\n4,A dog runs.\n")
    groups = cli("dedupe", "test.csv", "--against", "train.txt", "--json", "-o", "b.csv").rows()
    assert [(group["kept"], group["duplicates"]) for group in groups] == [(0, [3]), (1, [2])]
    assert Path("b.csv").read_text() == "id,text\n1,It rains\n2,It rains\n"


@pytest.mark.parametrize(
    ("name", "parts", "encoding"),
    [
        ("a.txt", ["A café\r\n\r\n", "a café!\r\n", "Last"], "utf-8-sig"),
        (
            "a.csv",
            ['Title\r\nn;Text\r\n01;"A\ncafé"\r\n\r\n', "01;a café\r\n", '"3";=x\r\n'],
            "utf-16",
        ),
        (
            "a.jsonl",
            ['{"text":"A café",  "n": 1.10}\n', '{"n":1.1,"text":"a café"}\n', '{"text":"b"}\n'],
            "utf-8",
        ),
    ],
)
def test_kept_rows_are_copied_byte_for_byte(cli, name, parts, encoding):
    Path(name).write_bytes("".join(parts).encode(encoding))
    assert "Duplicates: 1 of" in cli("dedupe", name, "-o", f"b{name}.gz").out
    assert gzip.decompress(Path(f"b{name}.gz").read_bytes()) == "".join(parts[::2]).encode(encoding)


def test_parquet_keeps_every_column_and_no_input_is_replaced(cli, refused):
    table = pa.table({"text": ["a dog", "A dog.", None], "tags": [[1], [1], [3]]})
    pq.write_table(table, "a.parquet")
    cli("dedupe", "a.parquet", "-o", "b.parquet")
    assert pq.read_table("b.parquet").to_pylist() == table.take([0, 2]).to_pylist()
    assert "also an input" in refused("dedupe", "a.parquet", "-o", "a.parquet")
    assert "also an input" in refused(
        "dedupe", "a.parquet", "--against", "b.parquet", "-o", "b.parquet"
    )
    assert "threshold must be" in refused("dedupe", "a.parquet", "--threshold", "90")
