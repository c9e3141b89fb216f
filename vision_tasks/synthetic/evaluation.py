"""Whether contexts cluster by family."""

from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Generator, Tensor

from sentstat.core import NeuralStatistician, Ragged
from vision_tasks.figures import save_figure
from vision_tasks.synthetic.model import FAMILIES, Samples, draw_sets

_REFERENCE_SETS, _TEST_SETS, _SET_SIZE = 10_000, 1_000, 200


@torch.no_grad()
def evaluate(model: NeuralStatistician, figure: Path, seed: int = 0) -> dict[str, float]:
    """How often a new set's nearest labelled context is of its family, overall and by family."""
    generator = Generator().manual_seed(seed)
    reference, test = (draw_sets(n, _SET_SIZE, generator) for n in (_REFERENCE_SETS, _TEST_SETS))
    known, contexts = _contexts(model, reference), _contexts(model, test)
    correct = (reference.families[torch.cdist(contexts, known).argmin(1)] == test.families).float()
    save_figure(figure, _plot(contexts, test))
    parts = {name: correct[test.families == index] for index, name in enumerate(FAMILIES)}
    return {name: float(part.mean()) for name, part in ({"all": correct} | parts).items()}


def _contexts(model: NeuralStatistician, samples: Samples) -> Tensor:
    return torch.cat([model.posterior(Ragged.of(part)).mean for part in samples.values.split(100)])


def _plot(contexts: Tensor, samples: Samples) -> Figure:
    figure = Figure((13, 4.2), layout="constrained")
    by_family, *others = figure.subplots(1, 3, subplot_kw={"projection": "3d"})
    for index, name in enumerate(FAMILIES):
        by_family.scatter(*contexts[samples.families == index].T, s=5, label=name)
    by_family.legend(loc="upper left")
    by_family.set_title("context means, by family")
    for axes, name, values in zip(
        others, ("mean", "variance"), (samples.means, samples.variances), strict=True
    ):
        figure.colorbar(axes.scatter(*contexts.T, s=5, c=values), shrink=0.6)
        axes.set_title(f"by the set's true {name}")
    return figure
