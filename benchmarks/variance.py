"""What the posterior's variance is worth, beside simply counting words."""

from collections.abc import Sequence

import numpy as np

from sentstat import Encoder
from sentstat.arrays import Array
from sentstat.cli.shell import print_table
from sentstat.evaluation.sts import load_sts, ranks, spearman
from sentstat.evaluation.transfer import load_transfer

_ENTAILMENT = "2"


def word_counts(texts: Sequence[str]) -> Array:
    return np.array([len(text.split()) for text in texts])


def specificity(encoder: Encoder) -> None:
    """A premise says at least as much as what it entails, so its posterior should lie inside."""
    pairs = [row[:2] for row in load_transfer("SICK-E")[-1] if row[2] == _ENTAILMENT]
    premises, hypotheses = zip(*pairs, strict=True)
    margins = {
        "the smaller direction of the KL": encoder.divergence(premises, hypotheses)
        - encoder.divergence(hypotheses, premises),
        "more words": word_counts(premises) - word_counts(hypotheses),
    }
    rows = [(name, f"{50 + 50 * np.sign(margin).mean():.1f}") for name, margin in margins.items()]
    title = f"Picking the premise of SICK's {len(pairs):,} test entailments; a tie counts half"
    print_table(title, ("", "right, %"), rows)


def calibration(encoder: Encoder) -> None:
    rows = []
    for task in ("STS16", "STS-B", "SICK-R"):
        subsets = load_sts(task).values()
        first = [text for pairs in subsets for text in pairs.first]
        second = [text for pairs in subsets for text in pairs.second]
        gold = np.concatenate([pairs.gold for pairs in subsets])
        errors = np.abs(ranks(encoder.similarity_pairwise(first, second)) - ranks(gold)) / len(gold)
        variance = (encoder.posterior(first).variance + encoder.posterior(second).variance).mean(1)
        quarters = np.array_split(errors[variance.argsort()], 4)
        fewer_words = -word_counts(first) - word_counts(second)
        correlations = (f"{spearman(doubt, errors):+.2f}" for doubt in (variance, fewer_words))
        rows.append((task, *(f"{100 * part.mean():.1f}" for part in quarters), *correlations))
    header = ("", "surest", "2nd", "3rd", "least sure", "error ~ variance", "error ~ fewer words")
    print_table(
        "Mean error in percentile rank, by quarter; then Spearman correlations", header, rows
    )


if __name__ == "__main__":
    specificity(Encoder.load())
    calibration(Encoder.load())
