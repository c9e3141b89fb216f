"""Which column of a table a user means."""

import re
from collections.abc import Mapping, Sequence

from sentstat.errors import SentstatError

TEXT_NAMES = ("text", "sentence", "review", "comment", "message", "query", "utterance", "tweet")
# Two words, or two letters of a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d]\S*\s+\S*[^\W\d]|[\u0e00-\u0eff\u3040-\u9fff]{2}")
_LETTER = re.compile(r"[^\W\d]")


def plain(name: str) -> str:
    """A name without the differences that nobody means: case, and spaces around it."""
    return name.strip().casefold()


def find_column(columns: Sequence[str], wanted: str, source: str) -> str:
    """The column with this name in any case, or else with this number from 1."""
    found = [name for name in columns if name == wanted]
    found = found or [name for name in columns if plain(name) == plain(wanted)]
    found = found or [name for number, name in enumerate(columns, 1) if str(number) == wanted]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        raise SentstatError(f"{source} has {problem} {wanted!r}; it has {_listed(columns)}")
    return found[0]


def text_column(samples: Mapping[str, Sequence[object]], source: str) -> str:
    """The one obvious text column, judged by the names and by some values of each."""
    if len(samples) == 1:
        return next(iter(samples))
    prose, lettered = (
        [name for name, values in samples.items() if _mostly(pattern, values)]
        for pattern in (_PROSE, _LETTER)
    )
    for candidates in (
        [name for name in samples if re.fullmatch(r"text(_\d+)?", plain(name))],
        [name for name in prose if plain(name) in TEXT_NAMES],
        prose,
        [name for name in samples if plain(name) in TEXT_NAMES],
        [name for name in lettered if _mostly_distinct(samples[name])],
    ):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise SentstatError(
        f"{source} has no obvious text column; pass --column with one of {_listed(list(samples))}"
    )


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name`, or `name_2` and so on, so that no column hides another."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _mostly(pattern: re.Pattern[str], values: Sequence[object]) -> bool:
    filled = [value for value in values if value not in (None, "")]
    matches = sum(bool(isinstance(v, str) and pattern.search(v[:200])) for v in filled)
    return matches > 0 and 2 * matches >= len(filled)


def _mostly_distinct(values: Sequence[object]) -> bool:
    """Labels are not."""
    return 2 * len(set(map(str, values))) > len(values)


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in columns[:30]) + ", ..." * (len(columns) > 30)
