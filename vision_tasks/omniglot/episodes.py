"""Few-shot accuracy by the poster's rule, argmin KL(q(c|D_i) || q(c|x)), with no fine-tuning."""

from dataclasses import dataclass
from itertools import compress

import torch
from torch import Generator, Tensor

from sentstat.core import NeuralStatistician, Ragged
from sentstat.errors import SentstatError
from sentstat.sets import Statistics, few_shot_divergence
from vision_tasks.omniglot.drawings import render
from vision_tasks.omniglot.networks import matching_size, views

TURNS = 4
_QUERIES = 15


@dataclass(frozen=True)
class Accuracy:
    """The mean over episodes, and half the width of its 95% interval."""

    mean: float
    margin: float

    @classmethod
    def over(cls, episodes: Tensor) -> "Accuracy":
        return cls(float(episodes.mean()), float(1.96 * episodes.std() / len(episodes) ** 0.5))


@torch.no_grad()
def drawing_statistics(model: NeuralStatistician, fields: Tensor, turns: int = TURNS) -> Statistics:
    """The statistic of each drawing alone, in each view and quarter turn: (views x turns, drawings)."""
    device, parts = next(model.parameters()).device, []
    for chunk in fields.split(32):
        seen = [render(chunk[:, None], view).to(device) for view in views(model)]
        images = torch.cat([each.rot90(turn, (-2, -1)) for each in seen for turn in range(turns)])
        parts.append(model.statistics(Ragged.of(images)).reshape(len(seen) * turns, len(chunk)))
    total = torch.cat([part.total for part in parts], 1)
    total[..., matching_size(model) :] = 0  # Equal means add the same KL to every class.
    return Statistics(total, torch.cat([part.evidence for part in parts], 1))


def predict(model: NeuralStatistician, classes: Statistics, queries: Statistics) -> Tensor:
    """Each query's class. The views' contexts count as one long context, so their KLs add up."""
    return few_shot_divergence(classes, queries, model.head).sum(0).argmin(-1).cpu()


@torch.no_grad()
def few_shot_accuracy(
    model: NeuralStatistician,
    drawings: Statistics,
    labels: Tensor,
    *,
    ways: int,
    shots: int,
    episodes: int = 1000,
    seed: int = 0,
    alphabets: Tensor | None = None,
) -> Accuracy:
    """Each episode draws `ways` distinct classes, `shots` examples of each and up to 15 queries.

    Given each class's number in `alphabets`, an episode's classes are of one alphabet.
    """
    members = [(labels == label).nonzero()[:, 0] for label in labels.unique()]
    fewest = min(map(len, members), default=0)
    pools = [members]
    if alphabets is not None:
        pools = [
            list(compress(members, (alphabets == each).tolist())) for each in alphabets.unique()
        ]
    pools = [pool for pool in pools if len(pool) >= ways]
    if not pools or fewest <= shots:
        raise SentstatError(
            f"a {ways}-way {shots}-shot episode needs {ways} classes of {shots + 1} drawings or "
            f"more; there are {len(members)} classes, the smallest of {fewest}"
        )
    generator = Generator().manual_seed(seed)

    def pick(options: int, count: int) -> Tensor:
        return torch.randperm(options, generator=generator)[:count]

    size = min(fewest, shots + _QUERIES)
    truth = torch.arange(ways).repeat_interleave(size - shots)
    scores = torch.empty(episodes)
    for episode in range(episodes):
        pool = pools[episode % len(pools)]
        classes = [pool[index] for index in pick(len(pool), ways).tolist()]
        drawn = torch.stack([rows[pick(len(rows), size)] for rows in classes])
        support = drawings[:, drawn[:, :shots]].union()
        queries = drawings[:, drawn[:, shots:].flatten()]
        scores[episode] = (predict(model, support, queries) == truth).float().mean()
    return Accuracy.over(scores)
