"""The words and phrases that set some texts apart from the rest."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise

from sentstat.text.encoder import Encoder
from sentstat.text.stems import stem_words

_CHARACTERS = 1000  # Only the start of each text is read.
_LEAST_WEIGHT = 0.5  # Words of less weight, such as `the`, are never keywords.
_IN_PHRASE = 0.5  # A phrase replaces its word if it is this share of the word's occurrences.


class Keywords:
    """Counts the texts that hold each word, and each pair of adjacent ones."""

    def __init__(self, encoder: Encoder, texts: list[str]) -> None:
        model = encoder.model
        tokens = encoder.tokenize([text[:_CHARACTERS] for text in texts], repeats=True)
        split = tokens.words()
        weights = dict(
            zip(chain.from_iterable(split), model.row_weights[tokens.rows].tolist(), strict=True)
        )
        self._weights = {
            word: weight for word, weight in weights.items() if weight >= _LEAST_WEIGHT
        }
        self._stems = dict(
            zip(self._weights, stem_words(list(self._weights), model.language), strict=True)
        )
        self._held = []
        for words in split:
            kept = [word if word in self._weights else "" for word in words]
            self._held.append(
                {
                    *filter(None, kept),
                    *(f"{a} {b}" for a, b in pairwise(kept) if a and b and a != b),
                }
            )
        self._counts = Counter(chain.from_iterable(self._held))

    def of(self, texts: Iterable[int], count: int = 5) -> list[str]:
        """The best for the texts with these indices: common among them, and rare elsewhere."""
        held = [self._held[at] for at in texts]
        inside, others = Counter(chain.from_iterable(held)), len(self._held) - len(held)

        def rank(name: str) -> tuple[float, str]:
            share = inside[name] / len(held)
            elsewhere = (self._counts[name] - inside[name] + 1) / (others + 2)
            lift = math.log(1 + share / elsewhere) if share > elsewhere or not others else 0.01
            return -share * lift * min(1, self._weights[name]), name

        phrases = sorted(
            (name for name in inside if " " in name and inside[name] > 1),
            key=lambda name: (-inside[name], name),
        )
        chosen, used = [], set[str]()
        for word in sorted((name for name in inside if " " not in name), key=rank)[: 10 * count]:
            common = (each for each in phrases[:50] if inside[each] >= _IN_PHRASE * inside[word])
            for name in [*(each for each in common if word in each.split()), word]:
                if used.isdisjoint(stems := {self._stems[part] for part in name.split()}):
                    chosen.append(name)
                    used |= stems
        return chosen[:count]
