"""Groups of near-duplicate rows, each with the row that is kept for it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentstat.arrays import Indices
from sentstat.corpus.reader import File, as_source, open_table
from sentstat.corpus.source import Kind
from sentstat.errors import SentstatError
from sentstat.gaussian import kl
from sentstat.index.candidates import Candidates
from sentstat.progress import progress_bar
from sentstat.storage.atomic import check_output
from sentstat.text.encoder import Encoder
from sentstat.text.scanner import NUMBER_BIT
from sentstat.tools import DEDUPE_THRESHOLD
from sentstat.tools.batches import Corpus, all_texts, batches
from sentstat.tools.confirm import says_the_same

LOWEST_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Group:
    """The index of the row that is kept, those of its duplicates, and how near each of them is to it."""

    kept: int
    duplicates: list[int]
    scores: list[float]


@dataclass(frozen=True)
class Duplicates:
    """`kept` indices are into `originals`: the rows that `texts` were checked against, or `texts`."""

    groups: list[Group]
    texts: list[str]
    originals: list[str]

    def keep(self) -> list[bool]:
        """For each of `texts`, whether it is no duplicate."""
        dropped = {index for group in self.groups for index in group.duplicates}
        return [index not in dropped for index in range(len(self.texts))]


def dedupe(
    encoder: Encoder,
    corpus: Corpus,
    threshold: float = DEDUPE_THRESHOLD,
    *,
    against: Corpus | None = None,
    confirm: bool = True,
) -> Duplicates:
    """Drop each row for the nearest earlier kept row, or row of `against`, that it matches.

    Two rows match if their similarity reaches `threshold` in both directions and, with `confirm`, their
    texts say the same. A text with no words matches nothing. A few matches near the threshold are missed.
    """
    if not LOWEST_THRESHOLD <= threshold <= 1:
        raise SentstatError(f"the threshold must be from {LOWEST_THRESHOLD} to 1, not {threshold}")
    texts = all_texts(corpus)
    originals = texts if against is None else all_texts(against)
    fixed = 0 if against is None else len(originals)
    rows = texts if against is None else originals + texts
    # Each distinct text is looked at once, where it first stands.
    firsts: dict[str, int] = {}
    for index, text in enumerate(rows):
        firsts.setdefault(text, index)
    worded, salts = _survey(encoder, list(firsts))
    places = np.fromiter(firsts.values(), np.int64)[worded]
    matches = _match(encoder, rows, places, fixed, salts[worded] * confirm, threshold, confirm)
    repeatable = set((places if against is None else places[places < fixed]).tolist())

    members = defaultdict(list)
    for index in range(fixed, len(rows)):
        first = firsts[rows[index]]
        if first in matches or (first != index and first in repeatable):
            kept, score = matches.get(first, (first, 1.0))
            members[kept].append((index - fixed, score))
    groups = [Group(kept, *map(list, zip(*members[kept], strict=True))) for kept in sorted(members)]
    return Duplicates(groups, texts, originals)


def dedupe_file(
    encoder: Encoder,
    file: File,
    output: Path | str | None = None,
    threshold: float = DEDUPE_THRESHOLD,
    *,
    against: File | None = None,
    confirm: bool = True,
) -> Duplicates:
    """`dedupe` a file, and write the rows that are kept to `output` just as the file has them."""
    source, reference = as_source(file), None if against is None else as_source(against)
    if output is not None:
        check_output(Path(output), [Path(each.path) for each in (source, reference) if each])
    with open_table(source, label="Reading", copying=output is not None) as table:
        if output is not None and Kind.named_by(Path(output)) not in (table.kind, Kind.TEXT):
            raise SentstatError(f"cannot write {output}: the rows are kept as {table.kind}")
        texts, held = [], []
        for batch in table:
            texts += table.texts(batch)
            held += [batch] * (output is not None)
        found = dedupe(encoder, texts, threshold, against=reference, confirm=confirm)
        if output is not None:
            table.save(Path(output), held, found.keep())
    return found


def _survey(encoder: Encoder, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which texts have words, and a key of each one's numbers: a confirmed match has the same."""
    worded, salts = [np.empty(0, bool)], [np.empty(0, np.uint64)]
    for batch in batches(texts):
        tokens = encoder.tokenize(batch, repeats=True)
        worded.append(encoder.statistics(batch).evidence > 0)
        salts.append(tokens.set_keys(tokens.keys >> NUMBER_BIT & np.uint64(1)))
    return np.concatenate(worded), np.concatenate(salts)


def _match(
    encoder: Encoder,
    rows: list[str],
    places: Indices,
    fixed: int,
    salts: np.ndarray,
    threshold: float,
    confirm: bool,
) -> dict[int, tuple[int, float]]:
    """For the rows at `places` that are dropped, the kept row and the score. The first `fixed` stay."""
    if not len(places):
        return {}
    texts, scale = [rows[place] for place in places.tolist()], encoder.model.typical_kl
    candidates = Candidates(map(encoder.posterior, batches(texts)), salts, (1 - threshold) * scale)
    at = int(np.searchsorted(places, fixed))
    if fixed:
        candidates.kept[at:] = False
    matches = {}
    with progress_bar("Comparing", len(texts) - at) as advance:
        while (found := candidates.next(at))[0] < len(texts):
            advance(found[0] + 1 - at)
            row, others = found
            q = encoder.posterior([texts[index] for index in (row, *others.tolist())])
            scores = 1 - np.maximum(kl(q[:1], q[1:]), kl(q[1:], q[:1])) / scale
            for best in np.argsort(-scores, kind="stable").tolist():
                if scores[best] < np.float64(threshold):
                    break
                if not confirm or says_the_same(encoder, texts[others[best]], texts[row]):
                    matches[int(places[row])] = int(places[others[best]]), float(scores[best])
                    candidates.kept[row] = False
                    break
            at = row + 1
    return matches
