"""Commands that score a model."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from sentstat.cli.encoding import ModelOption, load_encoder
from sentstat.cli.shell import DataOption, JsonOption, one_line, print_table
from sentstat.evaluation import Measure, Ranking


def evaluate(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER...", help="With corpus.jsonl, queries.jsonl and qrels/test.tsv."
        ),
    ],
    split: Annotated[str, typer.Option(help="The file of qrels/ to read.")] = "test",
    measure: Annotated[
        Ranking, typer.Option(help="Rank as search does, by the KL, or by encode.")
    ] = Ranking.HYBRID,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Score retrieval on data sets in BEIR's layout."""
    from sentstat.evaluation.retrieval import evaluate_retrieval, load_collection, ranker

    rank, scores = ranker(load_encoder(model), measure), {}
    for folder in folders:
        collection = load_collection(folder, split)
        result = evaluate_retrieval(rank, collection)
        scores[one_line(str(folder))] = list(result.values())
        if as_json:
            sizes = {"queries": len(collection.queries), "documents": len(collection.documents)}
            print(json.dumps({"folder": str(folder)} | sizes | result))
    if not as_json:
        _print_scores(f"Retrieval ({measure})", list(result), scores)


def sts2016(
    data: DataOption = None, as_json: JsonOption = False, model: ModelOption = None
) -> None:
    """Score STS 2016 by the poster's one-way KL."""
    from sentstat.evaluation.sts import evaluate_sts, load_sts, scorer

    subsets = load_sts("STS16", data)
    result = evaluate_sts(scorer(load_encoder(model)), subsets)
    if as_json:
        print(json.dumps(result))
        return
    total = sum(subset["pairs"] for subset in result["subsets"].values())
    rows = [(name, *subset.values()) for name, subset in result["subsets"].items()]
    for key, name in {"mean": "mean", "wmean": "weighted mean", "all": "pooled"}.items():
        rows.append((name, total, result["pearson"][key], result["spearman"][key]))
    cells = [(name, pairs, f"{p:.3f}", f"{s:.3f}") for name, pairs, p, s in rows]
    quoted = [("the poster (quoted)", "", "0.28 ", ""), ("Skip-thought (quoted)", "", "0.51 ", "")]
    print_table("STS 2016 by one-way KL", ("", "pairs", "Pearson", "Spearman"), cells + quoted)


def senteval(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(
            help="STS12-16, STS-B, SICK-R, MR, CR, SUBJ, MPQA, SST-2, SST-5, TREC, MRPC, SICK-E, "
            "or the groups sts and transfer. Default: all."
        ),
    ] = None,
    measure: Annotated[Measure, typer.Option(help="For the similarity tasks.")] = Measure.KL,
    data: DataOption = None,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Score SentEval's similarity and transfer tasks."""
    from sentstat.evaluation.sts import scorer
    from sentstat.evaluation.suite import evaluate_tasks

    encoder = load_encoder(model)
    results = evaluate_tasks(scorer(encoder, measure), encoder.encode, tasks or [], data)
    if as_json:
        print(json.dumps(results))
        return
    similarity = {
        task: (result["pearson"]["mean"], result["spearman"]["all"])
        for task, result in results.items()
        if "pearson" in result
    }
    transfer = {task: (r["accuracy"],) for task, r in results.items() if "accuracy" in r}
    _print_scores(f"Similarity ({measure})", ("Pearson (mean)", "Spearman (pooled)"), similarity)
    _print_scores("Transfer", ("accuracy",), transfer)


def _print_scores(
    title: str, columns: Sequence[str], scores: Mapping[str, Sequence[float]]
) -> None:
    rows = dict(scores)
    if len(rows) > 1:
        rows["mean"] = [fmean(column) for column in zip(*scores.values(), strict=True)]
    if rows:
        cells = [(task, *(f"{value:.3f}" for value in values)) for task, values in rows.items()]
        print_table(title, ("", *columns), cells)
