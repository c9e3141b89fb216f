from pathlib import Path

import numpy as np
import pytest

from sentstat import SentstatError
from sentstat.gaussian import kl
from sentstat.sets import Statistics
from sentstat.tools.classify import Classifier, read_examples

EXAMPLES = (
    "Label;Text\npets;my dog barks\n\nBank fees;a charge on my account\nPets ;the cat sleeps\n"
)


def test_without_adapting_it_is_the_posters_rule(any_encoder, sentences):
    texts, queries = sentences(any_encoder, 12), sentences(any_encoder, 40, seed=1)
    examples, head = any_encoder.statistics(texts), any_encoder.model.head
    evidence = examples.evidence.mean()
    classes = Statistics(
        examples.total.reshape(3, 4, -1).sum(1), examples.evidence.reshape(3, 4).sum(1)
    )
    q, p = (head(s.at_evidence(evidence)) for s in (classes, any_encoder.statistics(queries)))
    classifier = Classifier(any_encoder, texts, np.arange(12) // 4, adapt=False)
    assert [each.label for each in classifier.predict(queries, closed=True)] == list(
        kl(q[None], p[:, None]).argmin(1)
    )


def test_the_command_labels_every_row_in_order(cli):
    Path("examples.csv").write_text(EXAMPLES)
    Path("a.txt").write_text("a puppy\n\nwhy this fee\n?!\n")
    rows = cli("classify", "a.txt", "--examples", "examples.csv", "--json").rows()
    assert [(row["index"], row["label"]) for row in rows] == list(
        enumerate(["pets", None, "Bank fees", None])
    )
    assert rows[0]["confidence"] > 0.6
    assert rows[1]["confidence"] is None
    assert cli("classify", "a.txt", "--examples", "examples.csv").out.splitlines()[1].split()[
        :2
    ] == ["1", "pets"]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ("text,label\na dog,pets\n", "at least two"),
        ("text,label\na dog,pets\nmoney,\n", "row 2: the label is missing"),
        ("text,label\na dog,pets\n?!,marks\n", "no example of 'marks'"),
        ("text,a,b\na dog,1,2\n", "pass --label"),
    ],
)
def test_unusable_examples_are_refused(refused, examples, message):
    Path("examples.csv").write_text(examples)
    assert message in refused("classify", "examples.csv", "--examples", "examples.csv")


def test_examples_without_a_header(cli, refused):
    Path("examples.csv").write_text("my dog barks a lot,pets\na charge on my account,bank\n")
    Path("a.txt").write_text("a puppy\n")
    command = ["classify", "a.txt", "--examples", "examples.csv", "--json"]
    assert "--no-example-header" in refused(*command)
    assert cli(*command, "--no-example-header").rows()[0]["label"] == "pets"
    assert cli(*command, "--no-header").rows()[0]["label"] == "pets"


def test_a_row_that_is_far_from_every_class_has_no_label(cli):
    Path("examples.csv").write_text(
        "text,label\nI lost my card,card\nMy card was stolen,card\n"
        "My transfer has not arrived,transfer\nHow do I send money abroad,transfer\n"
    )
    Path("a.txt").write_text("My card\n12345\nthe\nWe lost the football match\nMy dog died\n")
    command = ["classify", "a.txt", "--examples", "examples.csv", "--json"]
    first, *others = rows = cli(*command).rows()
    assert (first["label"], first["confidence"] > 0.9) == ("card", True)
    assert {(row["label"], row["confidence"] < 0.5) for row in others} == {(None, True)}
    assert [row["label"] for row in cli(*command, "--closed").rows()] == [
        r["nearest"] for r in rows
    ]


def test_ten_banking_intents_keep_their_rows_and_refuse_other_commands(encoder, data):
    texts, labels = map(np.array, read_examples(data / "banking77/train.csv"))
    tests, truth = map(np.array, read_examples(data / "banking77/test.csv"))
    names = np.unique(labels)[::8]
    rows = np.concatenate([np.flatnonzero(labels == name)[:5] for name in names])
    classifier = Classifier(encoder, texts[rows], labels[rows])
    own, others = map(classifier.predict, (tests[np.isin(truth, names)], data / "hwu64/test.csv"))
    assert np.mean([each.label is not None for each in own]) > 0.9
    assert np.mean([each.label is None for each in others]) > 0.9


def test_each_file_has_its_own_encoding_and_a_label_has_one_spelling(cli, refused):
    examples = "text,label\nmy card,volée\na stolen card,vole\u0301e\nlate transfer,virement\n"
    Path("examples.csv").write_text(examples, "utf-8")
    assert read_examples("examples.csv")[1] == ["volée", "volée", "virement"]
    Path("a.csv").write_text("id;text\n1;My card €\n", "cp1252")
    command = ["classify", "a.csv", "--encoding", "cp1252", "--examples", "examples.csv", "--json"]
    assert cli(*command).rows()[0]["label"] == "volée"
    Path("examples.csv").write_text(examples.replace("e\u0301", "é"), "cp1252")
    assert "--example-encoding windows-1252" in refused(*command)
    assert cli(*command, "--example-encoding", "cp1252").rows()[0]["label"] == "volée"


def test_a_missing_label_is_named_by_position(encoder):
    with pytest.raises(SentstatError, match="label 1 is missing"):
        Classifier(encoder, ["a", "b"], ["x", float("nan")])


@pytest.mark.parametrize("sizes", [[5], [2, 30]])
def test_banking77_is_learned_from_few_examples_whatever_their_mix(encoder, data, sizes):
    texts, labels = map(np.array, read_examples(data / "banking77/train.csv"))
    tests, truth = read_examples(data / "banking77/test.csv")
    random = np.random.default_rng(0)
    size = {name: sizes[at % len(sizes)] for at, name in enumerate(np.unique(labels))}
    rows = np.concatenate(
        [random.permutation(np.flatnonzero(labels == n))[: size[n]] for n in size]
    )
    predicted = [
        each.nearest for each in Classifier(encoder, texts[rows], labels[rows]).predict(tests)
    ]
    assert np.mean(np.array(predicted) == truth) > 0.67
    shares = [np.mean([size[name] == sizes[0] for name in names]) for names in (predicted, truth)]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)
