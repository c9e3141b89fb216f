"""Summaries, a linear probe on c, and the poster's figure."""

from pathlib import Path

import torch
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Generator, Tensor

from sentstat.arrays import Bytes
from sentstat.core import NeuralStatistician, Ragged
from sentstat.sets import Statistics, summarize, summary_divergence
from vision_tasks.figures import save_figure
from vision_tasks.spatial_mnist.model import POINTS, draw_points

SUMMARY_SIZE = 6
_RANDOM_SUBSETS, _SUMMARIZED = 100, 1000


@torch.no_grad()
def evaluate(
    model: NeuralStatistician,
    training: tuple[Bytes, Bytes],
    test: tuple[Bytes, Bytes],
    figure: Path,
    seed: int = 0,
) -> dict[str, float]:
    """Score on the `test` images and labels. The labels of `training` only fit the probe."""
    generator = Generator().manual_seed(seed)
    known, points = (draw_points(torch.from_numpy(part[0]), generator) for part in (training, test))
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000, tol=1e-3))
    probe.fit(_contexts(model, known), training[1])
    first = points[:_SUMMARIZED]
    samples = model.sample_conditioned(Ragged.of(first), POINTS, generator, noise=True)
    wins = torch.cat([_beats_random_subsets(model, part, generator) for part in first.split(100)])

    shown = [int((test[1][:_SUMMARIZED] == digit).argmax()) for digit in range(10)]
    summaries = summarize(_each_point(model, points[shown]), SUMMARY_SIZE, model.head)
    save_figure(figure, _plot(points[shown], samples[shown], summaries))
    return {
        "summary beats 100 random subsets": float(wins.float().mean()),
        "probe reads the digit": probe.score(_contexts(model, points), test[1]),
        "probe reads a conditioned sample": probe.score(
            _contexts(model, samples), test[1][:_SUMMARIZED]
        ),
    }


def _contexts(model: NeuralStatistician, points: Tensor) -> Tensor:
    return torch.cat([model.posterior(Ragged.of(part)).mean for part in points.split(200)])


def _each_point(model: NeuralStatistician, points: Tensor) -> Statistics:
    return model.statistics(Ragged.of(points.flatten(0, 1)[:, None])).reshape(*points.shape[:2])


def _beats_random_subsets(
    model: NeuralStatistician, points: Tensor, generator: Generator
) -> Tensor:
    elements = _each_point(model, points)
    chosen = summarize(elements, SUMMARY_SIZE, model.head)
    shuffles = torch.rand(len(points), _RANDOM_SUBSETS, POINTS, generator=generator).argsort(-1)
    subsets = torch.cat([chosen[:, None], shuffles[..., :SUMMARY_SIZE]], dim=1)
    summaries = elements[torch.arange(len(points))[:, None, None], subsets].union()
    divergence = summary_divergence(elements.union()[:, None], summaries, model.head)
    return divergence[:, 0] < divergence[:, 1:].amin(1)


def _plot(points: Tensor, samples: Tensor, summaries: Tensor) -> Figure:
    figure = Figure((13, 2.9), layout="constrained")
    top, bottom = figure.subplots(2, len(points))
    for column, (digit, sample) in enumerate(zip(points, samples, strict=True)):
        top[column].scatter(*digit.T, s=9, c="black")
        bottom[column].scatter(*sample.T, s=9, c="tab:blue")
        bottom[column].scatter(*digit[summaries[column]].T, s=26, c="red")
    for axes in (*top, *bottom):
        axes.set(xlim=(-2, 2), ylim=(-2, 2), xticks=[], yticks=[], aspect="equal")
    top[0].set_ylabel("input")
    bottom[0].set_ylabel("sample, summary")
    return figure
