import pytest
import torch
from linear import OWN, SHARED, batches, draw_sets, log_marginal, statistician
from torch import Generator, distributions, nn

from sentstat.core import (
    BernoulliLikelihood,
    GaussianLikelihood,
    Objective,
    Ragged,
    Schedule,
    VariationalAutoencoder,
    train,
)
from sentstat.core.objective import split_set_loss
from sentstat.core.trainer import seeded
from sentstat.sets import Statistics


@pytest.fixture
def generator():
    return Generator().manual_seed(1)


@pytest.fixture(scope="module", params=[1, 2])
def fitted(request, tmp_path_factory):
    model = statistician(layers=request.param)
    folder = tmp_path_factory.mktemp("run")
    train(
        model,
        batches,
        Objective(),
        Schedule(800 * request.param, 0.03, clip=1.0),
        folder,
        device="cpu",
    )
    return model.requires_grad_(False)


def test_the_bound_stays_under_the_marginal_likelihood_and_comes_close(fitted, generator):
    sets = draw_sets(50_000, 5, generator)
    gap = log_marginal(sets) - fitted.bound(Ragged.of(sets), generator).value
    assert -3 * gap.std() / len(gap) ** 0.5 < gap.mean() < 0.1


def test_an_untrained_bound_is_well_under_it(generator):
    sets = draw_sets(1000, 5, generator)
    assert (log_marginal(sets) - statistician().bound(Ragged.of(sets), generator).value).mean() > 1


def test_conditioned_samples_belong_to_their_own_set(fitted, generator):
    centres = torch.tensor([-3.0, 2.0, 0.0, 4.0])
    sets = Ragged.of(
        [centre.expand(size, 1) for centre, size in zip(centres, (5, 9, 4, 6), strict=True)]
    )
    samples = fitted.sample_conditioned(sets, 2000, generator, noise=True)[..., 0]
    torch.testing.assert_close(samples.mean(1), centres, atol=0.25, rtol=0)
    torch.testing.assert_close(samples.var(1), torch.full((4,), OWN), atol=0.1, rtol=0)


def test_sets_from_the_prior_are_spread_like_the_data(fitted, generator):
    samples = fitted.sample_prior(4000, 20, generator, noise=True)
    assert samples.mean(1).var().item() == pytest.approx(SHARED, rel=0.15)


def test_the_vae_reaches_the_likelihood_of_independent_points(generator, tmp_path):
    with seeded(0):
        model = VariationalAutoencoder(
            encoder=nn.Linear(1, 2),
            decoder=nn.Linear(1, 1),
            likelihood=GaussianLikelihood(torch.zeros(1)),
            size=1,
        )
    train(model, batches, Objective(), Schedule(400, 0.05), tmp_path, device="cpu")
    points = draw_sets(100_000, 1, generator)
    gap = log_marginal(points) - model.bound(Ragged.of(points), generator).value
    assert -0.01 < gap.mean() < 0.03
    assert model.sample_prior(7, generator).shape == (7, 1)


def test_order_and_batch_neighbours_do_not_change_a_posterior(generator):
    model, members = statistician(context=3), torch.randn(7, 1, generator=generator)
    alone = model.posterior(Ragged.of([members]))
    among = model.posterior(Ragged.of([100 * members[:2], members.flip(0), members[:0]]))
    torch.testing.assert_close(among.mean[1], alone.mean[0])
    torch.testing.assert_close(among.variance[1], alone.variance[0])
    assert among.variance[2].eq(1).all()


def test_weights_scale_an_elements_terms_and_its_statistic():
    model, values = statistician(), torch.tensor([[1.0], [5.0]])
    sets = Ragged(values, torch.tensor([2]), torch.tensor([2.0, 0.0]))
    statistics = model.statistics(sets)
    torch.testing.assert_close(statistics.total[0], 2 * model.statistic(values[0]))
    assert statistics.evidence.item() == 4
    assert sets.sum(torch.tensor([3.0, 7.0])).item() == 6


def test_likelihoods_agree_with_torch_distributions(generator):
    outputs, values = torch.randn(2, 4, 6, generator=generator)
    bits, scale = (values > 0).float(), torch.tensor(0.3)
    torch.testing.assert_close(
        BernoulliLikelihood().log_prob(outputs, bits),
        distributions.Bernoulli(logits=outputs).log_prob(bits).sum(1),
    )
    torch.testing.assert_close(
        GaussianLikelihood(2 * scale.log()).log_prob(outputs, values),
        distributions.Normal(outputs, scale).log_prob(values).sum(1),
    )
    predicted = distributions.Normal(outputs[:, :3], (outputs[:, 3:] / 2).exp())
    torch.testing.assert_close(
        GaussianLikelihood().log_prob(outputs, values[:, :3]),
        predicted.log_prob(values[:, :3]).sum(1),
        rtol=0.02,
        atol=0,
    )


@pytest.mark.parametrize("share", [0.01, 0.6, 0.99])
def test_a_split_leaves_no_part_empty_and_dropout_no_set(share, generator):
    sets = Ragged.of([torch.zeros(size) for size in (0, 1, 2, 3, 10, 100)])
    part = sets.sum(sets.random_part(share, generator))
    assert part[:2].tolist() == [0, 1]
    assert ((part >= 1) & (part < sets.sizes))[2:].all()
    assert abs(part[-1] - 100 * share) <= 1
    kept = sets.sum(sets.dropout(share, generator))
    assert (kept >= (share * sets.sizes).maximum(sets.sizes.sign())).all()


def test_the_split_loss_rewards_matching_parts_and_skips_empty_ones():
    head = statistician(context=4).head
    parts = Statistics(torch.eye(4), torch.tensor([1.0, 1, 1, 0]))
    assert split_set_loss(parts, parts, head, 20) < 1e-3
    assert split_set_loss(parts, parts[[1, 2, 0, 3]], head, 20) > 10
    assert split_set_loss(parts[:1], parts[:1], head, 20) == 0
