import pytest

from sentstat.tools.explain import explain, explain_pair


@pytest.mark.parametrize("a", ["The cat doesn't run, zxqv", "money 1,000 money", ""])
def test_terms_and_remainder_add_up_to_the_score(any_encoder, a):
    pair = explain_pair(any_encoder, a, "a dog sleeps")
    assert pair.score == any_encoder.similarity_pairwise(a, "a dog sleeps")[0]
    assert sum(word.term for word in pair.a + pair.b) + pair.remainder == pytest.approx(pair.score)


def test_the_words_and_not_the_remainder_carry_the_score(encoder):
    pair = explain_pair(encoder, "The guitar was sold in Peru", "She plays guitars")
    best = max(pair.a, key=lambda word: word.term)
    assert (best.word, best.partner) == ("guitar", "guitars")
    assert abs(pair.remainder) < 0.15 < best.term


def test_each_word_says_how_it_was_understood(encoder):
    words = explain(encoder, "dog dog pasword getUserName tomlish 42")
    assert [(word.how, word.read_as, word.count) for word in words] == [
        ("known", (), 2),
        ("misspelt", ("password",), 1),
        ("parts", ("get", "user", "name"), 1),
        ("spelt", (), 1),
        ("code", (), 1),
    ]
    evidence = encoder.statistics("dog dog pasword getUserName tomlish 42").evidence[0]
    assert sum(word.weight**2 for word in words) == pytest.approx(evidence, rel=1e-5)
    pair = explain_pair(
        encoder, "dog dog pasword getUserName tomlish 42", "my password for the dog"
    )
    assert abs(pair.remainder) < 0.15


def test_the_command_shows_weights_and_unknown_words(cli):
    the, unknown = cli("explain", "The zxqv the", "--json").rows()[0]["words"]
    assert (the["word"], the["known"], unknown["known"]) == ("the", True, False)
    assert the["weight"] < unknown["weight"]
    assert cli("explain", "dog", "dog").out.endswith("similarity  +1.000\n")
