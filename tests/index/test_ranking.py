import math
from collections import Counter

import numpy as np
import pytest
import Stemmer
from hypothesis import given, settings
from hypothesis import strategies as st

from sentstat import Index, search
from sentstat.evaluation import Ranking
from sentstat.evaluation.retrieval import evaluate_retrieval, load_collection, ranker
from sentstat.index.marking import matching_spans
from sentstat.index.terms import Analyzer


def textbook(encoder, query, texts):
    """BM25 with this ranking's constants, for common words, plus its share of the cosine."""
    stem = Stemmer.Stemmer("en").stemWord
    counts, rows = (
        [Counter() for _ in texts],
        {word: row for row, word in enumerate(encoder.model.words)},
    )
    for own, words in zip(counts, map(str.split, texts), strict=True):
        for at, word in enumerate(words):
            own[stem(word)] += round(4 + 16 * math.exp(-(at if len(words) > 20 else 8) / 10)) / 4
    lengths = np.array([len(text.split()) for text in texts])
    scores, total = np.zeros(len(texts)), 0
    for word in query.split():
        found = np.array([own[stem(word)] for own in counts])
        holders = np.count_nonzero(found)
        weight = math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
        weight *= min(1, encoder.model.weights[rows[word]]) ** 0.5
        scores += weight * found / (found + 2.5 * (0.2 + 0.8 * lengths / lengths.mean()))
        total += weight
    share = 0.45 + 0.55 / (1 + (lengths.mean() / 15) ** 2)
    return scores / total + share * encoder.encode(texts) @ encoder.encode(query)[0]


@pytest.fixture(scope="module")
def common(encoder):
    random = np.random.default_rng(0)
    words = [word for word in encoder.model.words[200:800] if word.isalpha()]
    texts = [" ".join(random.choice(words, size)) for size in random.integers(3, 60, 1500)]
    return texts, [" ".join(random.choice(words[::7], 3, replace=False)) for _ in range(12)]


@pytest.mark.parametrize("exact_rows", [0, 50_000])
def test_scores_are_bm25_plus_the_cosine(encoder, common, monkeypatch, exact_rows):
    monkeypatch.setattr("sentstat.index.segments.CHARACTERS", 40_000)
    monkeypatch.setattr("sentstat.index.ranking.EXACT_ROWS", exact_rows)
    texts, queries = common
    for query, hits in zip(queries, search(encoder, queries, texts), strict=True):
        expected = textbook(encoder, query, texts)
        np.testing.assert_allclose([hit.score - expected[hit.index] for hit in hits], 0, atol=0.025)
        np.testing.assert_allclose(
            [hit.score for hit in hits], -np.sort(-expected)[:10], atol=0.025
        )


def test_hits_do_not_depend_on_segments_or_other_queries(encoder, common, monkeypatch):
    texts, queries = common
    whole = Index.build(texts, encoder).search(queries * 4)
    monkeypatch.setattr("sentstat.index.segments.MOST_ROWS", 100)
    assert [search(encoder, query, texts)[0] for query in queries[:3]] == whole[:3]


@pytest.mark.parametrize("exact_rows", [0, 50_000])
@pytest.mark.parametrize(
    ("query", "answer", "rival"),
    [
        ("kitten", "Our cat sleeps all afternoon.", "A mitten was lost."),
        (
            "TomlDecodeError",
            "It may raise TomlDecodeError " + "and so on " * 90,
            "toml decode error",
        ),
        (
            "get_user_name",
            "x = get_user_name(y) " + "and so on " * 90,
            "getUserName, get user name",
        ),
        ("user name", "call getUserName first", "the user left"),
        ("os.path.join", "use os.path.join for it", "join the path to the os"),
        ("C#", "written in C#", "written in C++ and C"),
        ("48213", "Invoice 48213 is late " + "and so on " * 90, "Invoice 48231"),
        ("zorbalx", "The zorblax broke.", "The thing broke."),
        ("pasword", "Reset your password.", "Reset your passport."),
        ("resume", "Send your résumé.", "Send your bill."),
        ("Kraftwerken", "Das Kraftwerk steht still.", "Das Rathaus steht still."),
        ("библиотеки", "Где библиотека?", "Где вокзал?"),
        ("図書館", "図書館はどこですか", "駅はどこですか"),
    ],
)
def test_what_a_query_finds(encoder, common, monkeypatch, exact_rows, query, answer, rival):
    monkeypatch.setattr("sentstat.index.ranking.EXACT_ROWS", exact_rows)
    assert search(encoder, query, [rival, *common[0][:300], answer], 1)[0][0].text == answer


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("zorbQuux", "zorb"),  # A part of a name.
        ("zorblaxen", "zorblaxim"),  # Its first five letters.
        ("kx2081b", "kx2081c"),  # The n-grams of a model number.
    ],
)
def test_each_kind_of_term_adds_to_the_cosine(encoder, monkeypatch, query, text):
    monkeypatch.setattr("sentstat.index.ranking.corrected", lambda queries, *_: queries)
    (hit,) = search(encoder, query, ["rain", "money", text], 1)[0]
    assert hit.text == text
    assert hit.score > encoder.encode(query)[0] @ encoder.encode(text)[0] + 0.02


def test_any_model_can_search(any_encoder):
    texts = ["the cat runs", "money and loans", "zxqv storm"]
    assert [hits[0].index for hits in search(any_encoder, ["cat", "money", "zxqv"], texts)] == [
        0,
        1,
        2,
    ]


@settings(max_examples=60)
@given(st.lists(st.text("aB_1.-/ '#+é東\ud800\n", max_size=90), min_size=1, max_size=5))
def test_a_texts_terms_do_not_depend_on_its_neighbours(encoder, texts):
    analyzer = Analyzer(encoder.model)
    alone = [analyzer([text]).keys for text in texts]
    np.testing.assert_array_equal(analyzer(texts).keys, np.concatenate(alone))
    hits = search(encoder, texts[0], texts)[0]
    assert (0 in [hit.index for hit in hits]) == bool(len(alone[0]))


def test_matching_words_are_found_by_stem_and_through_a_typo(encoder):
    text = "The café’s builds were slowly failing."
    spans = matching_spans(Analyzer(encoder.model), "the cafe build fialing", text)
    assert [text[start:end] for start, end in spans] == ["café", "builds", "failing"]


def test_it_beats_bm25_on_a_development_set(encoder, data):
    collection = load_collection(data / "retrieval/cranfield")
    assert evaluate_retrieval(ranker(encoder, Ranking.HYBRID), collection)["ndcg@10"] > 0.385
