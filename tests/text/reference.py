"""The tokeniser and the pooling, written plainly and slowly."""

import re
import string

import numpy as np

from sentstat.text.folding import fold_character
from sentstat.text.table import dequantize

AFTER_APOSTROPHE = {"s": "'s", "re": "are", "m": "am", "ve": "have", "ll": "will", "d": "would"}
BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}


def words(text):
    folded = "".join(map(fold_character, text))
    result, in_initials = [], False
    for gap, word in re.findall(r"([ ',.]*)([^ ',.]+)", folded):
        last, grew = result[-1] if result else "", False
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
        elif (
            gap == "."
            and re.fullmatch("[a-z]", word)
            and (in_initials or re.fullmatch("[a-z]", last))
        ):
            result[-1] += word
            grew = True
        else:
            result.append(word)
        in_initials = grew
    return result


def key(word):
    data, value = word.encode(), 0
    for start in range(0, -(-len(data) // 16) * 16, 8):
        value ^= int.from_bytes(data[start : start + 8], "little")
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        value ^= value >> 31
    return value & ~(1 << 57) | (word[0] in string.digits) << 57


def statistics(model, rows, text):
    total, evidence = np.zeros(model.size), 0.0
    for word in dict.fromkeys(words(text)) if model.once else words(text):
        if word in rows:
            total += dequantize(model.table[[rows[word]]], model.scales[[rows[word]]])[0]
            evidence += model.weights[rows[word]] ** 2
            continue
        span = model.size // 8
        weight = model.number_weight if word[0] in string.digits else model.unknown_weight
        for part, byte in enumerate(key(word).to_bytes(8, "little")):
            sign = -1 if byte % 2 else 1
            total[part * span + byte // 2 * span // 128] += sign * weight / 8**0.5
        evidence += weight**2
    return total, evidence
