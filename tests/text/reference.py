"""The tokeniser and the pooling, written plainly and slowly."""

import re
import string
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np

from sentstat.text.folding import fold_character
from sentstat.text.table import dequantize

AFTER_APOSTROPHE = {"s": "'s", "re": "are", "m": "am", "ve": "have", "ll": "will", "d": "would"}
BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}


def words(text, identifiers=False):
    return [unicodedata.normalize("NFC", word) for word, _ in scan(text, identifiers)]


def scan(text, identifiers):
    """Each word, with the same stretch of the text in which ASCII letters keep their case."""
    folds = [c if c in "+#" else fold_character(c, identifiers) for c in text]
    folded = "".join(folds)
    cased = "".join(
        c if c.isascii() and c.isalpha() else f for c, f in zip(text, folds, strict=True)
    )
    result, shown, in_initials = [], [], False
    for match in re.finditer(r"([ ',.+#]*)([^ ',.+#]+)", folded):
        (gap, word), before = match.groups(), len(result)
        last, grew, own = result[-1] if result else "", False, cased[match.start(2) : match.end()]
        if word == "cannot":
            result += ["can", "not"]
        elif gap.endswith("'"):
            if word == "t" and last.endswith("n"):
                result[-1:] = filter(None, [last[:-1]])
                result[-1:] = [*(BEFORE_NOT.get(verb, verb) for verb in result[-1:]), "not"]
            else:
                result.append(AFTER_APOSTROPHE.get(word, word))
        elif gap in ".," and re.match(r"[0-9](\.[0-9]|,[0-9]{3}(?![0-9]))", last[-1:] + gap + word):
            result[-1] += (gap + word).removeprefix(",")
            shown[-1] += (gap + own).removeprefix(",")
        elif (
            gap == "."
            and re.fullmatch("[a-z]", word)
            and (in_initials or re.fullmatch("[a-z]", last))
        ):
            result[-1] += word
            shown[-1] += own
            grew = True
        else:
            signs = re.match(r"[a-z](#|\+\+)(?![a-z])", folded[match.start(2) : match.start(2) + 4])
            after_mark = gap in (".", ",") and last
            result.append(signs[0] if identifiers and signs and not after_mark else word)
        shown += [own] * (len(result) - before)
        in_initials = grew
    return [(word, own[: len(word)]) for word, own in zip(result, shown, strict=True)]


def key(word):
    data, value = word.encode(), 0
    for start in range(0, -(-len(data) // 16) * 16, 8):
        value ^= int.from_bytes(data[start : start + 8], "little")
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        value ^= value >> 31
    return value & ~(1 << 57) | (word[0] in string.digits) << 57


def parts(word, cased):
    shown = "".join(
        a if a.lower() == b else b for a, b in zip(cased.ljust(len(word)), word, strict=True)
    )
    edges = (
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s$)[a-z])"
        r"|(?<=[A-Za-z])(?![A-Za-z])|(?<![A-Za-z])(?=[A-Za-z])|(?<=[0-9.])(?![0-9.])|(?<![0-9.])(?=[0-9.])"
    )
    cuts = sorted({0, len(word), *(match.start() for match in re.finditer(edges, shown))})
    count, dots = len(cuts) - 1, [match.start() for match in re.finditer(r"\.", word)]
    if not word.isascii() or (count > 2 and len(word) < 2.5 * count):
        return []
    found = []
    for start, end in pairwise(cuts):
        found += [word[start : dots[1]]] if len(dots) > 1 and start < dots[1] < end else []
        found += [word[start:end]] * (count > 1)
    return found


@cache
def lexicon(model):
    """The row of each word, the words whose misspellings are known, and the letters in those."""
    known = model.vocabulary.spelling.tobytes().decode().split("\n")
    common = {word for word in known[:30_000] if 3 <= len(word) <= 24}
    return {word: row for row, word in enumerate(known)}, common, set("".join(common))


def misspelt(model, word):
    """The row of the likeliest common word, by trying every edit."""
    (rows, common, letters), options = lexicon(model), []
    for at in range(len(word) + 1 if 4 <= len(word) <= 24 else 0):
        head, tail = word[:at], word[at:]
        edits = [(head + tail[1:], 1 if head[-1:] == tail[:1] else 26)]
        edits += [(head + tail[1:2] + tail[:1] + tail[2:], 1)]
        edits += [(head + c + tail, 1) for c in letters] + [
            (head + c + tail[1:], 26) for c in letters
        ]
        options += [
            (cost * (rows[meant] + 1), rows[meant]) for meant, cost in edits if meant in common
        ]
    cost, row = min(options, default=(np.inf, None))
    return row if cost < 20_000 * 4 ** (len(word) - 4) else None


def ngram_rows(word, count):
    points, found = [ord(c) & 0xFFFF for c in f"<{word}>"], []
    windows = [
        sum(p << 16 * n for n, p in enumerate(points[max(0, end - 4) : end][::-1]))
        for end in range(len(points) + 1)
    ]
    for end in range(4, len(windows)):
        if windows[end] not in windows[end - 2 : end]:
            mixed = (windows[end] ^ windows[end] >> 29) * 0x9E3779B97F4A7C15 % 2**64
            found.append((mixed >> 32) * count >> 32)
    return found


def pieces(model, word, cased=None):
    """Pairs of a row, or of a word that stands for its code, and a factor. Parts have no `cased`."""
    rows, rules = lexicon(model)[0], model.vocabulary
    if word in rows:
        return [(rows[word], 1)]
    if len(word.encode()) > 62:
        return [(word, 1)]
    if rules.identifiers and cased is not None and (divided := parts(word, cased)):
        return [*(piece for part in divided for piece in pieces(model, part)), (word, 0.6)]
    if not rules.ngrams or len(word) < 4 or min(word) < "a":
        return [(word, 1)]
    plain = re.sub("[\u0300-\u033f]", "", word)
    plain, accented = (plain, False) if len(plain) >= 5 else (word, plain != word)
    if plain in rows:
        return [(rows[plain], 0.95), (word, 0.2)]
    if not accented and (row := misspelt(model, plain)) is not None:
        return [(row, 0.95), (word, 0.35)]
    ngrams = ngram_rows(plain, rules.ngrams)
    return [*((len(rows) + row, len(ngrams) ** -0.5) for row in ngrams), (word, 0.6)]


def statistics(model, text):
    total, evidence, rules = np.zeros(model.size), 0.0, model.vocabulary
    found = scan(text, rules.identifiers)
    counts = Counter(word for word, _ in found)
    for word, cased in found if rules.counting == "every" else dict(found[::-1]).items():
        repeats = 1 + np.log(counts[word]) if rules.counting == "logarithm" else 1
        for piece, factor in pieces(model, word, cased):
            if isinstance(piece, int):
                total += (
                    repeats * factor * dequantize(model.table[[piece]], model.scales[[piece]])[0]
                )
                evidence += (repeats * factor * model.weights[piece]) ** 2
                continue
            span = model.size // 8
            weight = model.number_weight if piece[0] in string.digits else model.unknown_weight
            for part, byte in enumerate(key(piece).to_bytes(8, "little")):
                sign = -1 if byte % 2 else 1
                total[part * span + byte // 2 * span // 128] += (
                    sign * repeats * factor * weight / 8**0.5
                )
            evidence += (repeats * factor * weight) ** 2
    return total, evidence
