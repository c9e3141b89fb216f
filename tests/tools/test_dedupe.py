import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sentstat.tools.confirm import says_the_same
from sentstat.tools.dedupe import dedupe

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
]
SAME = [
    ("Alice paid Bob", "ALICE  PAID BOB!"),
    ("it is not safe", "it isn’t safe"),
    ("it costs 1,000", "it costs 1000"),
    ("the change is -5", "the change is −5"),
    ("it sold ships", "it really sold the ships"),
    ("it sold a ship", "it sold the ships"),
    ("a well-known café", "a well known cafe"),
    ("it will receive them", "it will receivve them"),
    ("a big rise", "a huge rise"),
    ("a web site", "a website"),
]


@pytest.mark.parametrize("frame", ["{}", FRAME], ids=["alone", "in a long text"])
@pytest.mark.parametrize("pair", DIFFERENT, ids=" / ".join)
def test_rows_that_say_something_else_are_kept(encoder, frame, pair):
    assert dedupe(encoder, [frame.format(text) for text in pair]).groups == []


@pytest.mark.parametrize("pair", SAME, ids=" / ".join)
def test_rows_that_say_the_same_are_grouped(encoder, pair):
    (group,) = dedupe(encoder, [FRAME.format(text) for text in pair]).groups
    assert (group.kept, group.duplicates) == (0, [1])


def edited(texts, count, seed):
    """Each text, and copies of earlier rows with a word dropped, so that chains form."""
    random, rows = np.random.default_rng(seed), list(texts)
    for _ in range(count):
        words = rows[random.integers(len(rows))].split()
        del words[random.integers(len(words))]
        rows.append(" ".join(words))
    return [rows[index] for index in random.permutation(len(rows))]


@pytest.mark.parametrize(
    ("any_encoder", "threshold", "confirm"),
    [("bundled", 0.9, True), ("bundled", 0.7, False), ("dense", 0.9, False)],
    indirect=["any_encoder"],
)
def test_it_finds_the_exact_methods_duplicates_and_never_chains(
    any_encoder, sentences, threshold, confirm
):
    texts = edited(sentences(any_encoder, 500, lengths=(10, 20)), 1000, seed=0)
    scores = any_encoder.similarity(texts, texts)
    scores, kept = np.minimum(scores, scores.T), []
    for row, text in enumerate(texts):
        near = np.array(kept, int)[scores[row, kept] >= threshold]
        if not any(not confirm or says_the_same(any_encoder, texts[k], text) for k in near):
            kept.append(row)
    found = dedupe(any_encoder, texts, threshold, confirm=confirm)
    keep = found.keep()
    exact = set(range(len(texts))) - set(kept)
    assert len(exact) > 100
    assert sum(not keep[row] for row in exact) >= 0.95 * len(exact)
    for group in found.groups:
        assert keep[group.kept]
        assert min(group.scores) >= threshold
        np.testing.assert_allclose(group.scores, scores[group.kept, group.duplicates], atol=1e-3)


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
        ("a.txt", ["A café\r\n\r\n", "a cafe!\r\n", "Last"], "utf-8-sig"),
        (
            "a.csv",
            ['Title\r\nn;Text\r\n01;"A\ncafé"\r\n\r\n', "02;a cafe\r\n", '"3";=x\r\n'],
            "utf-16",
        ),
        (
            "a.jsonl",
            ['{"text":"A café",  "n": 1.10}\n', '{"text":"a cafe"}\n', '{"text":"b"}\n'],
            "utf-8",
        ),
    ],
)
def test_kept_rows_are_copied_byte_for_byte(cli, name, parts, encoding):
    Path(name).write_bytes("".join(parts).encode(encoding))
    assert "Duplicates: 1 of" in cli("dedupe", name, "-o", f"b{name}.gz").out
    assert gzip.decompress(Path(f"b{name}.gz").read_bytes()) == "".join(parts[::2]).encode(encoding)


def test_parquet_keeps_every_column_and_no_input_is_replaced(cli, refused):
    table = pa.table({"text": ["a dog", "A dog.", None], "tags": [[1], [2], [3]]})
    pq.write_table(table, "a.parquet")
    cli("dedupe", "a.parquet", "-o", "b.parquet")
    assert pq.read_table("b.parquet").to_pylist() == table.take([0, 2]).to_pylist()
    assert "also an input" in refused("dedupe", "a.parquet", "-o", "a.parquet")
    assert "also an input" in refused(
        "dedupe", "a.parquet", "--against", "b.parquet", "-o", "b.parquet"
    )
    assert "kept as parquet" in refused("dedupe", "a.parquet", "-o", "b.csv")
    assert "threshold must be" in refused("dedupe", "a.parquet", "--threshold", "90")
