"""Correcting a query's typos by the words of the corpus itself."""

import string
from collections.abc import Callable

import numpy as np

from sentstat.arrays import Indices, Keys
from sentstat.index.terms import WORD, Analyzer
from sentstat.text.edits import LONGEST, SHORTEST
from sentstat.text.lookup import UNKNOWN


def corrected(
    queries: list[str], analyzer: Analyzer, frequencies: Callable[[Keys], Indices]
) -> list[str]:
    """Replace each word that neither the model nor any row has by the commonest that is one edit away.

    `frequencies` gives the number of rows that hold each of some terms.
    """
    terms = analyzer(queries)
    unknown = np.flatnonzero((terms.kinds == WORD) & (terms.rows[terms.words] == UNKNOWN))
    absent = unknown[frequencies(terms.keys[unknown]) == 0]
    if not len(absent):
        return queries
    owners, words, queries = terms.owners[absent], terms.words[absent], list(queries)
    asked, order = np.unique(owners, return_inverse=True)
    tokens = analyzer.vocabulary.tokenize([queries[at] for at in asked], repeats=True)
    places = tokens.places()[tokens.offsets[order] + words - terms.word_offsets[owners]]
    typos = [
        (owner, start, end)
        for owner, (start, end) in zip(owners.tolist(), places.tolist(), strict=True)
        if SHORTEST - 1 <= end - start <= 2 * LONGEST and queries[owner][start:end].isalpha()
    ]
    # From the last, so that the places of the others stay as they are.
    while block := typos[-256:][::-1]:
        del typos[-256:]
        edits = [_edits(queries[owner][start:end]) for owner, start, end in block]
        variants = analyzer([variant for each in edits for variant in each])
        firsts = variants.offsets[:-1].clip(max=len(variants.keys) - 1)
        # An edit that makes a known word is likelier than one that only shares its stem with it.
        rows = variants.rows[variants.words[firsts]]
        odds = frequencies(variants.keys[firsts]) * (1 + 1 / (2 + np.where(rows < 0, 1e9, rows)))
        done = 0
        for (owner, start, end), each in zip(block, edits, strict=True):
            own, done = odds[done : done + len(each)], done + len(each)
            if own.any():
                queries[owner] = queries[owner][:start] + each[own.argmax()] + queries[owner][end:]
    return queries


def _edits(word: str) -> list[str]:
    """The word with one letter dropped, swapped with the next, added or replaced."""
    letters = sorted({*string.ascii_lowercase, *word.lower()})
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return [
        *(head + tail[1:] for head, tail in splits[:-1] if len(word) >= SHORTEST),
        *(head + tail[1] + tail[0] + tail[2:] for head, tail in splits[:-2]),
        *(head + letter + tail for head, tail in splits for letter in letters),
        *(
            head + letter + tail[1:]
            for head, tail in splits[:-1]
            for letter in letters
            if len(word) >= SHORTEST
        ),
    ]
