"""Files that earlier releases wrote. They must keep opening, so they are added to and never remade."""

from pathlib import Path

import numpy as np
import pytest
import small_run
import torch
from linear import batches, statistician

from sentstat import Encoder, Index, load_posteriors
from sentstat.core import Objective, Ragged, Schedule, train
from vision_tasks.faces.training import evolution
from vision_tasks.synthetic.model import SYNTHETIC

STORED = Path(__file__).with_name("stored")
TEXTS = ["The cat doesn't run", "Money, money: 1,000 loans", "zxqv Привет 東京", ""]


@pytest.fixture(scope="module")
def expected():
    return np.load(STORED / "expected-1.npz")


@pytest.mark.parametrize("head", ["sphere", "dense"])
def test_a_version_1_sentence_model_gives_the_same_posteriors(expected, head):
    posterior = Encoder.load(STORED / f"{head}-model-1.safetensors").posterior(TEXTS)
    np.testing.assert_allclose([posterior.mean, posterior.variance], expected[head], atol=1e-4)


def test_a_version_2_sentence_model_reads_unknown_words_the_same():
    texts = [*TEXTS, "markte thunderstorm", "catRuns in C++ v3.11.4", "rábbit"]
    posterior = Encoder.load(STORED / "sphere-model-2.safetensors").posterior(texts)
    expected = np.load(STORED / "expected-2.npz")["sphere"]
    np.testing.assert_allclose([posterior.mean, posterior.variance], expected, atol=1e-4)


def test_a_version_1_index_gives_the_same_hits():
    index = Index.load(STORED / "index-1.index")
    found = index.search(["cats", "catRuns", "kx208", "money_market", "thunderstorm"], 1)
    assert [hit.index for (hit,) in found] == [0, 1, 2, 2, 3]
    assert found[3][0].text == "money_market KX-208 loans"
    np.testing.assert_allclose(
        [hit.score for (hit,) in found], [1.756, 2.319, 1.517, 1.899, 2.111], atol=0.002
    )


def test_version_1_posteriors_open_whole(expected):
    encoder = Encoder.load(STORED / "sphere-model-1.safetensors")
    posterior = load_posteriors(STORED / "posteriors-1.safetensors", encoder)
    np.testing.assert_allclose([posterior.mean, posterior.variance], expected["sphere"], atol=5e-3)


def test_a_version_1_vision_model_gives_the_same_context(expected):
    sets = Ragged.of(torch.linspace(-1, 2, 50).view(1, 50, 1))
    context = SYNTHETIC.load(STORED / "vision-model-1.safetensors").posterior(sets).mean
    np.testing.assert_allclose(context, expected["vision"], atol=1e-4)


def test_a_version_1_checkpoint_resumes(expected, tmp_path):
    (tmp_path / "checkpoint.safetensors").write_bytes(
        (STORED / "checkpoint-1.safetensors").read_bytes()
    )
    model, steps = statistician(), []
    train(
        model,
        batches,
        Objective(),
        Schedule(4, 0.1),
        tmp_path,
        device="cpu",
        after_step=steps.append,
    )
    assert steps == [3, 4]
    np.testing.assert_allclose(model.statistic.weight.detach(), expected["resumed"], atol=0.01)


def test_a_sentence_run_of_release_0_1_resumes_with_its_own_recipe(tmp_path):
    stored = STORED / "sentence-checkpoint-1.safetensors"
    (tmp_path / "checkpoint.safetensors").write_bytes(stored.read_bytes())
    trained = small_run.run(tmp_path)
    assert trained.model.provenance["recipe"]["split_weight"] == 0.5
    assert trained.model.typical_kl == pytest.approx(3.389, rel=0.01)


def test_a_version_1_snapshot_opens():
    inputs, outputs = evolution(STORED)
    assert (inputs.tolist(), outputs.tolist()) == ([0], [1])
