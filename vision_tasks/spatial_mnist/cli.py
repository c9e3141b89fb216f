"""`python -m vision_tasks.spatial_mnist`."""

import typer

from sentstat.cli.shell import DataOption, DeviceOption, JsonOption, SeedOption, application
from vision_tasks.experiment import Preset
from vision_tasks.mnist import load_mnist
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
from vision_tasks.spatial_mnist import evaluation
from vision_tasks.spatial_mnist import model as networks

app = application("Digits as sets of 50 points. Alone, it evaluates a model.")


@app.callback(invoke_without_command=True)
def evaluate(
    context: typer.Context,
    data: DataOption = None,
    model: ModelOption = None,
    figures: FiguresOption = FIGURES,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    if evaluates(context):
        network = networks.SPATIAL_MNIST.load(model)
        training, test = load_mnist("train", data), load_mnist("t10k", data)
        scores = evaluation.evaluate(network, training, test, figures / "spatial_mnist.png", seed)
        report_scores("Spatial MNIST, share of test digits", scores, figures, as_json)


@app.command()
def train(
    output: RunOption = RUNS / "spatial_mnist",
    preset: Preset = Preset.DEFAULT,
    steps: StepsOption = None,
    data: DataOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train on MNIST's training images. Run the same command again to resume."""
    settings = networks.SETTINGS[preset].adjusted(steps, seed)
    report_training(networks.train(load_mnist("train", data)[0], settings, output, device), output)
