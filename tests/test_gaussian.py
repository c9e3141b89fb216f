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


def test_extreme_network_outputs_give_a_finite_kl():
    q = Gaussian.from_outputs(torch.tensor([[0.0, 1e4], [0.0, -1e4]]))
    assert kl_matrix(q, q).isfinite().all()
