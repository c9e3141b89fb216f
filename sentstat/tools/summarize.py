"""The poster's summary rule for text: the few rows whose posterior is nearest the whole file's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sentstat import sets
from sentstat.corpus.reader import Corpus, batches
from sentstat.corpus.sample import Sample
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian
from sentstat.sets import Statistics
from sentstat.text.encoder import Encoder
from sentstat.tools.clusters import Neighbourhoods

CANDIDATES = 10_000
LONGEST_SUMMARY = 1000
_TYPICAL = 20  # The rows of each topic that may stand for it.


@dataclass(frozen=True)
class Summary:
    """The chosen `rows` by index, and the `divergence` KL(q(c|all rows) || q(c|these)) in nats."""

    rows: dict[int, str]
    divergence: float


def summarize(encoder: Encoder, corpus: Corpus, k: int = 5) -> Summary:
    """Returns a typical row from each of `k` topics of a `corpus`, or fewer if few rows differ.

    The corpus streams past the `encoder` once. Every row counts toward the whole, and the summary is
    chosen from a seeded sample. Raises `SentstatError` if the corpus cannot be read or has no words, or
    `k` is not from 1 to 1,000.
    """
    if not 1 <= k <= LONGEST_SUMMARY:
        raise SentstatError(f"k must be from 1 to {LONGEST_SUMMARY}, not {k}")
    sample: Sample[str] = Sample(CANDIDATES)
    whole, start = Statistics(np.zeros((1, encoder.model.size)), np.zeros(1)), 0
    for texts in batches(corpus, "Reading"):
        statistics = encoder.statistics(texts)
        whole += statistics[None].union()
        sample.offer(start, texts, statistics.evidence > 0)
        start += len(texts)
    rows = sample.rows()
    if not rows:
        raise SentstatError("there are no words to summarize")
    space = Neighbourhoods(encoder, list(rows.values()))
    groups = space.groups(k, starts=1 + 100 // (k + 10))
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    points = np.concatenate(
        [space.most_central(each, min(_TYPICAL, 1 + len(each) // 3)) for each in members]
    )
    allowed = groups[points] == np.arange(groups.max() + 1)[:, None]
    indices = np.array(list(rows))[space.firsts[points]].tolist()
    whole = Statistics(whole.total.astype(np.float32), whole.evidence.astype(np.float32))
    chosen, divergence = typical_rows(
        encoder, [rows[at] for at in indices], len(allowed), whole, allowed
    )
    return Summary(
        {index: rows[index] for index in sorted(indices[at] for at in chosen)}, divergence
    )


def typical_rows(
    encoder: Encoder, texts: list[str], k: int, whole: Statistics | None = None, allowed: Any = None
) -> tuple[list[int], float]:
    """`sentstat.sets.summarize` for texts, at equal evidence. Returns their indices and the KL."""
    elements = encoder.statistics(texts)[None]
    whole = elements.union() if whole is None else whole
    usual = np.float32(elements.evidence.mean())

    def head(statistics: Statistics) -> Gaussian:
        return encoder.model.head(statistics.at_evidence(usual))

    chosen = sets.summarize(elements, k, head, whole=whole, allowed=allowed)[0]
    return chosen.tolist(), float(
        sets.summary_divergence(whole, elements[:, chosen].union(), head)[0]
    )
