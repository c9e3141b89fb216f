"""What the experiments' command lines share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.shell import print_table, tell
from sentstat.errors import SentstatError

ModelOption = Annotated[
    Path | None, typer.Option(help="Weights, or the folder of a run. Default: the bundled ones.")
]
FiguresOption = Annotated[Path, typer.Option(help="The folder for the figures.")]
RunOption = Annotated[
    Path,
    typer.Option("--output", "-o", help="The folder for checkpoint, metrics and weights."),
]
StepsOption = Annotated[int | None, typer.Option(min=1, help="Default: the preset's.")]

FIGURES = Path("figures")
RUNS = Path("runs")


def evaluates(context: typer.Context) -> bool:
    """Whether no command was named. An option before a command's name is an error."""
    if context.invoked_subcommand is None:
        return True
    sources = (context.get_parameter_source(name) for name in context.params)
    if any(source and source.name == "COMMANDLINE" for source in sources):
        raise SentstatError(f"put the options after `{context.invoked_subcommand}`")
    return False


def report_training(seconds: float, folder: Path) -> None:
    print(f"Trained in {seconds / 60:.1f} minutes; evaluate it with --model {folder}")


def report_scores(title: str, scores: Mapping[str, float], figures: Path, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
    else:
        print_table(title, ("", "value"), [(name, f"{v:.3f}") for name, v in scores.items()])
    tell(f"Saved figures in {figures}")
