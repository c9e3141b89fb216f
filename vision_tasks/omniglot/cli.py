"""`python -m vision_tasks.omniglot`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.shell import (
    DataOption,
    DeviceOption,
    JsonOption,
    SeedOption,
    application,
    print_table,
    tell,
)
from sentstat.errors import SentstatError
from sentstat.storage.atomic import check_suffix
from vision_tasks.experiment import Preset
from vision_tasks.omniglot import evaluation
from vision_tasks.omniglot.data import (
    hold_out_alphabets,
    mnist_drawings,
    omniglot_source,
    one_shot_runs,
    read_drawings,
)
from vision_tasks.omniglot.episodes import TURNS, Accuracy
from vision_tasks.omniglot.model import ELBO_ONLY, OMNIGLOT, SETTINGS
from vision_tasks.omniglot.model import train as train_model
from vision_tasks.options import (
    FIGURES,
    RUNS,
    FiguresOption,
    ModelOption,
    RunOption,
    StepsOption,
    evaluates,
    report_training,
)

# From the poster's table: its own, the paper's and the Siamese network's accuracy in percent.
_QUOTED = {
    "omniglot 5-way 1-shot": (95.9, 98.1, 97.3),
    "omniglot 5-way 5-shot": (98.2, 99.5, 98.4),
    "omniglot 20-way 1-shot": (85.4, 93.2, 88.1),
    "omniglot 20-way 5-shot": (94.0, 98.1, 97.0),
    "mnist 10-way 1-shot": (71.0, 78.6, 70.0),
    "mnist 10-way 5-shot": (88.2, 93.2, ""),
}

app = application("Few-shot classification of unseen characters. Alone, it evaluates a model.")


@app.callback(invoke_without_command=True)
def evaluate(
    context: typer.Context,
    data: DataOption = None,
    model: ModelOption = None,
    figures: FiguresOption = FIGURES,
    episodes: Annotated[int, typer.Option(min=2, help="For each task.")] = 1000,
    turns: Annotated[
        int, typer.Option(min=1, max=4, help="Quarter turns to see each drawing in.")
    ] = TURNS,
    seed: SeedOption = 0,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    if not evaluates(context):
        return
    network = OMNIGLOT.load(model, device)
    runs = one_shot_runs(data)
    sources = {
        "mnist": (mnist_drawings(data), evaluation.MNIST_TASKS),
        "omniglot": (
            read_drawings(omniglot_source("images_evaluation", data)),
            evaluation.OMNIGLOT_TASKS,
        ),
    }
    results = {}
    for name, (drawings, tasks) in reversed(sources.items()):
        results[name] = evaluation.accuracies(network, drawings, tasks, episodes, seed, turns)
        for shots in (1, 5):
            members = evaluation.random_sets(drawings, 10, shots, seed)
            path = figures / f"{name}_{shots}_shot.png"
            evaluation.save_samples(network, drawings, members, path, seed)
    results["within-alphabet"] = {
        "20-way 1-shot": evaluation.within_alphabet_accuracy(network, runs, turns),
    }
    if evaluation.WITHIN in results["omniglot"]:
        results["within-alphabet"]["random episodes"] = results["omniglot"].pop(evaluation.WITHIN)
    _report(results, as_json)
    tell(f"Saved samples in {figures}")


@app.command()
def train(
    output: RunOption = RUNS / "omniglot",
    preset: Preset = Preset.DEFAULT,
    elbo_only: Annotated[
        bool, typer.Option("--elbo-only", help="Small networks on the plain ELBO.")
    ] = False,
    validate: Annotated[
        bool,
        typer.Option(
            "--validate",
            help="Hold out every fifth alphabet, and score on those and on MNIST's training digits.",
        ),
    ] = False,
    steps: StepsOption = None,
    data: DataOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train on the background characters. Run the same command again to resume."""
    settings = ELBO_ONLY if elbo_only and preset == Preset.DEFAULT else SETTINGS[preset]
    drawings = read_drawings(omniglot_source("images_background", data))
    training, held = hold_out_alphabets(drawings) if validate else (drawings, None)
    digits = mnist_drawings(data, validation=True) if validate else None
    network, seconds = train_model(training, settings.adjusted(steps, seed), output, device)
    if held and digits:
        results = {
            "held out": evaluation.accuracies(network, held, evaluation.OMNIGLOT_TASKS),
            "training digits": evaluation.accuracies(network, digits, evaluation.MNIST_TASKS),
        }
        _report(results, False)
    report_training(seconds, output)


@app.command()
def classify(
    drawings: Annotated[Path, typer.Argument(help="An image, or a folder or zip of them.")],
    examples: Annotated[Path, typer.Option(help="A folder with a subfolder for each class.")],
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name your own drawings, from one or more examples of each class."""
    queries = read_drawings(drawings)
    labels = evaluation.classify(OMNIGLOT.load(model), read_drawings(examples), queries)
    for name, label in zip(queries.names, labels, strict=True):
        print(json.dumps({"file": name, "label": label}) if as_json else f"{name}\t{label}")


@app.command()
def sample(
    drawings: Annotated[
        Path, typer.Argument(help="An image, a folder of one character, or of such.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o")] = FIGURES / "samples.png",
    model: ModelOption = None,
    seed: SeedOption = 0,
) -> None:
    """Draw new examples of your own characters."""
    check_suffix(output, ".png")
    if output.exists() and output.resolve().is_relative_to(drawings.resolve()):
        raise SentstatError(f"cannot write {output}: it is also an input")
    found = read_drawings(drawings)
    evaluation.save_samples(OMNIGLOT.load(model), found, found.members(), output, seed)
    print(f"Wrote samples to {output}")


def _report(results: dict[str, dict[str, Accuracy]], as_json: bool) -> None:
    if as_json:
        means, margins = (
            {
                name: {task: getattr(a, part) for task, a in tasks.items()}
                for name, tasks in results.items()
            }
            for part in ("mean", "margin")
        )
        print(json.dumps(means | {"margins": margins}))
        return
    flat = {f"{name} {task}": a for name, tasks in results.items() for task, a in tasks.items()}
    rows = [
        (task, f"{100 * a.mean:.2f}", f"{100 * a.margin:.2f}", *_QUOTED.get(task, ("", "", "")))
        for task, a in flat.items()
    ]
    header = ("", "this model", "+/- (95%)", "poster", "paper", "Siamese")
    print_table("Accuracy in percent; the last three columns are quoted", header, rows)
