"""Commands that judge each row of a file. JSON counts rows from 0, tables from 1."""

import json
import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentstat.cli.encoding import ModelOption, load_encoder
from sentstat.cli.reading import FilesArgument, like_source, second_source
from sentstat.cli.shell import JsonOption, one_line, tell
from sentstat.cli.writing import Output
from sentstat.corpus.reader import open_corpus
from sentstat.corpus.source import Kind, Source
from sentstat.tools import DEDUPE_THRESHOLD

if TYPE_CHECKING:
    from sentstat.tools.dedupe import Duplicates


def dedupe(
    files: FilesArgument,
    reading: Source,
    against_reading: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the rows that stay.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(help="The least similarity of near rows, in both directions.")
    ] = DEDUPE_THRESHOLD,
    against: Annotated[
        Path | None, typer.Option(help="Find only the rows that match a row of this other file.")
    ] = None,
    confirm: Annotated[
        bool,
        typer.Option(help="Drop only rows with the same text. --no-confirm drops near ones too."),
    ] = True,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Find the rows of FILE that are the same as an earlier row, or near it. The first is kept."""
    from sentstat.tools.dedupe import dedupe_file

    source, target = replace(reading, path=files), Output(output, [model], as_json)
    with ExitStack() as stack:
        reader = stack.enter_context(open_corpus(source, label="Reading", copying=bool(output)))
        other = against and stack.enter_context(
            open_corpus(like_source(against_reading, against, source))
        )
        encoder = load_encoder(model)
        found = dedupe_file(encoder, reader, output, threshold, against=other, confirm=confirm)
    if not target.is_standard:
        lines = _groups_as_json(found) if as_json else _groups_as_text(found, against is not None)
        while block := list(islice(lines, 1000)):
            print("\n".join(block))
    dropped = sum(len(group.duplicates) for group in found.groups)
    near = sum(len(group.near) for group in found.groups) - found.other_cells
    parts = [
        f"Duplicates: {dropped:,} of {reader.rows:,} rows, by {reader.description}"
        + (f" against {other.description}" if other else ""),
        f"{near:,} more are near" + ", and stay unless you pass --no-confirm" * bool(near)
        if confirm
        else "near rows count as duplicates",
    ]
    if found.other_cells:
        parts.append(
            f"{found.other_cells:,} more stay because their other cells differ, and "
            f"--column {shlex.quote(reader.column or 'text')} would drop them"
        )
    if output:
        parts.append(f"wrote {reader.rows - dropped:,} rows to {target}")
    target.close("; ".join(parts))


def _groups_as_json(found: "Duplicates") -> Iterator[str]:
    from sentstat.tools.sameness import differing_words

    for group in found.groups:
        text, near = found.originals[group.kept], []
        for row in group.near:
            removed, added = differing_words(text, found.texts[row.index])
            near.append(
                {"index": row.index, "score": row.score, "removed": removed, "added": added}
            )
        kept = {"kept": group.kept, "duplicates": group.duplicates, "scores": group.scores}
        yield json.dumps(kept | {"near": near, "text": text})


def _groups_as_text(found: "Duplicates", against: bool) -> Iterator[str]:
    from sentstat.tools.sameness import differing_words

    for group in found.groups:
        text = found.originals[group.kept]
        yield f"{'other' if against else 'kept':10}  {group.kept + 1:8}  {one_line(text)}"
        for index, score in zip(group.duplicates, group.scores, strict=True):
            yield f"drop {score:5.3f}  {index + 1:8}  {one_line(found.texts[index])}"
        for row in group.near:
            removed, added = map(" ".join, differing_words(text, found.texts[row.index]))
            change = f"[-{removed}-] " * bool(removed) + f"{{+{added}+}}" * bool(added)
            change = one_line(change.strip()) or "(other cells differ)"
            yield f"near {row.score:5.3f}  {row.index + 1:8}  {change}"
        yield ""


def classify(
    files: FilesArgument,
    reading: Source,
    example_reading: Source,
    unlabelled_reading: Source,
    examples: Annotated[Path, typer.Option(help="A table with the columns text and label.")],
    label: Annotated[str | None, typer.Option(help="The examples' column of labels.")] = None,
    unlabelled: Annotated[
        Path | None,
        typer.Option(
            "--unlabelled", "--unlabeled", help="Rows like FILE's to learn from, or FILE itself."
        ),
    ] = None,
    closed: Annotated[
        bool,
        typer.Option("--closed", help="Every row belongs to a class: always take the nearest."),
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Write FILE's columns and the results: .csv, .tsv, .xlsx, .jsonl, .json or .parquet.",
        ),
    ] = None,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Give each row of FILE the label of the nearest class of examples, or none if all are far."""
    from sentstat.tools.classify import Classifier, classify_file, read_examples

    source = replace(reading, path=files)
    taught = second_source(example_reading, examples, source)
    more = None if unlabelled is None else like_source(unlabelled_reading, unlabelled, source)
    if more and files == [unlabelled]:
        more = source
    target = Output(output, [*taught.paths(), *(more.paths() if more else []), model], as_json)
    classifier = Classifier(load_encoder(model), *read_examples(taught, label), unlabelled=more)
    names = {name: one_line(name) for name in classifier.labels} | {None: "-"}
    quoted = {name: json.dumps(name) for name in names}
    width, far = max(map(len, ["label", *names.values()])) + 4 * (not closed), 0
    typed = output is not None and Kind.named_by(output) is Kind.PARQUET
    with open_corpus(source, label="Classifying" if output else None, copying=typed) as reader:
        for texts, predictions in classify_file(classifier, reader, output, closed=closed):
            start = reader.rows - len(texts)
            far += sum(p.label is None for p in predictions)
            lines = []
            if as_json:
                lines = [
                    f'{{"index": {at}, "label": {quoted[p.label]}, "nearest": {quoted[p.nearest]}, '
                    f'"confidence": {"null" if p.confidence is None else p.confidence}}}'
                    for at, p in enumerate(predictions, start)
                ]
            elif not output:
                lines = [f"{'row':>8}  {'label':{width}}  confidence  text"] * (start == 0)
                for at, (text, p) in enumerate(zip(texts, predictions, strict=True), start + 1):
                    name = names[p.label] if p.label == p.nearest else f"- ({names[p.nearest]})"
                    share = "-" if p.confidence is None else f"{p.confidence:.2f}"
                    lines.append(f"{at:8}  {name:{width}}  {share:>10}  {one_line(text)}")
            if lines:
                print("\n".join(lines))
    line = f"Labelled {reader.rows - far:,} of {reader.rows:,} rows, by {reader.description}"
    line += "; the others are far from every class, or have no words" * bool(far)
    if output:
        target.close(f"{line}; wrote them all to {target}")
    else:
        tell(line)
