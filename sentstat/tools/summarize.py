"""The poster's summary rule for text: the few rows whose posterior is nearest the whole file's."""

from dataclasses import dataclass

import numpy as np

from sentstat import sets
from sentstat.corpus.reader import Corpus, batches
from sentstat.corpus.sample import Sample
from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian
from sentstat.sets import Statistics
from sentstat.text.encoder import Encoder

CANDIDATES = 16_384
LONGEST_SUMMARY = 1000


@dataclass(frozen=True)
class Summary:
    """The chosen rows by index, in order, and KL(q(c|all rows) || q(c|these)) in nats."""

    rows: dict[int, str]
    divergence: float


def summarize(encoder: Encoder, corpus: Corpus, k: int = 5) -> Summary:
    """`k` rows with different words, or all there are. The corpus streams past once.

    Every row counts toward the whole. The summary is chosen from a seeded sample of `CANDIDATES`.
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
    distinct = np.unique(encoder.tokenize(rows.values()).set_keys(), return_index=True)[1]
    indices = np.array(list(rows))[np.sort(distinct)]
    elements = encoder.statistics([rows[index] for index in indices])[None]
    whole = Statistics(whole.total.astype(np.float32), whole.evidence.astype(np.float32))
    typical = np.float32(elements.evidence.mean())

    def head(statistics: Statistics) -> Gaussian:
        return encoder.model.head(statistics.at_evidence(typical))

    chosen = np.sort(sets.summarize(elements, min(k, len(indices)), head, whole=whole)[0])
    divergence = sets.summary_divergence(whole, elements[:, chosen].union(), head)
    return Summary({index: rows[index] for index in indices[chosen].tolist()}, float(divergence[0]))
