"""The table that makes case, quotes, spaces and Unicode normal form irrelevant.

A model stores its table, so its words do not change with the Unicode version of the running Python.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sentstat.arrays import Bytes, Indices

CODE_POINTS = 0x110000
PAGES = CODE_POINTS // 256
LONGEST = 40
"""The most bytes that one character folds to."""
ITSELF, ALONE = 255, 254
"""In place of a length: the character stays as it is; it stays and is a word by itself."""

_APOSTROPHES = "'`\u2018\u2019\u201b\u02bc\u2032"
_ZERO_WIDTH_SPACE = "\u200b"
_PRIVATE_PLANES = 0xF0000
_IGNORED = ((0x034F, 0x034F), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))  # Joiner, variation selectors.
# Marks that can make another word: Latin, Greek and Cyrillic accents, those of South and South-East
# Asia, and Japanese voicing. The dot of a capital I and the optional vowels of Arabic and Hebrew go.
_KEPT_MARKS = ((0x300, 0x306), (0x308, 0x328), (0x900, 0x109F), (0x1780, 0x17FF), (0x3099, 0x309A))
_HAN = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_EMOJI = ((0x2600, 0x27BF), (0x2B50, 0x2B55), (0x1F300, 0x1F3FA), (0x1F400, 0x1FAFF))


@dataclass(frozen=True, eq=False)
class FoldTable:
    """What each character outside ASCII becomes.

    The entry of code point c is `entries[entries[c // 256] + c % 256]`: the first `PAGES` items say
    where each page starts. Its low byte is a length, and the rest an offset into `strings`.
    """

    entries: NDArray[np.uint32]
    strings: Bytes

    def sizes(self, points: NDArray[np.uint32]) -> Indices:
        """How many bytes each code point folds to."""
        own = 1 + np.searchsorted([0x80, 0x800, 0x10000], points, "right")
        lengths = self.entries[self.entries[points >> 8] + (points & 255)] & 255
        return np.select(
            [own == 1, lengths == ITSELF, lengths == ALONE], [1, own, own + 2], lengths
        )

    def is_consistent(self) -> bool:
        """Whether the kernel, which trusts the table, stays inside its buffers with this one."""
        if (self.entries.dtype, self.strings.dtype) != (np.uint32, np.uint8):
            return False
        if self.entries.ndim != 1 or self.strings.ndim != 1 or len(self.entries) < PAGES + 256:
            return False
        pages, entries = self.entries[:PAGES], self.entries[PAGES:]
        replaced = entries[(entries & 255) < ALONE]
        return bool(
            np.all((pages >= PAGES) & (pages <= len(self.entries) - 256))
            and np.all((replaced & 255) <= LONGEST)
            and np.all((replaced >> 8) + (replaced & 255) <= len(self.strings))
            and np.all(self.strings >= ord(" "))
        )


def fold_character(character: str, marks: bool) -> str:
    """Lower-case letters and digits, the signs `'`, `.` and `,`, or spaces.

    With `marks`, accents, tones and voicing marks stay, after their letters; else they are dropped.
    Each Han character and each emoji is set apart as a word, since no spaces delimit them.
    """
    caseless = unicodedata.normalize("NFKD", character).casefold().upper().casefold()
    decomposed = unicodedata.normalize("NFKD", caseless)
    keeps = marks and unicodedata.category(character)[0] in "LM"
    return "".join(c if keeps and _is_kept_mark(c) else _fold_plain(c) for c in decomposed)


@cache
def build_fold_table(marks: bool) -> FoldTable:
    """`fold_character` for all of Unicode, as this Python knows it."""
    offsets = {"": 0}
    strings = bytearray()

    def entry(character: str) -> int:
        folded = fold_character(character, marks)
        if folded in (character, f" {character} "):
            return ITSELF if folded == character else ALONE
        if folded not in offsets:
            offsets[folded] = len(strings) << 8 | len(folded.encode())
            strings.extend(folded.encode())
        return offsets[folded]

    pages: dict[tuple[int, ...], int] = {}
    starts = []
    for first in range(0, CODE_POINTS, 256):
        characters = [chr(first + offset) for offset in range(256)]
        # Planes 3 to 13, 15 and 16 hold nothing but ideographs, gaps or private characters.
        uniform = first >= 0x30000 and first >> 16 != 14
        page = (entry(characters[0]),) * 256 if uniform else tuple(map(entry, characters))
        starts.append(pages.setdefault(page, PAGES + 256 * len(pages)))
    entries = np.concatenate([starts, *pages]).astype(np.uint32)
    return FoldTable(entries, np.array(strings, np.uint8))


def _fold_plain(character: str) -> str:
    category = unicodedata.category(character)
    if character in _APOSTROPHES:
        return "'"
    if character == _ZERO_WIDTH_SPACE or ord(character) >= _PRIVATE_PLANES:
        return " "
    if category == "Cf" or unicodedata.combining(character) or _within(character, _IGNORED):
        return ""
    if _within(character, _HAN + _EMOJI):
        return f" {character} "
    return character if category[0] in "LMN" or category == "Cn" or character in ".," else " "


def _is_kept_mark(character: str) -> bool:
    return bool(unicodedata.combining(character)) and _within(character, _KEPT_MARKS)


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    code = ord(character)
    return code >= ranges[0][0] and any(first <= code <= last for first, last in ranges)
