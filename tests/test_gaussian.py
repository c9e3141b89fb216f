import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from sentstat.gaussian import Gaussian, kl, kl_matrix


def gaussians(count, seed, convert):
    random = np.random.default_rng(seed)
    return Gaussian(
        convert(random.normal(size=(count, 7))), convert(random.uniform(0.1, 3, (count, 7)))
    )


def reference(q, p):
    q, p = (Normal(torch.as_tensor(g.mean), torch.as_tensor(g.variance).sqrt()) for g in (q, p))
    return kl_divergence(q, p).sum(-1).numpy()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_kl_agrees_with_torch_distributions(convert):
    q, p, other = gaussians(5, 0, convert), gaussians(5, 1, convert), gaussians(3, 2, convert)
    np.testing.assert_allclose(kl(q, p), reference(q, p))
    np.testing.assert_allclose(kl_matrix(q, other), reference(q[:, None], other[None]))
    np.testing.assert_array_equal(kl(q, q), 0)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_one_variance_for_all_dimensions_gives_the_same_kl(convert):
    full = [gaussians(5, seed, convert) for seed in (0, 1)]
    xp = np if convert is np.asarray else torch
    q, p = (Gaussian(g.mean, xp.broadcast_to(g.variance[:, :1], (5, 7))) for g in full)
    assert q.is_isotropic
    assert not full[0].is_isotropic
    for other in (p, full[1]):
        expected = reference(*(Gaussian(g.mean, g.variance + 0) for g in (q[:, None], other[None])))
        np.testing.assert_allclose(kl_matrix(q, other), expected)
        np.testing.assert_allclose(kl(q, other), expected.diagonal())


def test_extreme_network_outputs_give_a_finite_kl():
    q = Gaussian.from_outputs(torch.tensor([[0.0, 1e4], [0.0, -1e4]]))
    assert kl_matrix(q, q).isfinite().all()
