"""The entry point. Commands import what they need when they run, so `--help` is quick."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from sentstat import __version__
from sentstat.cli import describing, encoding, evaluating, searching, tools, training
from sentstat.cli.reading import with_reading_options
from sentstat.cli.shell import application, run

app = application("Sentence embeddings from a Neural Statistician.")
for command in (
    encoding.embed,
    encoding.similarity,
    encoding.explain,
    searching.search,
    searching.index,
    tools.dedupe,
    tools.classify,
    describing.topics,
    describing.compare,
    describing.summarize,
    describing.plot,
    evaluating.evaluate,
    evaluating.sts2016,
    evaluating.senteval,
    training.adapt,
    training.train,
):
    app.command()(with_reading_options(command))


@app.callback(invoke_without_command=True)
def options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if context.invoked_subcommand is None:
        print(f"sentstat {__version__}" if version else context.get_help())


def main() -> NoReturn:
    # Numba's import makes many lasting objects, and scanning them would be a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run(app, "sentstat", sys.argv[1:])
