"""The bound and the samples on videos of people that training never saw."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Generator, Tensor

from sentstat.core import Ragged
from sentstat.core.objective import Model
from vision_tasks.experiment import WEIGHTS_NAME
from vision_tasks.faces.model import FACES, FACES_VAE
from vision_tasks.faces.training import VAE_FOLDER, evolution, fixed_sets
from vision_tasks.figures import save_grid

_CANDIDATES, _LINEUPS = 20, 100


@torch.no_grad()
def evaluate(run: Path, videos: Sequence[Tensor], figures: Path, seed: int = 0) -> dict[str, float]:
    """Score the run in folder `run`, beside its VAE if it has one, and save the poster's figures."""
    model, generator = FACES.load(run), Generator().manual_seed(seed)
    sets = fixed_sets(videos)
    samples = torch.cat(
        [model.sample_conditioned(Ragged.of(part), 5, generator) for part in sets.split(16)]
    )
    scores = {"bound per image, nats": _bound_per_image(model, sets, seed)}
    if (run / VAE_FOLDER / WEIGHTS_NAME).exists():
        vae = FACES_VAE.load(run / VAE_FOLDER)
        scores["the same for the vanilla VAE"] = _bound_per_image(vae, sets, seed)
    candidates = min(_CANDIDATES, len(sets))
    scores[f"sample nearest its own clip of {candidates}"] = own_clip_rate(
        samples[:, 0], sets, candidates, generator
    )

    shown = torch.randperm(len(sets), generator=generator)[:8]
    save_grid(figures / "faces_conditioned.png", [sets[shown] + 0.5, samples[shown] + 0.5])
    save_grid(figures / "faces_prior.png", [model.sample_prior(8, 8, generator) + 0.5])
    if strip := evolution(run):
        save_grid(figures / "faces_epochs.png", [images + 0.5 for images in strip])
    return scores


def own_clip_rate(samples: Tensor, sets: Tensor, candidates: int, generator: Generator) -> float:
    """How often, among random clips, the frame nearest to a clip's sample is one of its own."""
    frames = sets.flatten(0, 1).flatten(1)
    distances = torch.cdist(samples.flatten(1), frames).unflatten(1, sets.shape[:2]).amin(2)
    hits = []
    for _ in range(_LINEUPS):
        lineup = torch.randperm(len(sets), generator=generator)[:candidates]
        hits.append(distances[lineup][:, lineup].argmin(1) == torch.arange(candidates))
    return float(torch.cat(hits).float().mean())


def _bound_per_image(model: Model, sets: Tensor, seed: int) -> float:
    generator = Generator().manual_seed(seed)
    total = sum(model.bound(Ragged.of(part), generator).value.sum() for part in sets.split(16))
    return float(total) / sets.shape[:2].numel()
