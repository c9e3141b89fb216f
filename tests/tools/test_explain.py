import pytest

from sentstat.tools.explain import explain_pair


@pytest.mark.parametrize("a", ["The cat doesn't run, zxqv", "money 1,000 money", ""])
def test_terms_and_remainder_add_up_to_the_score(any_encoder, a):
    pair = explain_pair(any_encoder, a, "a dog sleeps")
    assert pair.score == any_encoder.similarity_pairwise(a, "a dog sleeps")[0]
    assert sum(word.term for word in pair.a + pair.b) + pair.remainder == pytest.approx(pair.score)


def test_the_words_and_not_the_remainder_carry_the_score(encoder):
    pair = explain_pair(encoder, "The guitar was sold in Peru", "She plays guitars")
    best = max(pair.a, key=lambda word: word.term)
    assert (best.word, best.partner) == ("guitar", "guitars")
    assert abs(pair.remainder) < 0.1 < best.term


def test_the_command_shows_weights_and_unknown_words(cli):
    the, unknown = cli("explain", "The zxqv the", "--json").rows()[0]["words"]
    assert (the["word"], the["known"], unknown["known"]) == ("the", True, False)
    assert the["weight"] < unknown["weight"]
    assert cli("explain", "dog", "dog").out.endswith("similarity  +1.000\n")
