"""Sentences a second of `sentstat train`, beside another checkout's, such as an earlier release."""

import json
import tempfile
from pathlib import Path

import typer

from benchmarks.common import data_folder, machine, run_python
from sentstat.cli.shell import print_table
from sentstat.training.recipe import DEFAULT_VECTORS, Recipe


def main(other: Path, vectors: str = DEFAULT_VECTORS, steps: int = 1000) -> None:
    corpus, rows = data_folder("wikipedia").resolve(), []
    options = [
        "--exclude",
        data_folder("senteval").resolve(),
        "--vectors",
        vectors,
        "--steps",
        steps,
    ]
    for name, checkout in {
        "this checkout": Path(__file__).parent.parent,
        "the other": other,
    }.items():
        with tempfile.TemporaryDirectory() as run:
            outputs = ["--checkpoints", run, "-o", Path(run, "model")]
            run_python("-m", "sentstat", "train", corpus, *options, *outputs, folder=checkout)
            first, *_, last = map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())
        rate = (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])
        rows.append((name, f"{rate * Recipe().batch:,.0f}"))
    print_table(f"Training ({machine()})", ("", "sentences a second"), rows)


if __name__ == "__main__":
    typer.run(main)
