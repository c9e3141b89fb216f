import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from sentstat import Encoder, explain
from sentstat.text.table import dequantize, quantize
from sentstat.text.vocabulary import Vocabulary
from sentstat.training import usage
from sentstat.training.corpus import CorpusSpec, prepare_corpus
from sentstat.training.lexicon import build_lexicon
from sentstat.training.networks import WordSets
from sentstat.training.pipeline import refine, train_from_sources, train_sentence_model
from sentstat.training.recipe import RECIPES, Preset, Recipe
from sentstat.training.usage import weigh_nouns
from sentstat.training.vectors import load_vectors

TEXTS = [
    "The cat runs and the dog sleeps",
    "money money loan",
    "not 7 zxqv snowStorm2",
    "",
    "Привет",
]


@pytest.fixture(scope="module")
def corpus(world):
    return prepare_corpus(CorpusSpec([str(world / "corpus.txt")]))


@pytest.fixture(scope="module")
def vectors(world):
    return load_vectors(str(world / "vectors.txt"))


@pytest.mark.parametrize(
    "recipe",
    [*RECIPES.values(), Recipe(sphere=False), Recipe(reach=0.05, split_weight=0.04)],
    ids=[*RECIPES, "free with codes", "with an MLP"],
)
def test_the_exported_model_is_the_network(recipe, corpus, vectors, tmp_path):
    recipe = replace(recipe, batch=32, learning_rate=3e-3, spelling=False)
    lexicon = build_lexicon(vectors, corpus, "en", recipe)
    trained = train_sentence_model(
        corpus, lexicon, recipe, steps=100, folder=tmp_path, device="cpu"
    )
    trained.model.save(tmp_path / "model")
    encoder = Encoder.load(tmp_path / "model")
    sets, network = (
        WordSets(refine(lexicon, corpus, recipe))(TEXTS),
        trained.network.requires_grad_(False),
    )
    exact = network.statistic(network.encoder(sets.values))

    # A stored row has four bits a value. With the same rounding the two must agree closely.
    stored = torch.from_numpy(dequantize(*quantize(exact.numpy())))
    assert torch.cosine_similarity(stored, exact).min() > 0.95
    statistics = sets.pool(torch.where(sets.values[:, :1] >= 0, stored, exact))
    expected, posterior = network.head(statistics), encoder.posterior(TEXTS)
    np.testing.assert_allclose(encoder.statistics(TEXTS).total, statistics.total, atol=1e-4)
    np.testing.assert_allclose(posterior.mean, expected.mean, atol=1e-4)
    np.testing.assert_allclose(posterior.variance, expected.variance, rtol=1e-4)

    np.testing.assert_array_equal(encoder.encode(TEXTS[1])[0], encoder.encode(TEXTS)[1])
    first, last = (
        json.loads(line)["loss"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()
    )
    assert last < first


def test_the_lexicon_weights_information_and_ties_stems(corpus, vectors):
    lexicon = build_lexicon(vectors, corpus, "en", Recipe())
    weight = dict(zip(lexicon.words, lexicon.weights, strict=True))
    vector = dict(zip(lexicon.words, lexicon.inputs, strict=True))
    assert weight["the"] < weight["money"] < weight["not"]
    assert "7" not in weight
    assert vector["cat"] @ vector["cats"] > 0.9 > vector["cat"] @ vector["dog"]
    np.testing.assert_allclose(np.linalg.norm(lexicon.inputs, axis=1), 1, rtol=1e-5)


def test_the_poster_gets_raw_vectors_and_every_token(corpus, vectors):
    recipe = RECIPES[Preset.POSTER]
    lexicon = build_lexicon(vectors, corpus, "en", recipe)
    raw = vectors.matrix[[vectors.words.index(word) for word in lexicon.words]]
    np.testing.assert_array_equal(lexicon.inputs, raw)
    assert WordSets(lexicon)(["cat cat zxqv"]).weights.tolist() == [1, 1, 0]


def test_a_language_without_frequencies_or_stemmer_uses_the_corpus(corpus, vectors):
    lexicon = build_lexicon(vectors, corpus, "tlh", Recipe())
    assert lexicon.frequency_source == "corpus"
    assert {lexicon.words[row] for row in np.argsort(-lexicon.frequencies)[:2]} == {"the", "and"}
    assert np.isfinite(lexicon.weights).all()


def test_a_model_of_any_language_learns_its_spelling(tmp_path):
    """Here a word's ending gives its meaning."""
    random, lines = np.random.default_rng(0), []
    for ending in ("ович", "ская"):
        centre = random.normal(size=12)
        for _ in range(150):
            word = "".join(random.choice(list("бгджзлмнпртуэюя"), 5)) + ending
            lines.append(" ".join([word, *map(str, centre + 0.3 * random.normal(size=12))]))
    (tmp_path / "v.txt").write_text("\n".join(lines), "utf-8")
    words = [line.split()[0] for line in lines]
    (tmp_path / "c.txt").write_text("\n".join(" ".join(words[at::60]) for at in range(60)), "utf-8")
    spec = CorpusSpec([str(tmp_path / "c.txt")], language="tlh")
    encoder = Encoder(train_from_sources(spec, str(tmp_path / "v.txt"), Recipe(), steps=1).model)
    scores = encoder.similarity(
        ["щщщщщович", "щщщщщская"], [" ".join(words[:150]), " ".join(words[150:])]
    )
    assert scores.argmax(1).tolist() == [0, 1]
    assert explain(encoder, words[0][1:])[0].read_as == (words[0],)


def test_words_that_follow_articles_gain_weight(corpus, vectors):
    lexicon = build_lexicon(vectors, corpus, "en", Recipe())
    weighed = weigh_nouns(lexicon, [["the cat runs and a dog sleeps"] * 100], 0.1)
    change = dict(zip(lexicon.words, weighed.weights / lexicon.weights, strict=True))
    assert change["cat"] > change["rain"] == change["not"] == 1 > change["runs"]


def test_a_common_misspelling_leaves_the_vocabulary_and_a_real_word_stays(monkeypatch):
    monkeypatch.setattr(usage, "_LEAST_RANK", 0)
    words, counts = ["receive", "recieve", "deceive", "receives"], np.array([900, 1, 1, 1])
    found = usage.misspellings(Vocabulary.empty(), words, np.ones((4, 2), np.float32), counts)
    assert found.tolist() == [False, True, False, False]


def test_the_command_makes_a_model_that_the_others_take(cli, world):
    command = ["train", world / "corpus.txt", "--vectors", world / "vectors.txt", "--steps", 5]
    assert cli(*command, "-o", "first").status == cli(*command, "-o", "again").status == 0
    assert Path("first").read_bytes() == Path("again").read_bytes()
    near, far = (
        json.loads(cli("similarity", "cat dog", other, "--model", "first", "--json").out)[
            "similarity"
        ]
        for other in ("dog puppy", "rain storm")
    )
    assert near > far + 0.2


def test_the_command_refuses_quickly_and_keeps_its_inputs(refused, world):
    corpus, vectors = world / "corpus.txt", ["--vectors", world / "vectors.txt"]
    assert "also an input" in refused("train", corpus, *vectors, "-o", corpus)
    assert "no file" in refused("train", "data/missing.txt", *vectors, "-o", "model")
    assert "spacy download xx_core_web_lg" in refused(
        "train", corpus, "--vectors", "xx_core_web_lg", "-o", "m"
    )


def test_a_missing_extra_is_named_with_its_command(refused, monkeypatch, world):
    monkeypatch.setitem(sys.modules, "spacy", None)
    assert "pip install '.[train]'" in refused("train", world / "corpus.txt", "-o", "model")
