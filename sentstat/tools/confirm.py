"""Whether two texts with near posteriors also say the same, judged on the texts themselves.

A set of words cannot tell "Alice paid Bob" from "Bob paid Alice", and in a long text one changed word
hardly moves it. In doubt the answer is no, since a row that is wrongly dropped is lost.
"""

import re
import unicodedata
from difflib import SequenceMatcher

from sentstat.text.encoder import Encoder

# Adding, dropping or changing one of these changes what is said.
_DECISIVE = frozenset(
    """
    not no never nobody nothing none neither nor nowhere without non hardly barely scarcely except
    unless refused refuses failed fails denied denies false dont doesnt didnt isnt arent wasnt werent
    cant wont couldnt wouldnt shouldnt hasnt havent hadnt aint
    nicht kein keine keinen nie ohne ne pas jamais sans nunca sin nao sem senza niet geen не нет без
    不 没 無 无 未 非
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
    thousand million billion trillion dozen half once twice first second third fourth fifth
    minus plus negative positive by from before after above below over under more less
    who where when why
    """.split()  # noqa: SIM905
)
_ARTICLES = frozenset(("the", "a", "an"))
_NEGATING = re.compile(r"^(?:un|in|im|il|ir|dis|non|anti|mis|de|a)-?|less$")
# A sign or point before a number, a bracketed number, a smiley, what may be a symbol, and a number.
_MARKS = re.compile(
    r"((?<!\w)[-\u2010-\u2014.](?= ?[^\w\s]?\.?\d)|\((?=\W?[\d.,]+\))|(?<=\d)[/:]|(?<=\w)-(?![\w-])"
    r"|[:;]-?[()]|[^\w\s.,;:!?'\"()-])(?= *(\w?))|\d+(?:[.,]\d+)*"
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
# The least cosines of two forms of a word, and of synonyms. Rare words are mostly names, which are all
# alike, so only the commonest count as having synonyms.
_FORMS, _SYNONYMS, _COMMON = 0.95, 0.6, 10_000
_LONGEST = 20_000  # Words between the first and last difference; comparing more takes too long.


def says_the_same(encoder: Encoder, a: str, b: str) -> bool:
    """False if the texts differ in a number, sign or negation, if a word has moved, or if one is
    replaced by another that is neither a synonym nor a misspelling of it."""
    if _signs(a) != _signs(b):
        return False
    first, second = _differing(*encoder.tokenize([a, b], repeats=True).words())
    if max(len(first), len(second)) > _LONGEST:
        return False
    edits = [
        (first[start:end], second[other_start:other_end])
        for kind, start, end, other_start, other_end in SequenceMatcher(
            None, first, second
        ).get_opcodes()
        if kind != "equal"
    ]
    gone, new = ({word for edit in edits for word in edit[side]} for side in (0, 1))
    if gone & new - _ARTICLES or any(word in _DECISIVE or _is_number(word) for word in gone | new):
        return False
    if gone & {_NEGATING.sub("", w) for w in new} or new & {_NEGATING.sub("", w) for w in gone}:
        return False
    replaced = [edit for edit in edits if all(edit) and "".join(edit[0]) != "".join(edit[1])]
    names = set(
        encoder.tokenize(" ".join(_NAME.findall(f"{a}.{b}"))).words()[0] if replaced else ()
    )
    return all(
        not (names.intersection(one) and names.intersection(other))
        and _interchangeable(encoder, one, other)
        for one, other in replaced
    )


def _signs(text: str) -> list[str]:
    """Each sign with the letter after it, and "" for each number, so that a sign keeps its place."""
    signs = []
    for mark, following in _MARKS.findall(text.replace("\u2212", "-")):
        kind = unicodedata.category(mark[0]) if mark else ""
        if not mark or kind in ("Sm", "Sc", "So", "Pd") or mark[0] in ".(:;/%#*^":
            signs.append(("-" if kind == "Pd" else mark) + following.casefold())
    return signs


def _differing(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Without the words that both start or end with."""
    for _ in range(2):
        first, second = first[::-1], second[::-1]
        while first and second and first[-1] == second[-1]:
            first.pop()
            second.pop()
    return first, second


def _is_number(word: str) -> bool:
    return any(map(str.isnumeric, word))


def _interchangeable(encoder: Encoder, first: list[str], second: list[str]) -> bool:
    for one, other in ((first, second), (second, first)):
        if _ARTICLES.issuperset(one):  # But in "plan A" and "plan B" there is no article.
            return all(len(word) > 1 or word == "a" for word in other)
    a, b = " ".join(first), " ".join(second)
    if a.endswith(("ee", "ees")) != b.endswith(("ee", "ees")):  # An employer is no employee.
        return False
    rows = encoder.tokenize([a, b]).rows
    common = (rows < _COMMON).all()
    if common and (rows < 0).sum() == 1 and len(a) < 100:
        return SequenceMatcher(None, a, b).ratio() >= 0.8
    vectors = encoder.encode([a, b])
    return bool(vectors[0] @ vectors[1] >= (_SYNONYMS if common else _FORMS))
