import json
import subprocess
import sys
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import pytest

from sentstat.gaussian import Gaussian
from sentstat.tools.search import search

LINES = ["Rates went up.", "", "A dog runs.", "?!", "The puppy is running.", "A dog runs."]


def brute_force(encoder, queries, texts):
    """The textbook KL of each text from each query, in float64."""
    p, q = (
        Gaussian(*np.float64([g.mean, g.variance]))
        for g in map(encoder.posterior, (queries, texts))
    )
    divergence = [
        0.5 * (np.log(v / q.variance) + (q.variance + (q.mean - m) ** 2) / v - 1).sum(1)
        for m, v in zip(p.mean, p.variance, strict=True)
    ]
    return 1 - np.array(divergence) / encoder.model.typical_kl


@pytest.mark.parametrize("k", [1, 7, 300])
def test_search_equals_brute_force(any_encoder, sentences, monkeypatch, k):
    monkeypatch.setattr("sentstat.corpus.reader.BATCH_ROWS", 100)
    monkeypatch.setattr("sentstat.index.nearest._QUERIES", 4)
    monkeypatch.setattr("sentstat.index.nearest._ROWS", 30)
    texts, queries = sentences(any_encoder, 1000), sentences(any_encoder, 9, seed=1)
    expected = brute_force(any_encoder, queries, texts)
    for hits, scores in zip(
        search(any_encoder, queries, iter(texts), k, by="kl"), expected, strict=True
    ):
        np.testing.assert_allclose([hit.score for hit in hits], -np.sort(-scores)[:k], atol=1e-3)
        np.testing.assert_allclose([scores[hit.index] - hit.score for hit in hits], 0, atol=1e-3)
        assert [hit.text for hit in hits] == [texts[hit.index] for hit in hits]


def test_inner_products_in_faiss_rank_as_the_kl_does(any_encoder, sentences):
    texts, queries = sentences(any_encoder, 500), sentences(any_encoder, 5, seed=1)
    documents = any_encoder.document_vectors(texts)
    index = faiss.IndexFlatIP(documents.shape[1])
    index.add(documents)
    scores, rows = index.search(any_encoder.query_vectors(queries), 20)
    expected = brute_force(any_encoder, queries, texts)
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :20], atol=1e-3)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, 1), atol=1e-3)


@pytest.mark.parametrize("by", ["hybrid", "kl"])
def test_rows_with_no_words_are_never_hits_and_ties_go_to_the_first(encoder, by):
    found, nothing = search(encoder, ["a dog runs", "..."], LINES, by=by)
    assert ([hit.index for hit in found], nothing) == ([2, 5, 4, 0], [])
    assert search(encoder, "dog", [], by=by) == search(encoder, "dog", [""], by=by) == [[]]
    assert search(encoder, [], LINES, by=by) == []
    assert {
        hits[0].index for hits in search(encoder, LINES[::2], ["the same line"] * 3000, by=by)
    } == {0}


def test_the_command_counts_from_0_in_json_and_from_1_in_tables(cli, refused):
    Path("a.txt").write_text("\n".join([*LINES, "up \x1b[2J rates"]))
    Path("q.txt").write_text("\npuppy\n")
    (hit,) = cli("search", "rates went up", "a.txt", "-k", 1, "--json", "--by", "kl").rows()
    assert hit == {"index": 0, "score": pytest.approx(1, abs=1e-5), "text": LINES[0]}
    table = cli("search", "rates went up", "a.txt", "-k", 2, "--by", "kl").out
    assert table.splitlines()[1].split() == ["1", "1.000", "Rates", "went", "up."]
    assert "\x1b" not in table
    (hit,) = cli("search", "--queries", "q.txt", "a.txt", "-k", 1, "--json").rows()
    assert (hit["query"], hit["index"]) == (1, 4)
    assert "no words" in refused("search", "?", "a.txt")
    assert "in quotes" in refused("search", "a", "dog", "a.txt")


def test_two_lists_are_matched_with_both_sides_columns(cli, refused):
    Path("a.csv").write_text(
        "id;name\n1;Sony Turntable PSLX350H\n2;\n3;garden hose\n4;=Canon CLI8M ink\n"
    )
    Path("b.csv").write_text(
        "id,name,phone\n7,Canon CLI-8C ink,1\n8,Sony PS-LX250H Turntable,2\n"
        "9,Sony PS-LX350H belt drive,+44 20\n10,Canon CLI-8M cartridge,4\n"
    )
    line = ["search", "--queries", "a.csv", "b.csv", "--column", "name", "--min-score", 0.4, "-o"]
    assert "for 2 of 4 queries" in cli(*line, "m.csv", "-k", 1).out
    table = pd.read_csv("m.csv", sep=";", dtype=str).fillna("")
    assert list(table) == ["id", "name", "score", "match_id", "match_name", "match_phone"]
    assert table.match_id.tolist() == ["9", "", "", "10"]
    assert (table.match_phone[0], table.name[3]) == ("+44 20", "=Canon CLI8M ink")
    for name, read in (("m.parquet", pd.read_parquet), ("m.xlsx", pd.read_excel)):
        cli(*line, name, "-k", 2)
        assert read(name).id.astype(int).tolist() == [1, 1, 2, 3, 4, 4]
    assert "also an input" in refused(*line, "b.csv")
    assert "also an input" in refused(*line, "a.csv")
    cli("search", "turntable", "b.csv", "--column", "name", "-k", 1, "-o", "one.jsonl")
    assert json.loads(Path("one.jsonl").read_text())["match_id"] == "8"


@pytest.mark.parametrize("k", [1, 20_000])
def test_a_closed_pipe_is_quiet(tmp_path, encoder, k):
    encoder.encode("compiled")
    (tmp_path / "a.txt").write_text("a dog\n" * k)
    command = [sys.executable, "-m", "sentstat", "search", "dog", tmp_path / "a.txt", "-k", str(k)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
