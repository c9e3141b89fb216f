"""Every speed table of the encoder from one run, and the chart of quality against speed."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import encoding

_QUOTED_POTION = 76.3


def draw(rates: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    from benchmarks.baselines import minilm, wordllama
    from benchmarks.quality import cosine
    from sentstat import Encoder
    from sentstat.evaluation.sts import evaluate_sts, load_sts, scorer

    scorers = {
        "sentstat": scorer(Encoder.load()),
        "WordLlama": cosine(wordllama()),
        "MiniLM": cosine(minilm()),
    }
    pairs = load_sts("STS16")
    scores = {name: 100 * evaluate_sts(s, pairs)["spearman"]["all"] for name, s in scorers.items()}
    figure = Figure((6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, score in (scores | {"model2vec": _QUOTED_POTION}).items():
        axes.scatter(rates[name], score, 60, "tab:red" if name == "sentstat" else "tab:gray")
        label = (
            name
            if name in scores
            else "model2vec\n(speed of a stand-in table,\nscore of potion-base-8M quoted)"
        )
        offset = (0, 8 if name in scores else -42)
        axes.annotate(label, (rates[name], score), offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="sentences a second on two cores", ylabel="STS16 Spearman x 100")
    axes.set_ylim(70, 82)
    axes.margins(x=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(
    chart: Annotated[Path | None, typer.Option(help="Draw the chart to this file.")] = None,
) -> None:
    # Imported here, since the processes that time `encode` import this module too.
    from benchmarks import commands, interfaces

    rates = encoding.report()
    commands.report()
    interfaces.report()
    if chart:
        draw(rates, chart)


if __name__ == "__main__":
    typer.run(main)
