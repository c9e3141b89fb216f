from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from scipy.stats import chi2_contingency
from sklearn.metrics import normalized_mutual_info_score, silhouette_score

from sentstat import compare, read_examples, summarize, topics
from sentstat.arrays import unit_rows
from sentstat.tools.clusters import _silhouette
from sentstat.tools.scan import log_likelihood_ratio

THEMES = [
    "printer paper ink toner cartridge jam tray scanner",
    "salary payroll tax bonus wages pension income overtime",
    "flight hotel airport luggage booking travel visa passport",
    "rain snow wind storm fog hail thunder cloud",
    "guitar piano violin drums concert melody band singer",
]


def rows(*sizes, seed=0):
    random = np.random.default_rng(seed)
    return [
        "the " + " ".join(random.choice(theme.split(), 4, replace=False))
        for theme, size in zip(THEMES, sizes, strict=False)
        for _ in range(size)
    ]


@pytest.mark.parametrize("sample", [20_000, 150])
def test_topics_are_found_counted_and_named(encoder, monkeypatch, sample):
    monkeypatch.setattr("sentstat.tools.topics.SAMPLE", sample)
    texts = [*rows(120, 100, 80, 60), "", "?"]
    found = topics(encoder, texts)
    assert found.labels.tolist() == np.repeat([0, 1, 2, 3, -1], [120, 100, 80, 60, 2]).tolist()
    for number, (topic, theme) in enumerate(zip(found.topics, THEMES, strict=False)):
        assert topic.rows == np.flatnonzero(found.labels == number).tolist()
        assert topic.words
        assert set(" ".join(topic.words).split()) <= set(theme.split())
        assert set(topic.examples) <= {texts[row] for row in topic.rows}


@pytest.mark.parametrize(
    "texts", [["one"], ["same"] * 9, ["a dog", "rates"], ["the", "a", "of", "the a"]]
)
def test_a_few_rows_have_topics_and_no_changes(any_encoder, texts):
    if any_encoder.encode(texts).any():
        assert sum(topic.size for topic in topics(any_encoder, texts, 5).topics) <= len(texts)
        assert topics(any_encoder, texts).labels.max() >= 0
        assert compare(any_encoder, texts, texts).changes == []


def test_the_table_of_topics_teaches_a_classifier(cli, refused):
    pd.DataFrame({"id": range(122), "text": ["", "?!", *rows(70, 50)]}).to_csv("a.csv", index=False)
    first, second = cli("topics", "a.csv", "-k", 2, "-o", "t.csv", "--json").rows()
    assert (first["topic"], first["size"], second["rows"][0]) == (0, 70, 72)
    table = pd.read_csv("t.csv")
    assert table.topic.isna().tolist() == [True] * 2 + [False] * 120
    assert table.topic[2] == "1: " + ", ".join(first["words"][:3])
    Path("new.txt").write_text("my wages\n")
    assert (
        cli("classify", "new.txt", "--examples", "t.csv", "--json").rows()[0]["label"]
        == table.topic[99]
    )
    assert "k must be" in refused("topics", "a.csv", "-k", 0)
    assert "must end in" in refused("topics", "a.csv", "-o", "t.txt")


def test_a_summary_covers_the_topics(encoder):
    chosen = summarize(encoder, rows(*[40] * 5), 5).rows
    assert [index // 40 for index in chosen] == [0, 1, 2, 3, 4]


def test_compare_says_what_changed_and_how(cli, encoder):
    old, new = rows(1200, 1200, 80, 160), rows(600, 600, 240, 0, 60, seed=1)
    Path("old.txt").write_text("\n".join(old))
    Path("new.txt").write_text("\n".join(new))
    result = cli("compare", "old.txt", "new.txt", "--json", "-o", "both.html")
    found = [(each["change"], each["old"], each["new"]) for each in result.rows()]
    assert found == [
        ("more", pytest.approx(80, abs=5), pytest.approx(240, abs=5)),
        ("gone", 160, 0),
        ("new", 0, 60),
    ]
    assert result.rows()[2]["rows"] == list(range(1440, 1500))
    assert '"new","new: ' in Path("both.html").read_text()
    same = compare(encoder, old, rows(600, 600, 40, 80, seed=2))
    assert same.changes == []
    assert same.divergence < 3 * same.chance


def test_rows_outside_the_sample_are_counted(encoder, monkeypatch):
    monkeypatch.setattr("sentstat.tools.compare.SAMPLE", 400)
    (change,) = compare(encoder, rows(900, 900), ["", *rows(300, 300, 150, seed=1)]).changes
    assert (change.change, change.old, change.rows) == ("new", 0, list(range(601, 751)))


def test_wholly_different_files_are_new_and_gone(encoder):
    found = compare(encoder, rows(100, 100), rows(0, 0, 100, 100))
    assert sorted(each.change for each in found.changes) == ["gone", "gone", "new", "new"]
    assert found.divergence > 20 * found.chance


def test_the_statistics_are_the_textbook_ones():
    statistic = chi2_contingency([[3, 20], [97, 130]], False, "log-likelihood").statistic
    table = xlogy(np.arange(251), np.arange(251))
    assert 2 * log_likelihood_ratio.py_func(20, 23, [100, 150], table) == pytest.approx(statistic)
    random = np.random.default_rng(0)
    vectors, groups = (
        unit_rows(np.float32(random.normal(size=(60, 5)))),
        random.integers(4, size=60),
    )
    assert _silhouette(vectors, groups) == pytest.approx(
        silhouette_score(vectors, groups, metric="cosine"), abs=1e-5
    )


def test_a_word_that_mostly_stands_in_a_phrase_is_named_by_it(encoder):
    texts = [*(f"credit card and {text}" for text in rows(0, 40)), *rows(0, 0, 0, 30)]
    assert "credit card" in topics(encoder, texts, 2).topics[0].words


def test_real_topics(encoder, data):
    texts, truth = read_examples(data / "topics/stackoverflow.csv")
    assert normalized_mutual_info_score(truth, topics(encoder, texts).labels) > 0.69
    texts, truth = read_examples(data / "banking77/test.csv")
    assert normalized_mutual_info_score(truth, topics(encoder, texts, 77).labels) > 0.775
