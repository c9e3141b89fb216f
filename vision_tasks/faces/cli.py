"""`python -m vision_tasks.faces`."""

from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.shell import DeviceOption, JsonOption, SeedOption, application, tell
from vision_tasks.experiment import WEIGHTS_NAME, Preset
from vision_tasks.faces import evaluation, training
from vision_tasks.faces.data import find_sources, load_faces
from vision_tasks.faces.model import SETTINGS
from vision_tasks.options import (
    FIGURES,
    RUNS,
    FiguresOption,
    RunOption,
    StepsOption,
    evaluates,
    report_scores,
    report_training,
)

FacesOption = Annotated[
    Path | None,
    typer.Option(help="A folder or zip of PERSON/VIDEO/FRAME.jpg. Default: SENTSTAT_DATA/faces."),
]
_RUN = RUNS / "faces"

app = application("Sets of frames of a face. Alone, it evaluates a run, training one if need be.")


@app.callback(invoke_without_command=True)
def evaluate(
    context: typer.Context,
    data: FacesOption = None,
    model: Annotated[Path | None, typer.Option(help=f"A run's folder. Default: {_RUN}.")] = None,
    figures: FiguresOption = FIGURES,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    if not evaluates(context):
        return
    faces = load_faces(find_sources(data))
    if model is None and not (_RUN / WEIGHTS_NAME).exists():
        tell(f"No face weights are bundled, so training on {len(faces.train):,} videos in {_RUN}.")
        training.train(faces, SETTINGS[Preset.DEFAULT], _RUN)
    scores = evaluation.evaluate(model or _RUN, faces.test, figures, seed)
    report_scores(f"Faces, on {len(faces.test):,} test videos", scores, figures, as_json)


@app.command()
def train(
    output: RunOption = _RUN,
    preset: Preset = Preset.DEFAULT,
    vae: Annotated[
        bool, typer.Option("--vae", help="Train the run's vanilla VAE, to compare with.")
    ] = False,
    steps: StepsOption = None,
    data: FacesOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train on the training people. Run the same command again to resume."""
    faces, settings = load_faces(find_sources(data)), SETTINGS[preset].adjusted(steps, seed)
    fit = training.train_vae if vae else training.train
    report_training(fit(faces, settings, output, device), output)
