"""Which texts are the same: those that differ only in what cannot carry meaning.

That is spacing, Unicode normal form, the kind of quote, closing punctuation and ordinary capitalisation.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_KINDS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2039\u203a\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | {"\u200b": " ", "\ufeff": "", "\u00ad": ""}
)
# After a digit, a double quote may mean inches and an exclamation mark a factorial.
_DOUBLE_QUOTE = re.compile(r'(?<!\d)"')
_SPACE_BEFORE_MARK = re.compile(r" (?=[,;:?!]+(?: |$))")
_CLOSING = ".?!\u2026\u3002\uff1f\uff01"
# A word of prose: letters, with spaces or punctuation around them. A short one after a number is a unit.
_WORD = re.compile(
    r"""(?<![^ ])(?!(?<=\d )[^ ]{1,3}(?![^\W\d]))['"(]*[^\W\d_]+(?:['-][^\W\d_]+)*['").,;:?!]*(?![^ ])"""
)
_NOT_ALPHANUMERIC = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


def first_of_same(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first text that it is the same as, which may be its own."""
    keys = [hash(_blocking_key(text)) for text in texts]
    shared = Counter(keys)
    firsts = list(range(len(texts)))
    # A text in capitals has lost its case, so it is the same as any text with its letters.
    by_case: dict[str, int] = {}
    by_letters: dict[str, int] = {}
    in_capitals: dict[str, int] = {}
    for index, text in enumerate(texts):
        if shared[keys[index]] == 1:
            continue
        tidy = _tidy(text)
        letters = _WORD.sub(lambda word: word[0].lower(), tidy)
        first = by_letters.setdefault(letters, index)
        if tidy.isupper():
            firsts[index] = in_capitals.setdefault(letters, first)
            continue
        # A text in capitals matches only the first mixed-case spelling that follows it.
        spelling = _WORD.sub(_without_initial_capital, tidy)
        free = first == in_capitals.get(letters) and texts[first].isupper()
        firsts[index] = by_case.setdefault(spelling, first if free else index)
        if free:
            by_letters[letters] = index
    return firsts


def differing_words(old: str, new: str) -> tuple[list[str], list[str]]:
    """The words that `new` lacks, and those that it adds. If it only moves words, those that moved."""
    a, b = old.split(), new.split()
    start, shortest = 0, min(len(a), len(b))
    while start < shortest and a[start] == b[start]:
        start += 1
    a, b = a[start:], b[start:]
    while a and b and a[-1] == b[-1]:
        del a[-1], b[-1]
    in_a, in_b = set(a), set(b)
    removed = [word for word in a if word not in in_b]
    added = [word for word in b if word not in in_a]
    return (removed, added) if removed or added else (a, b)


def _blocking_key(text: str) -> bytes:
    """A text's ASCII letters and digits. Only texts that share these need to be compared."""
    decomposed = unicodedata.normalize("NFD", text).lower()
    return decomposed.encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC)


def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).translate(_KINDS).split())
    text = _DOUBLE_QUOTE.sub("'", _SPACE_BEFORE_MARK.sub("", text))
    body = text.rstrip(_CLOSING)
    # Dots after a space, as in `cd ..`, are not closing punctuation.
    keeps = body.endswith((" ", "/")) or (body[-1:].isdigit() and text[len(body) :] == "!")
    return text if keeps else body


def _without_initial_capital(word: re.Match[str]) -> str:
    """`Card` and `Well-Known` are ordinary; `US`, `mW` and `McCoy` keep their case."""
    parts = re.split("['-]", word[0])
    return word[0].lower() if all(p == p.lower() or p.istitle() for p in parts) else word[0]
