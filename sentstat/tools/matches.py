"""Matching two lists: a table of each query's row beside the rows that it found."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sentstat.corpus.reader import Reader
from sentstat.corpus.table import Batch
from sentstat.corpus.writer import Cells, appending_rows, is_verbatim
from sentstat.index.hits import Hit


def save_matches(
    path: Path,
    queries: Reader,
    batches: Sequence[Batch],
    found: Sequence[Sequence[Hit]],
    rows: Reader | None,
    inputs: Sequence[Path] = (),
) -> None:
    """Write a row for each hit: the query's columns, `score`, and the hit's with `match_` before each name.

    `batches` are those that were read from `queries`. `rows` are the searched tables, opened again; without
    them a hit has its path, line and text. A query with no hit keeps a row. `inputs` are further files
    that the output may not replace or be more readable than.
    """
    records: dict[int, dict[str, Any]] = {}
    wanted, verbatim = {hit.index: hit for hits in found for hit in hits}, rows is not None
    if rows is None:
        for index, hit in wanted.items():
            place = {"path": hit.path, "line": hit.line} if hit.path else {"row": index + 1}
            records[index] = place | {"text": hit.text}
    names = dict.fromkeys(rows.first.columns if rows else [])
    for batch in rows or []:
        indices = range(batch.start, batch.start + len(batch))
        chosen = batch.select([index in wanted for index in indices]).records()
        records.update(zip(filter(wanted.__contains__, indices), chosen, strict=True))
        verbatim &= is_verbatim(batch.table)
    names |= {name: None for record in records.values() for name in record}

    pairs: list[list[Hit | None]] = [[*hits] or [None] for hits in found]
    columns = {
        "score": Cells([hit and round(hit.score, 4) for each in pairs for hit in each], float)
    }
    for name in names or ["text"]:
        values = [hit and records[hit.index].get(name) for each in pairs for hit in each]
        kinds = set(map(type, values)) - {type(None)}
        columns[f"match_{name}"] = Cells(values, kinds.pop() if len(kinds) == 1 else str, verbatim)
    with appending_rows(path, queries, inputs=inputs) as append:
        done = 0
        for batch in batches:
            repeated = [at for at in range(len(batch)) for _ in pairs[batch.start + at]]
            part = slice(done, done := done + len(repeated))
            append(
                batch.take(repeated),
                {name: replace(c, values=c.values[part]) for name, c in columns.items()},
            )
