"""A corpus as bags of words, in a vocabulary that is extended by the corpus's own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sentstat.arrays import Array, Floats, Indices
from sentstat.errors import SentstatError
from sentstat.sparse import add_rows
from sentstat.storage.spool import Spool
from sentstat.strings import in_blocks
from sentstat.text.lookup import MOST_WORDS
from sentstat.text.model import SentenceModel
from sentstat.text.pieces import LONGEST
from sentstat.text.stems import stem_words

MOST_NEW_WORDS = 100_000
"""Of more unknown words than this, those that the most texts hold get rows."""
_MOST_CANDIDATES = 1_000_000


@dataclass(frozen=True, eq=False)
class Bags:
    """Some texts: text `owners[i]`, of `size`, holds the word in row `rows[i]`, `counts[i]` times."""

    size: int
    owners: Indices
    rows: Indices
    counts: Array

    @property
    def factors(self) -> Floats:
        """What each word counts for in its text."""
        return 1 + np.log(self.counts, dtype=np.float32)

    def totals(self, table: Floats) -> Floats:
        """The sum of each text's rows of the table."""
        totals = np.zeros((self.size, table.shape[1]), np.float32)
        return add_rows(totals, self.owners, table, self.rows, self.factors)


class BaggedCorpus:
    """Reads batches of texts once, into a spool. Iterating gives the `Bags` of those that have words.

    size, words: the number of those texts, and of the words in their bags. new_words: the unknown words
    that get rows, as they were first written, commonest first. vocabulary: the model's, with these after
    its own. stems: for each of its words, the number of its stem. Raises `SentstatError` if there are no
    words.
    """

    def __init__(self, model: SentenceModel, batches: Iterable[list[str]], spool: Spool) -> None:
        self._spool, known = spool, len(model.vocabulary)
        self.size = self.words = 0
        numbers: dict[int, int] = {}
        written: list[str] = []
        # The last number stands for every word that came too late to be a candidate.
        frequencies, too_late = np.zeros(_MOST_CANDIDATES + 1, np.int64), _MOST_CANDIDATES
        for texts in in_blocks(batches):
            tokens = model.vocabulary.tokenize(texts)
            unknown = np.flatnonzero(tokens.rows < 0)
            keys, firsts, inverse = np.unique(tokens.keys[unknown], True, True)
            found = np.array([numbers.get(key, too_late) for key in keys.tolist()], np.int64)
            fresh = np.flatnonzero(found == too_late)[: _MOST_CANDIDATES - len(numbers)]
            found[fresh] = len(numbers) + np.arange(len(fresh))
            numbers.update(zip(keys[fresh].tolist(), found[fresh].tolist(), strict=True))
            written += tokens.as_written(unknown[firsts[fresh]], LONGEST)
            np.add.at(frequencies, found[inverse], 1)
            rows, sizes = tokens.rows.astype(np.int32), np.diff(tokens.offsets)
            rows[unknown] = known + found[inverse]
            spool.append({"rows": rows, "counts": tokens.counts, "sizes": sizes[sizes > 0]})
            self.size += int(np.count_nonzero(sizes))
            self.words += len(rows)
        if not self.size:
            raise SentstatError("there are no words to learn from")

        usable = np.flatnonzero([word != "" for word in written])
        kept = usable[np.argsort(-frequencies[usable], kind="stable")]
        kept = kept[: min(MOST_NEW_WORDS, MOST_WORDS - known)]
        self._rows = np.append(np.arange(known), np.full(len(frequencies), -1))
        self._rows[known + kept] = known + np.arange(len(kept))
        self.new_words = [written[number] for number in kept.tolist()]
        folded = [word.lower() if word.isascii() else word for word in self.new_words]
        keys = np.fromiter(numbers, np.uint64, len(numbers))[kept]
        self.vocabulary = model.vocabulary.extended(folded, keys)
        names: dict[str, int] = {}
        spelt = stem_words([*model.words, *folded], model.language)
        self.stems = np.array([names.setdefault(name, len(names)) for name in spelt])

    def __iter__(self) -> Iterator[Bags]:
        return self.sample(self.size)

    def sample(self, most: int) -> Iterator[Bags]:
        """A seeded sample of about `most` of the texts, or all of them."""
        random = np.random.default_rng(0)
        for block in self._spool:
            sizes, rows = block["sizes"], self._rows[block["rows"]]
            drawn = random.random(len(sizes)) * self.size < most
            kept = np.repeat(drawn, sizes) & (rows >= 0)
            owners = np.repeat(drawn.cumsum() - 1, sizes)
            yield Bags(int(drawn.sum()), owners[kept], rows[kept], block["counts"][kept])
