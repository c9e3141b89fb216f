from itertools import combinations

import numpy as np
import pytest
import torch

from sentstat import SentstatError
from sentstat.core import LearnedHead
from sentstat.core.trainer import seeded
from sentstat.gaussian import kl
from sentstat.heads import StoredHead
from sentstat.sets import Statistics, few_shot_divergence, summarize, summary_divergence

AVERAGE = StoredHead("average", {"log_precision": np.zeros(4), "exponent": np.array(1.0)})


def elements(sets, count, seed=0):
    total = np.random.default_rng(seed).normal(size=(sets, count, 4))
    return Statistics(total, np.ones((sets, count)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: LearnedHead.sphere(4, exponent=0.1),
        lambda: LearnedHead.average(4, exponent=0.5),
        lambda: LearnedHead.dense(4, 3, width=8, depth=2),
    ],
)
def test_a_head_is_the_same_in_numpy_and_torch_and_gives_the_prior_for_an_empty_set(build):
    with seeded(0):
        head = build().requires_grad_(False)
    stored = StoredHead(head.name, {name: value.numpy() for name, value in head.values.items()})
    total, evidence = np.float32([[1, -2, 3, 0.5], [0, 0, 0, 0]]), np.float32([3, 0])
    ours = stored(Statistics(total, evidence))
    theirs = head(Statistics(torch.from_numpy(total), torch.from_numpy(evidence)))
    np.testing.assert_allclose(ours.mean, theirs.mean, atol=1e-6)
    np.testing.assert_allclose(ours.variance, theirs.variance, rtol=1e-5)
    assert (ours.mean[1] == 0).all()
    assert (ours.variance[1] == 1).all()
    assert stored.accepts(4)


def test_the_few_shot_rule_takes_the_kl_from_class_to_query():
    classes, queries = elements(3, 5).union(), elements(2, 1, seed=1).union()
    expected = [
        [kl(AVERAGE(classes[[c]]), AVERAGE(queries[[q]]))[0] for c in range(3)] for q in range(2)
    ]
    np.testing.assert_allclose(few_shot_divergence(classes, queries, AVERAGE), expected)


def test_equal_evidence_keeps_averages_and_empty_sets():
    scaled = Statistics(np.array([[2.0, 4.0], [0, 0]]), np.array([2.0, 0])).at_evidence(5.0)
    np.testing.assert_allclose(scaled.total, [[5, 10], [0, 0]])
    np.testing.assert_allclose(scaled.evidence, [5, 0])


def test_summaries_are_distinct_and_near_the_best_of_all_subsets():
    sets = elements(20, 10)
    chosen = summarize(sets, 3, AVERAGE)
    assert all(len(set(row)) == 3 for row in chosen)
    whole, rows = sets.union()[:, None], np.arange(20)[:, None]
    ours = summary_divergence(whole, sets[rows, chosen].union()[:, None], AVERAGE)
    every = summary_divergence(whole, sets[:, list(combinations(range(10), 3))].union(), AVERAGE)
    assert (every < ours - 1e-9).mean() < 0.02


def test_summaries_are_the_same_in_torch():
    sets = elements(4, 10)
    head = StoredHead("average", {k: torch.from_numpy(v) for k, v in AVERAGE.parameters.items()})
    tensors = Statistics(torch.from_numpy(sets.total), torch.from_numpy(sets.evidence))
    np.testing.assert_array_equal(summarize(tensors, 3, head), summarize(sets, 3, AVERAGE))


def test_a_summary_cannot_be_larger_than_its_set():
    with pytest.raises(SentstatError, match="cannot summarize 2 elements by 3"):
        summarize(elements(1, 2), 3, AVERAGE)
