"""`python -m vision_tasks.synthetic`."""

import typer

from sentstat.cli.shell import DeviceOption, JsonOption, SeedOption, application
from vision_tasks.experiment import Preset
from vision_tasks.options import (
    FIGURES,
    RUNS,
    FiguresOption,
    ModelOption,
    RunOption,
    StepsOption,
    evaluates,
    report_scores,
    report_training,
)
from vision_tasks.synthetic import evaluation
from vision_tasks.synthetic import model as networks

app = application("Contexts of 1-D distributions. Alone, it evaluates a model.")


@app.callback(invoke_without_command=True)
def evaluate(
    context: typer.Context,
    model: ModelOption = None,
    figures: FiguresOption = FIGURES,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    if evaluates(context):
        scores = evaluation.evaluate(
            networks.SYNTHETIC.load(model), figures / "synthetic.png", seed
        )
        report_scores("Family of the nearest context, share right", scores, figures, as_json)


@app.command()
def train(
    output: RunOption = RUNS / "synthetic",
    preset: Preset = Preset.DEFAULT,
    steps: StepsOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train on fresh random sets. Run the same command again to resume."""
    settings = networks.SETTINGS[preset].adjusted(steps, seed)
    report_training(networks.train(settings, output, device), output)
