"""Omniglot's settings, and its two stages of training."""

from pathlib import Path

from sentstat.core import MuonSchedule, NeuralStatistician, Objective, Schedule
from sentstat.core.loading import Batches
from vision_tasks.experiment import Experiment, Preset, Settings
from vision_tasks.omniglot.batches import plain_batches, varied_batches
from vision_tasks.omniglot.data import Drawings
from vision_tasks.omniglot.networks import DETAILED, ONE_VIEW, VIEWS, build, take_over

OMNIGLOT = Experiment("omniglot", build)

_SPLIT = Objective(bound_weight=0.005, bound_share=0.0625, split_weight=1.0, sharpness=14.0)
SETTINGS = {
    Preset.DEFAULT: Settings(
        VIEWS, 192, 2, _SPLIT, MuonSchedule(7_000, 3e-3, weight_decay=0.1, part="encoder")
    ),
    Preset.PAPER: Settings(
        "paper", 32, 5, Objective(keep=0.0), Schedule(290_000, warmup=0, decay=False)
    ),
}
ELBO_ONLY = Settings(ONE_VIEW, 32, 5, Objective(keep=0.0), Schedule(2_000, 3e-3, weight_decay=0.1))
"""Small networks of one view on the paper's objective."""

# Matching makes the features blind to the details of a drawing, and its distortions teach the decoder to
# draw badly. So a second stage, of half as many steps, fits the decoder on the ELBO alone.
_DECODING = {
    VIEWS: Settings(
        DETAILED, 36, 3, Objective(context_weight=0.25), MuonSchedule(0, 3e-3, weight_decay=0.1)
    ),
    ONE_VIEW: Settings(ONE_VIEW, 32, 4, Objective(), Schedule(0, 3e-3, weight_decay=0.1)),
}


def batches(drawings: Drawings, settings: Settings, decoding: bool = False) -> Batches:
    """The batches that the architecture is trained on, in the first stage or for `decoding`."""
    make = varied_batches if settings.architecture in (VIEWS, DETAILED) else plain_batches
    return make(drawings, settings, decoding)


def train(
    drawings: Drawings, settings: Settings, folder: Path, device: str | None = None
) -> tuple[NeuralStatistician, float]:
    """The trained model and the seconds that took."""
    matching = folder / "matching"
    if settings.architecture == VIEWS:
        settings = settings.or_begun(matching, ONE_VIEW)
    model = OMNIGLOT.create(settings)
    data = {"characters": len(drawings.classes), "drawings": len(drawings.labels)}
    draw, seconds = batches(drawings, settings), 0.0
    if settings.objective.split_weight:
        seconds = OMNIGLOT.train(model, draw, settings, matching, data=data, device=device)
        _fix_contexts(model)
        steps = max(1, round(settings.schedule.steps / 2))
        settings = _DECODING[settings.architecture].adjusted(steps, settings.schedule.seed)
        if settings.architecture == DETAILED:
            first, model = model, OMNIGLOT.create(settings)
            take_over(model, first)
        draw = batches(drawings, settings, decoding=True)
    return model, seconds + OMNIGLOT.train(model, draw, settings, folder, data=data, device=device)


def _fix_contexts(model: NeuralStatistician) -> None:
    """Freeze the weights of q(c|D), with its means twice as far apart so that the decoder can read them.

    The scale changes no few-shot answer. Batch norm's statistics still move, to the next stage's drawings.
    """
    for part in (model.encoder, model.statistic, model.head):
        part.requires_grad_(False)
    for parameter in model.statistic.parameters():
        parameter.mul_(2)
