"""Commands that describe whole files. JSON counts rows from 0, tables from 1."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.encoding import ModelOption, load_encoder
from sentstat.cli.reading import FilesArgument, like_source
from sentstat.cli.shell import JsonOption, SeedOption, one_line, tell
from sentstat.cli.writing import Output
from sentstat.corpus.columns import plain
from sentstat.corpus.reader import all_texts, default_output, open_corpus
from sentstat.corpus.source import Kind, Source
from sentstat.tools import PLOT_POINTS

_SHOWN = 110  # Characters of an example.


def topics(
    files: FilesArgument,
    reading: Source,
    k: Annotated[int | None, typer.Option("-k", help="Default: as many as suit FILE.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write FILE's columns and each row's topic."),
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Find what the rows of FILE are about."""
    from sentstat.tools import topics as tool

    target, encoder = Output(output, [model], as_json), load_encoder(model)
    typed = output is not None and Kind.named_by(output) is Kind.PARQUET
    with open_corpus(replace(reading, path=files), label="Reading", copying=typed) as reader:
        if output:
            found = tool.topics_file(encoder, reader, output, k, seed=seed)
        else:
            found = tool.topics(encoder, reader, k, seed=seed)
    for number, topic in enumerate([] if target.is_standard else found.topics):
        share = topic.size / reader.rows
        if as_json:
            print(json.dumps({"topic": number, "size": topic.size, "share": share} | vars(topic)))
        else:
            _print_group(
                f"{number + 1}. {topic.size:,} rows, {share:.1%}", topic.words, topic.examples
            )
    line = f"Topics: {len(found.topics):,} in {reader.rows:,} rows, by {reader.description}"
    if wordless := int((found.labels < 0).sum()):
        line += f"; rows with no words, and so no topic: {wordless:,}"
    if output:
        target.close(f"{line}; wrote them all to {target}")
    else:
        tell(line)


def compare(
    old: Annotated[Path, typer.Argument(help="The earlier file.")],
    new: Annotated[Path, typer.Argument(help="The later one.")],
    reading: Source,
    new_reading: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a map of both, as an .html page.")
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Find the topics that are new, growing, shrinking or gone between two files."""
    from sentstat.tools import compare as tool
    from sentstat.tools.plot import check_page, plot_comparison

    first = replace(reading, path=old)
    sources = first, like_source(new_reading, new, first)
    inputs = [path for source in sources for path in source.paths()]
    target = Output(output, [*inputs, model], as_json)
    if output:
        check_page(output)
    sides, descriptions = [], []
    for source in sources:
        with open_corpus(source, label="Reading") as reader:
            sides.append(all_texts(reader))
            descriptions.append(f"{reader.rows:,} rows ({reader.description})")
    encoder = load_encoder(model)
    found = tool.compare(encoder, *sides, seed=seed)
    if output:
        title = f"{old.name} and {new.name}"
        plot_comparison(encoder, sides[0], sides[1], found, output, title=title, inputs=inputs)
    for each in [] if target.is_standard else found.changes:
        if as_json:
            names = "change", "words", "old", "new", "examples", "rows"
            print(json.dumps({name: getattr(each, name) for name in names}))
        else:
            shares = f"{each.old / found.old:.1%} to {each.new / found.new:.1%}"
            _print_group(
                f"{each.change}: {each.old:,} to {each.new:,} rows, {shares}",
                each.words,
                each.examples,
            )
    line = (
        f"Changes: {len(found.changes) or 'none'} from {' to '.join(descriptions)}; the KL between them is "
        f"{found.divergence:.2f} nats, where chance gives {found.chance:.2f}"
    )
    if output:
        target.close(f"{line}; wrote a map to {target}")
    else:
        tell(line)


def summarize(
    files: FilesArgument,
    reading: Source,
    k: Annotated[int, typer.Option("-k", help="Rows in the summary.")] = 5,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Choose the rows whose posterior is nearest to that of the whole FILE."""
    from sentstat.tools import summarize as tool

    with open_corpus(replace(reading, path=files), label="Reading") as reader:
        summary = tool.summarize(load_encoder(model), reader, k)
    if not as_json:
        print(f"{'row':>8}  text")
    for index, text in summary.rows.items():
        print(
            json.dumps({"index": index, "text": text})
            if as_json
            else f"{index + 1:8}  {one_line(text)}"
        )
    tell(f"Summarized {reader.rows:,} rows: {reader.description}")


def plot(
    files: FilesArgument,
    reading: Source,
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
    model: ModelOption = None,
) -> None:
    """Draw a map of FILE's rows, as one HTML page."""
    from sentstat.tools.plot import plot_file

    source = replace(reading, path=files)
    target = Output(output or default_output(source, ".map.html"), [model])
    with open_corpus(source, label="Reading", not_text=[plain(color or "")]) as reader:
        done = plot_file(load_encoder(model), reader, target.path, color=color, points=points)
    target.close(
        f"Wrote a map of {done.points:,} of {done.rows:,} rows, by {reader.description}, to {target}"
    )


def _print_group(title: str, words: list[str], examples: list[str]) -> None:
    print(f"{title}: {one_line(', '.join(words))}")
    for text in map(one_line, examples):
        print("     ", text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...")
