"""Commands that put the posteriors of a file's rows to work. JSON counts rows from 0, tables from 1."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.encoding import ModelOption, check_model_is_spared, load_encoder
from sentstat.cli.reading import (
    ColumnOption,
    EncodingOption,
    FileArgument,
    FormatOption,
    HeaderOption,
)
from sentstat.cli.shell import JsonOption, one_line, tell
from sentstat.corpus.lines import STANDARD_INPUT
from sentstat.corpus.source import Kind, Source
from sentstat.errors import SentstatError
from sentstat.tools import DEDUPE_THRESHOLD, PLOT_POINTS


def search(
    arguments: Annotated[list[str], typer.Argument(metavar="[QUERY] FILE", show_default=False)],
    k: Annotated[int, typer.Option("-k", min=1, help="Rows for each query.")] = 10,
    queries: Annotated[
        Path | None, typer.Option(help="A file of queries, in QUERY's place.")
    ] = None,
    query_column: Annotated[str | None, typer.Option(help="The text column of --queries.")] = None,
    posteriors: Annotated[
        Path | None, typer.Option(help="FILE's, as saved by `sentstat embed --posteriors`.")
    ] = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    format: FormatOption = None,
    header: HeaderOption = True,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Find the rows of FILE that are nearest to QUERY."""
    from sentstat.tools import search as tool
    from sentstat.tools.batches import all_texts

    if len(arguments) != (1 if queries else 2):
        raise SentstatError("give one QUERY in quotes and then FILE, or else --queries and FILE")
    encoder, source = (
        load_encoder(model),
        Source(Path(arguments[-1]), column, encoding, format, header),
    )
    texts = all_texts(_second(source, queries, query_column)) if queries else arguments[:1]
    if not queries and not encoder.encode(texts).any():
        raise SentstatError("the query has no words")
    for number, hits in enumerate(tool.search(encoder, texts, source, k, posteriors=posteriors)):
        if as_json:
            asked = {"query": number} if queries else {}
            for hit in hits:
                print(
                    json.dumps(asked | {"index": hit.index, "score": hit.score, "text": hit.text})
                )
            continue
        if queries:
            print("\n" * bool(number) + f"Query {number + 1}: {one_line(texts[number])}")
        print(f"{'row':>8}  {'score':>6}  text")
        for hit in hits:
            print(f"{hit.index + 1:8}  {hit.score:6.3f}  {one_line(hit.text)}")


def dedupe(
    file: FileArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the kept rows, in FILE's format.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(help="The least similarity of duplicates, in both directions.")
    ] = DEDUPE_THRESHOLD,
    against: Annotated[
        Path | None, typer.Option(help="Find only the rows that repeat a row of this other file.")
    ] = None,
    against_column: Annotated[
        str | None, typer.Option(help="The text column of --against. Default: as for FILE.")
    ] = None,
    confirm: Annotated[
        bool, typer.Option(help="Keep rows that differ in a number, negation, name or word order.")
    ] = True,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    format: FormatOption = None,
    header: HeaderOption = True,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Group the near-duplicate rows of FILE. The first row of a group is kept."""
    from sentstat.tools.dedupe import dedupe_file

    check_model_is_spared(model, output)
    source, other = Source(file, column, encoding, format, header), None
    if against:
        inherited = None if Kind.named_by(against) is Kind.TEXT else column
        other = replace(_second(source, against, against_column or inherited), header=header)
    found = dedupe_file(
        load_encoder(model), source, output, threshold, against=other, confirm=confirm
    )
    for group in found.groups:
        if as_json:
            print(json.dumps(asdict(group) | {"text": found.originals[group.kept]}))
            continue
        role = "other" if against else "kept"
        print(f"{role:>6}  {group.kept + 1:8}  {one_line(found.originals[group.kept])}")
        for index, score in zip(group.duplicates, group.scores, strict=True):
            print(f"{score:6.3f}  {index + 1:8}  {one_line(found.texts[index])}")
        print()
    dropped, rows = sum(len(group.duplicates) for group in found.groups), len(found.texts)
    written = f"; wrote the other {rows - dropped:,} to {output}" if output else ""
    (tell if as_json else print)(f"Duplicates: {dropped:,} of {rows:,} rows{written}")


def classify(
    file: FileArgument,
    examples: Annotated[Path, typer.Option(help="A table with the columns text and label.")],
    label: Annotated[str | None, typer.Option(help="The examples' column of labels.")] = None,
    example_column: Annotated[str | None, typer.Option(help="The examples' text column.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Write FILE's columns and the results: .csv, .tsv, .jsonl, .parquet.",
        ),
    ] = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    format: FormatOption = None,
    header: HeaderOption = True,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Give each row of FILE the label of the nearest class of examples, and a confidence."""
    from sentstat.storage.atomic import check_output
    from sentstat.tools.classify import Classifier, classify_file, read_examples

    if output:
        check_output(output, filter(None, [examples, model]))
    source = Source(file, column, encoding, format, header)
    taught = read_examples(_second(source, examples, example_column), label)
    classifier = Classifier(load_encoder(model), *taught)
    names = {name: one_line(name) for name in classifier.labels} | {None: "-"}
    quoted = {name: json.dumps(name) for name in names}
    width, index = max(map(len, ["label", *names.values()])), 0
    for texts, predictions in classify_file(classifier, source, output):
        rows = list(enumerate(zip(texts, predictions, strict=True), index))
        if as_json:
            lines = [
                f'{{"index": {at}, "label": {quoted[p.label]}, "confidence": {p.confidence or "null"}}}'
                for at, (_, p) in rows
            ]
            print("\n".join(lines))
        elif not output:
            lines = [f"{'row':>8}  {'label':{width}}  confidence  text"] * (index == 0)
            for at, (text, p) in rows:
                share = f"{p.confidence:.2f}" if p.confidence else "-"
                lines.append(f"{at + 1:8}  {names[p.label]:{width}}  {share:>10}  {one_line(text)}")
            print("\n".join(lines))
        index += len(texts)
    if output:
        (tell if as_json else print)(f"Wrote {index:,} labelled rows to {output}")


def summarize(
    file: FileArgument,
    k: Annotated[int, typer.Option("-k", help="Rows in the summary.")] = 5,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    format: FormatOption = None,
    header: HeaderOption = True,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Choose the rows whose posterior is nearest to that of the whole FILE."""
    from sentstat.tools import summarize as tool

    summary = tool.summarize(load_encoder(model), Source(file, column, encoding, format, header), k)
    if not as_json:
        print(f"{'row':>8}  text")
    for index, text in summary.rows.items():
        print(
            json.dumps({"index": index, "text": text})
            if as_json
            else f"{index + 1:8}  {one_line(text)}"
        )


def plot(
    file: FileArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: FILE's stem + .map.html, beside it."),
    ] = None,
    color: Annotated[
        str | None, typer.Option("--color", "--colour", help="A column to colour the points by.")
    ] = None,
    points: Annotated[
        int, typer.Option(help="Of more rows than this, map a sample.")
    ] = PLOT_POINTS,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    format: FormatOption = None,
    header: HeaderOption = True,
    model: ModelOption = None,
) -> None:
    """Draw a map of FILE's rows, as one HTML page."""
    from sentstat.tools.plot import plot_file

    check_model_is_spared(model, output)
    source = Source(file, column, encoding, format, header)
    done = plot_file(load_encoder(model), source, output, color=color, points=points)
    print(f"Wrote a map of {done.points:,} of {done.rows:,} rows to {done.output}")


def _second(first: Source, path: Path, column: str | None) -> Source:
    if path == first.path == STANDARD_INPUT:
        raise SentstatError("only one file can come from standard input")
    # --no-header is about FILE, unless FILE is of a kind that has no header anyway.
    about_first = (first.format or Kind.named_by(Path(first.path))) in (Kind.CSV, Kind.TSV)
    return Source(path, column, first.encoding, header=first.header or about_first)
