"""Cutting the lines of a document into passages, at the boundaries that it has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

LONGEST = 1500
"""In characters. A longer paragraph or definition is divided."""
_LEAD_IN, _HEADING, _DEEPEST = 40, 120, 4
_UP_TO_A_BREAK = re.compile(
    rf"(?s).{{1,{LONGEST}}}\Z|"
    + "".join(rf".{{{LONGEST // 3},{LONGEST - 2}}}{end}|" for end in (r"\n", r"[.!?]\s", r"\s"))
    + rf".{{{LONGEST}}}"
)


class Passage(NamedTuple):
    """`line` counts from 1. `headings` are those that it stands under, innermost first."""

    line: int
    text: str
    headings: tuple[str, ...] = ()


class Block(NamedTuple):
    """A paragraph or, if it has a `level` from 1, a heading."""

    line: int
    text: str
    level: int = 0


def by_indentation(lines: Sequence[str]) -> Iterator[Passage]:
    """Plain text and source code. A passage starts after a blank line, and holds what is indented under it.

    One that is too long is cut again at its least indented paragraphs, under its first line as a heading.
    """
    indents = [len(line) - len(line.lstrip()) if line.strip() else -1 for line in lines]
    paragraphs = [
        at for at, indent in enumerate(indents) if indent >= 0 and (not at or indents[at - 1] < 0)
    ]

    def cut(starts: list[int], end: int, headings: tuple[str, ...]) -> Iterator[Passage]:
        groups: list[list[int]] = []
        least = indents[starts[bool(headings)]]
        for start in starts:
            if not groups or indents[start] <= least:
                groups.append([])
                least = min(least, indents[start]) if len(groups) > 1 else least
            groups[-1].append(start)
        for group, (stop, *_) in pairwise([*groups, [end]]):
            text = "\n".join(lines[group[0] : stop]).rstrip()
            if len(text) > LONGEST and len(group) > 1 and len(headings) < _DEEPEST:
                title = next(
                    (
                        line
                        for line in lines[group[0] : group[1]]
                        if line.rstrip().endswith((":", "{"))
                    ),
                    lines[group[0]],
                )
                yield from cut(group, stop, (title.strip()[:_HEADING], *headings))
            else:
                yield from divided(Passage(group[0] + 1, text, headings))

    return cut(paragraphs, len(lines), ()) if paragraphs else iter([])


def by_headings(blocks: Iterable[Block], numbered: bool) -> Iterator[Passage]:
    """Each paragraph, under its headings. A heading or a short lead-in joins the paragraph after it.

    `numbered` says whether the lines of a block's text are those of its file.
    """
    above: list[Block] = []
    waiting: Passage | None = None

    def titles() -> tuple[str, ...]:
        return tuple(each.text.strip("#=-\n ")[:_HEADING] for each in reversed(above))

    for block in blocks:
        if block.level:
            if waiting:
                yield waiting
            above, waiting = [each for each in above if each.level < block.level], None
        passage = Passage(block.line, block.text, titles())
        if waiting:
            gap = max(1, block.line - waiting.line - waiting.text.count("\n")) if numbered else 1
            passage = waiting._replace(text=waiting.text + "\n" * gap + block.text)
        if block.level:
            above.append(block)
        is_short = block.level or len(block.text) < _LEAD_IN or block.text.endswith(":")
        waiting = passage if is_short and len(passage.text) < LONGEST // 3 else None
        for number, part in enumerate([] if waiting else divided(passage)):
            line = part.line if numbered else passage.line
            yield Passage(line, part.text, titles() if number else part.headings)
    if waiting:
        yield waiting


def divided(passage: Passage) -> Iterator[Passage]:
    """The passage in parts of at most `LONGEST`, cut between lines, or else sentences, or else words."""
    line = passage.line
    for part in _UP_TO_A_BREAK.findall(passage.text):
        if text := part.lstrip("\n").rstrip():
            yield Passage(line + len(part) - len(part.lstrip("\n")), text, passage.headings)
        line += part.count("\n")
