"""Stems, by Snowball."""

from collections.abc import Sequence

import Stemmer


def stem_words(words: Sequence[str], language: str) -> list[str]:
    """Each word's stem, or the word itself if Snowball has no stemmer for the language."""
    try:
        return list(Stemmer.Stemmer(language, 0).stemWords(words))
    except KeyError:
        return list(words)
