"""The commands that search and index."""

import json
import sys
import warnings
from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentstat.cli.encoding import ModelOption, announce_compiling, load_encoder
from sentstat.cli.reading import PathsArgument, second_source
from sentstat.cli.shell import JsonOption, one_line, tell
from sentstat.cli.writing import Output
from sentstat.corpus.folders import INDEX_SUFFIX
from sentstat.corpus.passages import Documents
from sentstat.corpus.reader import open_corpus
from sentstat.corpus.source import Kind, Source
from sentstat.corpus.writer import check_table
from sentstat.errors import SentstatError
from sentstat.storage.atomic import check_suffix, is_stream

if TYPE_CHECKING:
    from sentstat.index.hits import Hit
    from sentstat.index.terms import Analyzer

_SHOWN = 240  # Characters of a passage.


class By(StrEnum):
    HYBRID = "hybrid"
    KL = "kl"


def search(
    arguments: Annotated[list[str], typer.Argument(metavar="[QUERY] PATH...", show_default=False)],
    reading: Source,
    query_reading: Source,
    k: Annotated[int, typer.Option("-k", min=1, help="Hits for each query.")] = 10,
    queries: Annotated[
        Path | None, typer.Option(help="A file of queries, in QUERY's place.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a table of each query beside its hits."),
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out hits that score less.")] = None,
    by: Annotated[
        By, typer.Option(help="Rank by words and meaning, or by the KL alone.")
    ] = By.HYBRID,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Find the best passages or rows for QUERY in folders, documents and tables, or in one index."""
    from sentstat.index.index import Index, StaleIndexWarning
    from sentstat.index.terms import Analyzer
    from sentstat.tools import search as tool

    texts, files = ([], arguments) if queries else (arguments[:1], arguments[1:])
    if not files or (len(files) > 1 and files[0] != "-" and not Path(files[0]).exists()):
        raise SentstatError("give one QUERY in quotes and then PATH, or else --queries and PATH")
    source, stored = replace(reading, path=files), None
    if any(name.endswith(INDEX_SUFFIX) for name in files):
        if len(files) > 1 or model:
            raise SentstatError("an index is searched alone, with the model that it holds")
        announce_compiling()
        stored = Index.load(files[0])
    documents = Documents(source, "Searching")
    if output:
        check_table(output)
    target = Output(output, [*documents.paths, model] if output else [], as_json)
    encoder = stored.encoder if stored is not None else load_encoder(model)
    if not queries and not encoder.encode(texts).any():
        raise SentstatError("the query has no words")

    with ExitStack() as stack:
        asked = second_source(query_reading, queries, source) if queries else texts
        typed = output is not None and Kind.named_by(output) is Kind.PARQUET
        reader = stack.enter_context(open_corpus(asked, copying=typed))
        batches = list(reader)
        texts = [text for batch in batches for text in batch.texts()]
        with warnings.catch_warnings():
            warnings.simplefilter("always", StaleIndexWarning)
            warnings.showwarning = lambda message, *_: tell(f"warning: {message}")
            if stored is None:
                found = tool.search(encoder, texts, documents, k, by=by)
            else:
                found = stored.search(texts, k, by=by)
        if min_score is not None:
            found = [[hit for hit in hits if hit.score >= min_score] for hits in found]
        if output:
            from sentstat.tools.matches import save_matches

            rows = None
            if stored is None and all(
                file.by_row and not is_stream(Path(file.name)) for file in documents.files
            ):
                rows = stack.enter_context(open_corpus(source, not_text=None))
            save_matches(output, reader, batches, found, rows, documents.paths)

    if as_json:
        _print_json(found, numbered=bool(queries))
    elif not output:
        analyzer = stored.analyzer if stored is not None else Analyzer(encoder.model)
        for number, (text, hits) in enumerate(zip(texts, found, strict=True)):
            if queries:
                print("\n" * bool(number) + f"Query {number + 1}: {one_line(text)}")
            _print_hits(analyzer, text, hits)
    size = sum(file.size for file in documents.files) if stored is None else len(stored)
    noun = "passages" if any(hit.path for hits in found for hit in hits) else "rows"
    line = f"Searched {size:,} {noun}: {(documents if stored is None else stored).description}"
    line += f", for {reader.description}" * bool(queries)
    if output:
        target.close(
            f"{line}; wrote matches for {sum(map(bool, found)):,} of {len(found):,} queries to {target}"
        )
    else:
        tell(line)


def index(
    paths: PathsArgument,
    reading: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="NAME.index, to make or update.")],
    model: ModelOption = None,
) -> None:
    """Index folders, documents and tables for `search`. Run it again to read only what has changed."""
    from sentstat.index.index import Index

    check_suffix(output, INDEX_SUFFIX)
    source, target = replace(reading, path=paths), Output(output, [*paths, model])
    announce_compiling()
    encoder = load_encoder(model) if model else None
    stored = Index.load(output) if output.is_file() else None
    if stored is None or (encoder and encoder.fingerprint != stored.encoder.fingerprint):
        stored, changes = Index.build(source, encoder), f"wrote {target}"
    else:
        changes = f"updated {output} (files: {stored.update(source)})"
    stored.save(output)
    target.close(f"Indexed {len(stored):,} passages or rows: {stored.description}; {changes}")


def _print_json(found: list[list["Hit"]], numbered: bool) -> None:
    for number, hits in enumerate(found):
        for hit in hits:
            record = {"query": number} if numbered else {}
            place = {"path": hit.path, "line": hit.line} if hit.path else {}
            print(
                json.dumps(
                    record | {"index": hit.index, "score": hit.score, "text": hit.text} | place
                )
            )


def _print_hits(analyzer: "Analyzer", query: str, hits: list["Hit"]) -> None:
    """Matching words are bold on a terminal. Elsewhere, those of a passage are between asterisks."""
    from sentstat.index.marking import matching_spans

    bold = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() else None
    if not any(hit.path for hit in hits):
        print(f"{'row':>8}  {'score':>6}  text")
    for hit in hits:
        text, marks = one_line(hit.text), bold or ("**", "**")
        text = " ".join(text.split()) if hit.path else text
        spans = matching_spans(analyzer, query, text) if bold or hit.path else []
        start, end = _best_snippet(text, spans) if hit.path else (0, len(text))
        parts, done = ["..." * (start > 0)], start
        for first, last in spans:
            if done <= first and last <= end:
                parts += [text[done:first], marks[0], text[first:last], marks[1]]
                done = last
        shown = "".join([*parts, text[done:end], "..." * (end < len(text))])
        if hit.path:
            print(f"{one_line(hit.path)}:{hit.line}  {hit.score:.3f}\n    {shown}")
        else:
            print(f"{hit.index + 1:8}  {hit.score:6.3f}  {shown}")


def _best_snippet(text: str, spans: list[tuple[int, int]]) -> tuple[int, int]:
    """The start and end of the snippet, about `_SHOWN` long, with the most distinct matching words."""

    def different(start: int) -> int:
        return len({text[a:b].lower() for a, b in spans if start <= a and b <= start + _SHOWN})

    start = max(
        [0, *(text.rfind(" ", 0, max(0, first - 30)) + 1 for first, _ in spans[:200])],
        key=different,
    )
    end = text.find(" ", start + _SHOWN, start + _SHOWN + 40)
    return start, end if end > 0 else min(len(text), start + _SHOWN + 40)
