"""The Neural Statistician in PyTorch. It knows nothing of words or pixels."""

from sentstat.core.heads import LearnedHead
from sentstat.core.latents import LatentLayers
from sentstat.core.layers import Conditional, mlp
from sentstat.core.likelihoods import BernoulliLikelihood, GaussianLikelihood, Likelihood
from sentstat.core.objective import Objective
from sentstat.core.optimizers import MuonSchedule, Schedule
from sentstat.core.ragged import Ragged
from sentstat.core.statistician import Bound, NeuralStatistician
from sentstat.core.trainer import train
from sentstat.core.vae import VariationalAutoencoder

__all__ = [
    "BernoulliLikelihood",
    "Bound",
    "Conditional",
    "GaussianLikelihood",
    "LatentLayers",
    "LearnedHead",
    "Likelihood",
    "MuonSchedule",
    "NeuralStatistician",
    "Objective",
    "Ragged",
    "Schedule",
    "VariationalAutoencoder",
    "mlp",
    "train",
]
