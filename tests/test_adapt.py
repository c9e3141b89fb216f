import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.exceptions import NotFittedError

from sentstat import Classifier, Encoder, SentstatError, explain, read_examples
from sentstat.adapt.learning import adapt
from sentstat.evaluation.retrieval import evaluate_retrieval, inner_product_ranker, load_collection
from sentstat.integrations.sklearn import SentstatVectorizer
from sentstat.sparse import add_rows
from sentstat.training.tuning import train_from_model

STORED = Path(__file__).with_name("stored")
THEMES = {
    "zorblax": "printer paper ink toner cartridge jam tray print scanner pages",
    "quuxify": "salary payroll tax bonus wages pension income payslip overtime deduction",
    "vrelnik": "flight hotel airport luggage booking travel ticket visa passport train",
}


def tickets(count, seed=0):
    random, themes = np.random.default_rng(seed), list(THEMES.items())
    return [
        " ".join([themes[at % 3][0]] * (at % 2) + [*random.choice(themes[at % 3][1].split(), 4)])
        for at in range(count)
    ]


@pytest.fixture(scope="module")
def adapted(encoder):
    return adapt(encoder, tickets(600))


def test_a_new_word_means_what_the_texts_that_hold_it_do(encoder, adapted):
    assert (adapted.texts, sorted(adapted.new_words)[-3:]) == (600, sorted(THEMES))
    words, themes = list(THEMES), list(THEMES.values())
    before, after = (each.similarity(words, themes) for each in (encoder, adapted.encoder))
    assert before.diagonal().max() < 0.2 < 0.3 < after.diagonal().min()
    assert (after.argmax(1) == [0, 1, 2]).all()
    assert explain(adapted.encoder, "Zorblax")[0].known


def test_a_word_weighs_less_the_more_texts_hold_it(encoder):
    changed = encoder.adapt([f"helpdesk {text}" for text in tickets(600)])
    before, after = (explain(each, "helpdesk toner volcano") for each in (encoder, changed))
    everywhere, often, never = (b.weight / a.weight for a, b in zip(before, after, strict=True))
    assert 2 * everywhere < often < 0.9 < never


def test_the_direction_that_all_texts_share_shrinks_even_in_words_that_they_lack(encoder):
    texts = [" ".join(tickets(40, seed)) for seed in range(200)]
    shared = encoder.encode(texts).mean(0)
    before, after = (each.encode("airline")[0] @ shared for each in (encoder, encoder.adapt(texts)))
    assert abs(after) < 0.7 * before


def test_what_the_corpus_lacks_is_still_understood(adapted):
    pairs = ["a puppy", "pasword", "getUserName"], ["the dog", "password", "get user name"]
    assert adapted.encoder.similarity_pairwise(*pairs).min() > 0.4


def test_a_tiny_corpus_changes_little(encoder, sentences):
    texts = [*sentences(encoder, 50), *tickets(4)]
    changed = encoder.adapt(tickets(4))
    assert changed.fingerprint != encoder.fingerprint
    assert (changed.encode(texts) * encoder.encode(texts)).sum(1).min() > 0.97


def test_the_result_does_not_depend_on_how_the_corpus_arrives(encoder, adapted, monkeypatch):
    monkeypatch.setattr("sentstat.corpus.reader.BATCH_ROWS", 70)
    again = encoder.adapt(iter(["", *tickets(600), "?"]))
    probes = [*THEMES, "paper", "tax"]
    np.testing.assert_allclose(again.encode(probes), adapted.encoder.encode(probes), atol=0.02)


def test_only_the_commonest_unknown_words_get_rows(encoder, monkeypatch):
    monkeypatch.setattr("sentstat.adapt.bags.MOST_NEW_WORDS", 2)
    monkeypatch.setattr("sentstat.adapt.bags._MOST_CANDIDATES", 5)
    monkeypatch.setattr("sentstat.corpus.reader.BATCH_ROWS", 2)
    texts = ["getUserName zxqa " + "z" * 99, "zxqb getusername", "zxqb", "qqqa qqqb qqqc", "qqqd"]
    assert adapt(encoder, [*texts, texts[0][:11]]).new_words == ["getUserName", "zxqb"]


def test_other_models_adapt_or_say_why_not():
    old = Encoder.load(STORED / "sphere-model-1.safetensors")
    assert np.isfinite(old.adapt(tickets(60)).encode(tickets(3))).all()
    with pytest.raises(SentstatError, match="dense head"):
        Encoder.load(STORED / "dense-model-1.safetensors").adapt(tickets(60))


def test_the_command_writes_a_private_model_without_torch(cli, refused, adapted):
    Path("t.txt").write_text("\n".join(tickets(600)))
    Path("t.txt").chmod(0o600)
    command = [sys.executable, "-X", "importtime", "-m", "sentstat", "adapt", "t.txt", "-o", "m"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "from 600 texts" in result.stdout
    assert "  zorblax: near " in result.stdout
    assert " torch" not in result.stderr
    assert Path("m").stat().st_mode & 0o777 == 0o600
    assert Encoder.load("m").fingerprint == adapted.encoder.fingerprint
    Path("blank.txt").write_text("\n?\n")
    assert "no words" in refused("adapt", "blank.txt", "-o", "n")
    assert "also an input" in refused("adapt", "t.txt", "-o", "t.txt")
    assert "also an input" in refused("adapt", "t.txt", "--model", "m", "-o", "m")


def test_the_vectorizer_learns_in_fit(adapted):
    with pytest.raises(NotFittedError):
        SentstatVectorizer(adapt=True).transform(["a"])
    vectors = SentstatVectorizer(adapt=True).fit(tickets(600)).transform(list(THEMES))
    np.testing.assert_array_equal(vectors, adapted.encoder.encode(list(THEMES)))


def test_unlabelled_rows_teach_a_classifier_words_that_no_example_has(encoder, cli):
    labels, examples = ["print", "pay", "travel"], ["ink paper", "tax salary", "hotel flight"]
    classifier = Classifier(encoder, examples, labels, unlabelled=tickets(600))
    together = classifier.predict([*THEMES, ""], closed=True)
    assert [each.label for each in together] == [*labels, None]
    alone = classifier.predict("quuxify", closed=True)[0]
    assert alone.confidence == pytest.approx(together[1].confidence, abs=1e-4)
    assert classifier.predict("The volcano erupted in 1883.")[0].label is None
    Path("e.csv").write_text("text,label\nink paper,print\ntax salary,pay\nhotel flight,travel\n")
    Path("t.txt").write_text("\n".join([*THEMES, *tickets(600)]))
    rows = cli("classify", "t.txt", "--examples", "e.csv", "--unlabelled", "t.txt", "--json").rows()
    assert [row["label"] for row in rows[:3]] == labels


def test_the_votes_of_unlabelled_rows_add_to_what_adapting_gains(encoder, data):
    texts, labels = map(np.array, read_examples(data / "banking77/train.csv"))
    tests, truth = read_examples(data / "banking77/test.csv")
    rows = np.concatenate([np.flatnonzero(labels == name)[:5] for name in np.unique(labels)])
    voting = Classifier(encoder, texts[rows], labels[rows], unlabelled=texts)
    adapted = Classifier(encoder.adapt(texts), texts[rows], labels[rows])
    with_votes, without = (
        np.mean(np.array(truth) == [p.nearest for p in each.predict(tests)])
        for each in (voting, adapted)
    )
    assert with_votes > without + 0.02


def test_training_that_does_harm_is_not_kept(encoder, sentences, monkeypatch):
    monkeypatch.setattr("sentstat.training.tuning._RATE", 30.0)
    texts = sentences(encoder, 600, lengths=(8, 20))
    texts = [f"{text} {ticket}" for text, ticket in zip(texts, tickets(600), strict=True)]
    tuned = train_from_model(encoder, texts, steps=5, device="cpu")
    assert (tuned.share, tuned.encoder.fingerprint) == (0, encoder.adapt(texts).fingerprint)


def test_train_from_needs_no_vectors_and_refuses_their_options(cli, refused):
    Path("t.txt").write_text("\n".join(tickets(30)))
    assert "only adapted" in cli("train", "t.txt", "--from", "bundled", "-o", "m").out
    assert cli("train", "t.txt", "--from", "m", "-o", "n").status == 0
    assert "needs the files" in refused("train", "--from", "bundled", "-o", "m")
    assert "do not go with" in refused("train", "t.txt", "--from", "m", "-o", "n", "--sentences", 9)


def test_adapting_and_training_improve_retrieval(encoder, data):
    collection = load_collection(data / "retrieval/cranfield")
    tuned = train_from_model(encoder, collection.documents, device="cpu")
    bundled, adapted, trained = (
        evaluate_retrieval(inner_product_ranker(each.encode, each.encode), collection)["ndcg@10"]
        for each in (encoder, encoder.adapt(collection.documents), tuned.encoder)
    )
    assert bundled + 0.09 < adapted < trained


def test_adding_rows_is_a_sparse_product():
    random = np.random.default_rng(0)
    targets, sources = random.integers(7, size=(2, 40))
    factors, rows = random.normal(size=40), random.normal(size=(7, 21)).astype(np.float32)
    expected = scipy.sparse.coo_array((factors, (targets, sources)), (7, 7)) @ rows
    found = add_rows(np.zeros_like(rows), targets, rows, sources, factors)
    np.testing.assert_allclose(found, expected, atol=1e-5)
