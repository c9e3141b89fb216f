"""Which column of a table a user means."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sentstat.errors import SentstatError

TEXT_NAMES = frozenset(
    "text sentence review comment message query utterance tweet body content description "  # noqa: SIM905
    "question answer feedback note summary abstract".split()
)
LABEL_NAMES = ("label", "category", "class", "intent", "topic", "target")
# Two words, or two letters of a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d]\S*\s+\S*[^\W\d]{3}|[^\W\d]\s+[^\W\d]|[\u0e00-\u0eff\u3040-\u9fff]{2}")
_LETTER = re.compile(r"[^\W\d]")


def plain(name: str) -> str:
    """A name in lower case, with single spaces and in one Unicode normal form."""
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def is_text_name(name: str) -> bool:
    """Whether text columns are often called this."""
    return plain(name).rpartition(".")[2].removesuffix("s") in TEXT_NAMES


def find_column(columns: Sequence[str], wanted: str, source: str, noun: str = "column") -> str:
    """The column with this name in any case, or else with this number from 1."""
    found = [name for name in columns if name == wanted]
    found = found or [name for name in columns if plain(name) == plain(wanted)]
    found = found or [name for number, name in enumerate(columns, 1) if str(number) == wanted]
    if len(found) != 1:
        problem = f"several {noun}s" if found else f"no {noun}"
        raise SentstatError(f"{source} has {problem} {wanted!r}; it has {listed(columns)}")
    return found[0]


def text_column(samples: Mapping[str, Sequence[object]], source: str, option: str) -> str:
    """The column called `text`, or else the only one that holds prose or is named as if it did.

    `samples` has some values of each column. Raises `SentstatError` if there is a choice to make.
    """
    names = [name for name in samples if plain(name) not in LABEL_NAMES] or list(samples)
    candidates = (
        [name for name in names if re.fullmatch(r"text(_\d+)?", plain(name))]
        or [name for name in names if is_text_name(name) or _mostly(_PROSE, samples[name])]
        or [name for name in names if _mostly(_LETTER, samples[name]) and _varied(samples[name])]
        or list(samples)
    )
    if len(candidates) != 1:
        raise SentstatError(
            f"{source} has no obvious text column; pass {option} with one of {listed(candidates)}"
        )
    return candidates[0]


def fields(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of a nested record, under names such as `data.text`."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 20:
            yield from fields(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name`, or `name_2` and so on, so that no column hides another."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:30]) + ", ..." * (len(names) > 30)


def _mostly(pattern: re.Pattern[str], values: Sequence[object]) -> bool:
    filled = [value for value in values if value not in (None, "")]
    matches = sum(bool(isinstance(v, str) and pattern.search(v[:200])) for v in filled)
    return matches > 0 and 2 * matches >= len(filled)


def _varied(values: Sequence[object]) -> bool:
    """Whether most values are distinct, unlike those of a column of labels."""
    return 2 * len(set(map(str, values))) > len(values)
