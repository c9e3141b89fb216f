import json

import numpy as np
import pytest

from sentstat.evaluation.transfer import evaluate_transfer, load_transfer


def embed(texts):
    return np.array([[float(text), 1.0] for text in texts])


def rows(count, flip=False):
    return [[str(sign), str(int((sign > 0) != flip))] for sign in [-1, 1] * count]


@pytest.mark.parametrize(
    ("splits", "accuracy"),
    [
        ([rows(20)], 1),
        ([rows(20), rows(5, flip=True)], 0),
        ([rows(20), rows(50, flip=True), rows(5)], 1),
    ],
    ids=["nested folds", "fitted on train alone", "not fitted on dev"],
)
def test_each_protocol_scores_rows_that_it_was_not_fitted_on(splits, accuracy):
    assert evaluate_transfer(embed, splits) == {"accuracy": accuracy}


def test_pairs_are_classified_by_their_difference_and_product():
    pairs = [[a, b, str(int(a == b))] for a in ("-1", "1") for b in ("-1", "1")] * 10
    assert evaluate_transfer(embed, [pairs, pairs]) == {"accuracy": 1, "f1": 1}


def test_an_unknown_task_is_refused_with_the_list(refused):
    assert "choose from STS12" in refused("senteval", "SNLI")


@pytest.mark.parametrize(
    ("task", "sizes", "classes"),
    [
        ("MR", [10662], 2),
        ("CR", [3775], 2),
        ("SUBJ", [10000], 2),
        ("MPQA", [10606], 2),
        ("SST-2", [67349, 872, 1821], 2),
        ("SST-5", [8544, 1101, 2210], 5),
        ("TREC", [5452, 500], 6),
        ("MRPC", [4076, 1725], 2),
        ("SICK-E", [4500, 500, 4927], 3),
    ],
)
def test_every_example_is_read(data, task, sizes, classes):
    splits = load_transfer(task, data)
    assert [len(split) for split in splits] == sizes
    assert all(len({row[-1] for row in split}) == classes for split in splits)


def test_the_command_runs_both_kinds_of_task(cli, data):
    results = json.loads(cli("senteval", "stsb", "cr", "--json", "--data", data).out)
    assert results["STS-B"]["spearman"]["all"] > 0.7
    assert results["CR"]["accuracy"] > 0.75
    for measure in ("symmetric", "cosine"):
        assert (
            f"Similarity ({measure})"
            in cli("senteval", "sts", "--measure", measure, "--data", data).out
        )
