"""`sentstat train --from`: adapt a model to a corpus, then train its words to tell the texts apart.

The constants were chosen with `python -m benchmarks.adapting --development`.
"""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from sentstat.adapt.bags import BaggedCorpus
from sentstat.adapt.learning import Adapted, adapt_to_bags
from sentstat.arrays import Floats, Indices
from sentstat.core import Ragged, Schedule, distributed, train
from sentstat.core.devices import choose_device
from sentstat.corpus.passages import Documents, text_batches
from sentstat.corpus.reader import Corpus
from sentstat.storage.spool import spooling
from sentstat.text.encoder import Encoder
from sentstat.text.model import SentenceModel
from sentstat.text.table import dequantize, quantize

STEPS = 300
_BATCH, _RATE = 384, 0.001
_MOST_TEXTS, _MOST_WORDS, _MOST_STEMS = 120_000, 10_000_000, 50_000
_HELD_SHARE, _FEWEST_HELD, _MOST_HELD = 0.05, 10, 500
_SHARES = (0.15, 0.3, 0.6, 1.0)  # The shares of the trained change that validation tries.
_NEGATIVES, _TRIALS = 5000, 10


@dataclass(frozen=True, eq=False)
class Tuned(Adapted):
    """`share` is how much of the training was kept: with 0, the model is the adapted one."""

    share: float


@dataclass(frozen=True)
class Matching:
    """The cross-entropy of the few-shot rule at finding each text in the batch by a few of its words.

    For means on a sphere at equal evidence, the KL is a multiple of one minus their cosine.
    """

    words: int = 4
    sharpness: float = 20.0

    def __call__(self, model: "WordTable", sets: Ragged, generator: Generator) -> dict[str, Tensor]:
        logits = (
            self.sharpness * model(sets, sets.random_few(self.words, generator)) @ model(sets).T
        )
        own = torch.arange(len(sets), device=logits.device)
        return {"loss": functional.cross_entropy(logits, own)}


class WordTable(nn.Module):
    """The statistic network: a word's row plus a learned shift, which the words of one stem share.

    `stems` gives each word's row of `shifts`, or 0 for a word that stays as it is.
    """

    rows: Tensor
    lengths: Tensor
    stems: Tensor

    def __init__(self, rows: Floats, stems: Indices) -> None:
        super().__init__()
        lengths = np.linalg.norm(rows, axis=1) * (stems > 0)
        for name, array in {"rows": rows, "lengths": lengths, "stems": stems}.items():
            self.register_buffer(name, torch.from_numpy(array), persistent=False)
        self.shifts = nn.Parameter(torch.zeros(stems.max() + 1, rows.shape[1]))

    def forward(self, sets: Ragged, mask: Tensor | None = None, share: float = 1.0) -> Tensor:
        """The direction of each set of words, or of those where `mask` is true."""
        words, starts = sets.values, sets.sizes.cumsum(0) - sets.sizes
        weights = sets.weights if mask is None else sets.weights * mask
        fixed, shifted = (
            functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=factors)
            for rows, table, factors in (
                (words, self.rows, weights),
                (self.stems[words], self.shifts, weights * self.lengths[words]),
            )
        )
        return functional.normalize(fixed + share * shifted)


def train_from_model(
    encoder: Encoder,
    corpus: Corpus | Documents,
    *,
    steps: int | None = None,
    seed: int = 0,
    folder: Path | None = None,
    device: str | None = None,
) -> Tuned:
    """Adapt an `encoder` to a `corpus` and train it there, keeping as much as helps on held-out texts.

    Returns the new `encoder`, and the `share` of the training's change that was kept. It trains for
    `steps`, by default 300, from a `seed` on a `device`, and resumes from `folder` if one is given.
    Raises what `Encoder.adapt` and `sentstat.core.train` do.
    """
    distributed.join(choose_device(device))
    adapted, stems, texts = distributed.from_leader(lambda: _prepare(encoder, corpus))
    untrained = Tuned(adapted.encoder, adapted.texts, adapted.new_words, 0.0)
    model, steps = adapted.encoder.model, STEPS if steps is None else steps
    order = torch.randperm(len(texts), generator=Generator().manual_seed(seed))
    held, rest = order.tensor_split([min(_MOST_HELD, int(_HELD_SHARE * len(texts)))])
    if len(held) < _FEWEST_HELD or not steps:
        return untrained

    def batch(number: int, generator: Generator) -> Ragged:
        return texts.take(rest[torch.randperm(len(rest), generator=generator)[:_BATCH]])

    network = WordTable(dequantize(model.table[: len(stems)], model.scales[: len(stems)]), stems)
    with ExitStack() as stack:
        folder = folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="sentstat-"))
        )
        schedule, identity = Schedule(steps, _RATE, seed=seed), {"adapted": model.fingerprint}
        train(
            network,
            batch,
            Matching(),
            schedule,
            folder,
            device=device,
            identity=identity,
            bfloat16=False,
        )
    share = _best_share(network, texts.take(held), texts.take(rest[:_NEGATIVES]))
    if not share:
        return untrained
    tuned = Encoder(_export(model, network, share), threads=encoder.threads)
    return replace(untrained, encoder=tuned, share=share)


def _prepare(encoder: Encoder, corpus: Corpus | Documents) -> tuple[Adapted, Indices, Ragged]:
    """The adapted model, each word's row of shifts, and a sample of the texts that have several words."""
    with spooling() as spool:
        bagged = BaggedCorpus(encoder.model, text_batches(corpus, "Reading"), spool)
        adapted = adapt_to_bags(encoder, bagged)
        blocks = list(bagged.sample(min(_MOST_TEXTS, _MOST_WORDS * bagged.size // bagged.words)))
    parts = [(b.rows, np.bincount(b.owners, minlength=b.size), b.factors) for b in blocks]
    texts = Ragged(*(torch.from_numpy(np.concatenate(each)) for each in zip(*parts, strict=True)))
    counts = np.bincount(bagged.stems[texts.values.numpy()], minlength=bagged.stems.max() + 1)
    trained = np.argsort(-counts, kind="stable")[: min(_MOST_STEMS, np.count_nonzero(counts))]
    shifts = np.zeros(len(counts), np.int64)
    shifts[trained] = 1 + np.arange(len(trained))
    return adapted, shifts[bagged.stems], texts.take((texts.sizes > 1).nonzero()[:, 0])


@torch.no_grad()
def _best_share(network: WordTable, held: Ragged, negatives: Ragged) -> float:
    """The share at which a few words of a held-out text best find its other words, among the negatives.

    A gain counts only by as much as it exceeds its standard error.
    """

    def scores(share: float) -> Tensor:
        generator, others, trials = Generator().manual_seed(0), network(negatives, None, share), []
        for _ in range(_TRIALS):
            few = held.random_few(Matching.words, generator)
            queries = network(held, few, share)
            own = (queries * network(held, ~few, share)).sum(1, keepdim=True)
            trials.append(1 / torch.log2(2 + (queries @ others.T > own).sum(1)))
        return torch.stack(trials).mean(0)

    before, margins = scores(0.0), {0.0: 0.0}
    for share in _SHARES:
        gains = scores(share) - before
        margins[share] = float(gains.mean() - gains.std() / len(gains) ** 0.5)
    return max(margins, key=margins.__getitem__)


@torch.no_grad()
def _export(model: SentenceModel, network: WordTable, share: float) -> SentenceModel:
    moved = network.stems.nonzero()[:, 0]
    shifts = share * network.lengths[moved, None] * network.shifts[network.stems[moved]]
    table, scales = model.table.copy(), model.scales.copy()
    table[moved.numpy()], scales[moved.numpy()] = quantize((network.rows[moved] + shifts).numpy())
    return replace(
        model, table=table, scales=scales, provenance={**model.provenance, "tuned": share}
    )
