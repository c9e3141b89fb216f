"""Which of a table's first rows is its header. Where the rows do not show it, the user is asked."""

import re
from collections import Counter
from statistics import median

from sentstat.corpus.columns import LABEL_NAMES, is_text_name, plain
from sentstat.corpus.source import Source
from sentstat.errors import SentstatError

Rows = list[list[str]]

_TITLE_ROWS = 30
_USUAL_NAMES = ("id", "name", "title", "date", "subject", *LABEL_NAMES)
_NUMBER, _NUMBERED = re.compile(r"[-+]?\d[\d.,:/ -]*"), re.compile(r"\s*\S*\d")


def find_header(rows: Rows, source: Source) -> int | None:
    """The index of the first row that is evidently a header with only titles above it, if any is.

    A title has fewer filled cells than the header, or is a comment, or has a blank row below it.
    """
    wanted = plain(source.column or "")
    width, titles = usual_span(rows), 0
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        names = [plain(cell) for cell in row if cell.strip()]
        if wanted in names and not wanted.isdecimal() and (len(names) > 1 or width <= 1):
            return at
        filled = len(names) + bool(names and not row[0])  # A data frame's index has no name.
        if filled > titles or (len(names) > 1 and all(map(_is_usual, names))):
            named = "text" in names and (filled > 1 or at == 0)
            if named or (filled_span(row) >= width and _evidence(row, rows[at + 1 :]) > 0):
                return at
        if not names and titles <= 1:
            titles = 0
        elif names and not (len(names) == 1 and names[0].startswith("#")):
            titles = max(titles, filled)
    return None


def first_full_row(rows: Rows, source: Source, name: str) -> int:
    """Where the header is if the user says that there is one. Raises `SentstatError` otherwise."""
    width = usual_span(rows)
    at = next(at for at, row in enumerate(rows) if filled_span(row) >= width)
    if not source.header and (source.column is None or source.column.isdecimal()):
        no_header = f"--no-{source.option_prefix}header"
        raise SentstatError(
            f"{name} starts with {rows[at]!r:.80}, which may be data; pass {no_header} "
            f"if it is, or else {source.option('column')} with the name of the text column"
        )
    return at


def filled_span(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def usual_span(rows: Rows) -> int:
    """The commonest `filled_span` of the rows that are not blank; of equally common ones, the widest."""
    spans = Counter(filter(None, map(filled_span, rows)))
    return max(spans, key=lambda span: (spans[span], span), default=0)


def _is_usual(name: str) -> bool:
    return plain(name) in _USUAL_NAMES or is_text_name(name)


def _evidence(row: list[str], below: Rows) -> int:
    """The signs that a row holds names, less the signs that it holds data."""
    if len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]:
        return 1  # What pandas writes for an index and columns that have no names.
    score = 0
    for column, name in enumerate(row):
        values = [each[column] for each in below if len(each) > column and each[column].strip()]
        words, usual = len(name.split()), median([len(each.split()) for each in values] or [0])
        if (
            _NUMBER.fullmatch(name)
            or name in values
            or (len(row) == 1 and any(map(_is_usual, values[:1])))
        ):
            score -= 2
        elif len(row) > 1 and values and all(map(_NUMBERED.match, values)) and words <= 3:
            score += 0 if _NUMBERED.match(name) else 2 + _is_usual(name)
        elif words > 3 or name.rstrip().endswith(tuple(".?!。")):
            score -= 2
        else:
            score += 1 if _is_usual(name) else -(words > 1 and 2 * words > usual > 1)
    return score
