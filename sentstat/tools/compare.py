"""What has changed between two corpora."""

from dataclasses import dataclass, field

import numpy as np

from sentstat.corpus.reader import Corpus, all_texts
from sentstat.gaussian import kl
from sentstat.sets import Statistics
from sentstat.text.encoder import Encoder
from sentstat.tools.clusters import SAMPLE, Neighbourhoods, sample_with_words
from sentstat.tools.scan import changed_regions
from sentstat.tools.topics import described

_CELLS = 300  # Rows outside the sample are counted by the nearest of about so many cells.
_SPLITS = 20


@dataclass(frozen=True)
class Change:
    """A topic whose share has changed, and the `words` that set it apart.

    `change` is `new`, `more`, `less` or `gone`. `old_rows` and `rows` are its indices in the old corpus
    and the new, and `old` and `new` count them. `examples` are typical of the corpus that has more of it.
    """

    change: str
    words: list[str]
    examples: list[str]
    old_rows: list[int] = field(repr=False)
    rows: list[int] = field(repr=False)

    @property
    def old(self) -> int:
        return len(self.old_rows)

    @property
    def new(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Comparison:
    """`changes`, largest first, among `old` and `new` rows.

    `divergence` is KL(q(c|new) || q(c|old)) in nats, and `chance` its mean when the rows are shuffled.
    """

    changes: list[Change]
    divergence: float
    chance: float
    old: int
    new: int


def compare(encoder: Encoder, old: Corpus, new: Corpus, *, seed: int = 0) -> Comparison:
    """Returns the topics whose share has changed between an `old` corpus and a `new` one.

    The `encoder` is adapted to a sample of both, which `seed` draws. They are held in memory, and may
    differ in size. Raises `SentstatError` if one cannot be read or has no words.
    """
    sides, random = [all_texts(old), all_texts(new)], np.random.default_rng(seed)
    texts, first_new = sides[0] + sides[1], len(sides[0])
    earlier, later = (sample_with_words(encoder, side, SAMPLE // 2, seed) for side in sides)
    drawn = np.append(earlier, first_new + later)
    sample = [texts[at] for at in drawn.tolist()]
    space = Neighbourhoods(encoder, sample)
    halves = np.split(space.points, [len(earlier)])
    counts = np.stack([np.bincount(half, minlength=len(space.firsts)) for half in halves])
    regions = changed_regions(space.smoothed, counts, random)

    changes = []
    if count := regions.max() + 1:
        cells = space.groups(_CELLS, seed, starts=1) if len(drawn) < len(texts) else 0
        kinds, cells = np.unique(cells * (count + 1) + regions + 1, return_inverse=True)
        every = np.append(kinds % (count + 1) - 1, -1)[space.all_groups(cells, texts, drawn)]
        shares = [counts[:, regions == at].sum(1) / counts.sum(1) for at in range(count)]
        parts = [(regions == at) & (counts[share.argmax()] > 0) for at, share in enumerate(shares)]
        for at, about in enumerate(described(encoder, space, sample, parts)):
            names = ("more", "new") if shares[at].argmax() else ("less", "gone")
            rows = (np.flatnonzero(side).tolist() for side in np.split(every == at, [first_new]))
            changes.append(Change(names[_is_absent(*sorted(shares[at]))], *about, *rows))
    changes.sort(key=lambda each: -abs(each.new / len(sides[1]) - each.old / first_new))
    return Comparison(changes, *_divergences(encoder, texts, first_new, random), *map(len, sides))


def _is_absent(lesser: float, greater: float) -> bool:
    """Whether the lesser share of a topic is no more than the stray rows that any region holds."""
    return bool(lesser < min(greater / 4, 0.005 + greater / 20))


def _divergences(
    encoder: Encoder, texts: list[str], first_new: int, random: np.random.Generator
) -> tuple[float, float]:
    """The KL between the two sides, and its mean over random splits of the same sizes."""
    is_new = np.arange(len(texts)) >= first_new
    splits = np.stack([is_new, *(random.permutation(is_new) for _ in range(_SPLITS))])
    sums = np.zeros((2, len(splits), encoder.model.size + 1))
    for start in range(0, len(texts), 8192):
        each = encoder.statistics(texts[start : start + 8192])
        masks = splits[:, start : start + 8192]
        sums += np.array([~masks, masks], np.float32) @ np.column_stack([each.total, each.evidence])
    # As in a summary, posteriors are compared at the evidence of one row.
    sides = Statistics(sums[..., :-1], sums[..., -1]).at_evidence(sums[:, 0, -1].sum() / len(texts))
    real, *chance = kl(encoder.model.head(sides[1]), encoder.model.head(sides[0])).tolist()
    return real, float(np.mean(chance))
