"""Where a query's words are in a text."""

import numpy as np

from sentstat.index.terms import GRAM, Analyzer
from sentstat.index.typos import corrected

_LEAST_WEIGHT = 0.4  # Lighter words, such as `the`, are marked only if the query has no others.


def matching_spans(analyzer: Analyzer, query: str, text: str) -> list[tuple[int, int]]:
    """The start and end of each word of the text that shares a term with the query."""
    terms = analyzer([text])
    asked = analyzer(
        corrected([query], analyzer, lambda keys: np.isin(keys, terms.keys).astype(int))
    )
    weights = analyzer.model.row_weights[asked.rows[asked.words]] * (asked.kinds != GRAM)
    keys = asked.keys[weights >= min(_LEAST_WEIGHT, weights.max(initial=0))]
    words = np.unique(terms.words[np.isin(terms.keys, keys)])
    places = analyzer.vocabulary.tokenize([text], repeats=True).places()[words]
    return sorted(set(map(tuple, places.tolist())))
