"""A two-dimensional map of a file's rows, as one HTML page that needs nothing else."""

import html
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

import numpy as np

from sentstat.corpus.columns import plain
from sentstat.corpus.reader import Corpus, default_output, open_corpus
from sentstat.corpus.sample import Sample
from sentstat.errors import SentstatError
from sentstat.storage.atomic import atomic_write, check_output, check_suffix
from sentstat.text.encoder import Encoder
from sentstat.tools import PLOT_POINTS
from sentstat.tools.clusters import Neighbourhoods, sample_with_words
from sentstat.tools.compare import Comparison
from sentstat.tools.keywords import Keywords
from sentstat.tools.layout import layout, middle

MOST_POINTS = 100_000
MOST_CHARACTERS = 50_000_000
"""A page holds whole texts, so a map of long ones has fewer points."""

Row = tuple[int, str, Sequence[str]]
"""A row's index in its file, its text, and its value in each facet: a way to group the rows."""


@dataclass(frozen=True)
class Plotted:
    """The page at `output` shows so many `points`, of the file's `rows`."""

    output: Path
    points: int
    rows: int


def plot_file(
    encoder: Encoder,
    file: Corpus,
    output: Path | str | None = None,
    *,
    color: str | None = None,
    points: int = PLOT_POINTS,
) -> Plotted:
    """Write a map of a `file` by the `encoder`, with its topics named. Returns what was written.

    It shows the rows that have words, or a seeded sample of `points` of them. They are coloured by topic,
    or by the column that `color` names. By default `output` is the file's stem + `.map.html`. Raises
    `SentstatError` if the file cannot be read or has no words, or the page cannot be written.
    """
    if not 1 <= points <= MOST_POINTS:
        raise SentstatError(f"a map holds from 1 to {MOST_POINTS:,} points, not {points:,}")
    output = default_output(file, ".map.html") if output is None else Path(output)
    check_page(output)
    sample: Sample[tuple[str, ...]] = Sample(points)
    with_words = 0
    with open_corpus(file, label="Reading", not_text=[plain(color or "")]) as reader:
        check_output(output, reader.paths)
        facets = [reader.first.find(color)] if color else []
        for batch in reader:
            columns = [batch.texts(), *(batch.texts(batch.table.find(name)) for name in facets)]
            has_words = encoder.statistics(columns[0]).evidence > 0
            sample.offer(batch.start, list(zip(*columns, strict=True)), has_words)
            with_words += int(has_words.sum())
    if not with_words:
        raise SentstatError(f"{reader.name} has no words to map")
    rows = [(at, text, [*map(str.strip, values)]) for at, (text, *values) in sample.rows().items()]
    title, counts = Path(reader.name).name, (with_words, reader.rows)
    return _save(encoder, output, reader.paths, title, rows, facets, *counts)


def plot_comparison(
    encoder: Encoder,
    old: list[str],
    new: list[str],
    comparison: Comparison,
    output: Path | str,
    *,
    title: str = "Old and new",
    inputs: Iterable[Path] = (),
) -> Plotted:
    """Map both lists of texts together, coloured by which they are from, with the changes between them.

    The page is no more readable than the files in `inputs`. Raises `SentstatError` if it cannot be written.
    """
    check_page(output := Path(output))
    texts, changes = old + new, dict[int, str]()
    for each in comparison.changes:
        name = f"{each.change}: {', '.join(each.words[:3])}"
        changes |= dict.fromkeys([*each.old_rows, *(len(old) + at for at in each.rows)], name)
    has_words = sample_with_words(encoder, texts, len(texts), 0)
    drawn = np.sort(np.random.default_rng(0).permutation(has_words)[:PLOT_POINTS]).tolist()
    rows = [
        (
            at - len(old) * (at >= len(old)),
            texts[at],
            ["old" if at < len(old) else "new", changes.get(at, "")],
        )
        for at in drawn
    ]
    return _save(
        encoder, output, inputs, title, rows, ["File", "Change"], len(has_words), len(texts)
    )


def check_page(path: Path) -> None:
    """Raise `SentstatError` unless the name is that of a page."""
    check_suffix(path, ".html", ".htm")


def _save(
    encoder: Encoder,
    output: Path,
    inputs: Iterable[Path],
    title: str,
    rows: Sequence[Row],
    facets: list[str],
    with_words: int,
    total: int,
) -> Plotted:
    order = np.random.default_rng(0).permutation(len(rows))
    fitting = np.searchsorted(np.cumsum([len(rows[at][1]) for at in order]), MOST_CHARACTERS)
    rows = [rows[at] for at in np.sort(order[: max(1, fitting)])]
    texts = [text for _, text, _ in rows]
    space = Neighbourhoods(encoder, texts)
    places = layout(space)
    groups = space.groups(None)[space.points]
    keywords = Keywords(encoder, texts)
    names, regions = dict[int, str](), []
    for group in np.argsort(-np.bincount(groups), kind="stable").tolist():
        members = np.flatnonzero(groups == group)
        words = keywords.of(members.tolist(), 3)
        names[group] = f"{len(names) + 1}: {', '.join(words)}"
        regions.append([*middle(places[members]).tolist(), ", ".join(words[:2])])

    about = f"All {len(rows):,} rows"
    if len(rows) < with_words:
        about = f"A sample of {len(rows):,} of the {with_words:,} rows"
    about += f" that have words; {total - with_words:,} have none." if with_words < total else "."
    located = zip(places.astype(float).round(3).tolist(), rows, groups.tolist(), strict=True)
    data = {
        "about": about + " Every count on this page is of the sample." * (len(rows) < with_words),
        "sampled": len(rows) < with_words,
        "facets": [*facets, "Topic"],
        "names": regions,
        "points": [
            [*place, at + 1, text, *values, names[group]]
            for place, (at, text, values), group in located
        ],
    }
    folder = Path(__file__).with_name("page")
    page = Template((folder / "map.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=(folder / "map.js").read_text("utf-8"),
    )
    with atomic_write(output, inputs) as stream:
        stream.write(page.encode(errors="replace"))
    return Plotted(output, len(rows), total)
