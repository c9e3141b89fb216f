"""Training batches: sets of distorted drawings of one character. A turned character is another class."""

import torch
from torch import Generator, Tensor
from torch.nn.utils.rnn import pad_sequence

from sentstat.core import Ragged
from sentstat.core.loading import Batches
from sentstat.errors import SentstatError
from vision_tasks.experiment import Preset, Settings
from vision_tasks.omniglot.data import Drawings
from vision_tasks.omniglot.drawings import (
    SYMMETRIES,
    render_distorted,
    rotations,
    spliced,
    thinned_from_thick,
)

_GROUP = 12  # So many sets in a row come from one alphabet, which makes them hard negatives.
_UPRIGHT_SHARE, _ROTATED_SHARE, _SPLICED_SHARE, _THICK_SHARE = 0.35, 0.5, 0.3, 0.12
_COPIED_SHARE, _MILD = 0.6, 0.5


def plain_batches(drawings: Drawings, settings: Settings, decoding: bool) -> Batches:
    """Random characters, drawn with a thin pen. For `decoding` they are not distorted."""
    members, distortion = _members(drawings, settings.set_size), 0.0 if decoding else 1.0

    def batch(step: int, generator: Generator) -> Ragged:
        classes = torch.randperm(len(members) * len(SYMMETRIES), generator=generator)
        classes = classes[: settings.sets]
        rows = _choose(members[classes // len(SYMMETRIES)], settings.set_size, generator)
        symmetries = SYMMETRIES[classes % len(SYMMETRIES)]
        images = render_distorted(drawings.fields[rows, 0], symmetries, generator, distortion)
        if settings.architecture == Preset.PAPER:
            images = torch.bernoulli(images, generator=generator)
        return Ragged.of(images)

    return batch


def varied_batches(drawings: Drawings, settings: Settings, decoding: bool) -> Batches:
    """Groups of characters from one alphabet, some of them rotated and spliced into new ones.

    For matching, some groups are upright, and some drawings are thick or thinned from thick. For
    `decoding`, the distortions are milder, and some sets are copies of one drawing.
    """
    members, alphabets = _members(drawings, settings.set_size), drawings.alphabets()
    paths = drawings.fields[:, 0]
    thinned = paths if decoding else thinned_from_thick(drawings.fields)
    # A script is an alphabet in one symmetry.
    sizes = alphabets.bincount().repeat_interleave(len(SYMMETRIES)).float()
    groups, group = min(len(sizes), -(-settings.sets // _GROUP)), min(_GROUP, int(sizes.min()))

    def batch(step: int, generator: Generator) -> Ragged:
        scripts = torch.multinomial(sizes, groups, generator=generator)
        belongs = alphabets == (scripts // len(SYMMETRIES))[:, None]
        characters = torch.multinomial(belongs.float(), group, generator=generator).flatten()
        rows = _choose(members[characters], settings.set_size, generator)
        upright, rotated, turns = torch.rand(3, groups, generator=generator)
        maps = rotations(turns * (rotated < _ROTATED_SHARE)) @ SYMMETRIES[scripts % len(SYMMETRIES)]
        # A pen under 1 is thick, and one from 1 to 2 is thinned from thick.
        pens = torch.rand(rows.shape, generator=generator) / _THICK_SHARE
        if decoding:
            copied = torch.rand(len(rows), 1, generator=generator) < _COPIED_SHARE
            rows = torch.where(copied, rows[:, :1], rows)
        images = render_distorted(
            torch.where((pens.floor() == 1)[..., None, None], thinned[rows], paths[rows]),
            maps.repeat_interleave(group, 0),
            generator,
            _MILD if decoding else 1.0,
            group=group,
            upright=None if decoding else (upright < _UPRIGHT_SHARE).repeat_interleave(group),
            extra_widths=0.0 if decoding else torch.where(pens < 1, 0.5 + 2 * pens, 0),
        )
        return Ragged.of(spliced(images, _SPLICED_SHARE, generator))

    return batch


def _members(drawings: Drawings, set_size: int) -> Tensor:
    """Each character's drawings, padded with -1."""
    members = pad_sequence(drawings.members(), batch_first=True, padding_value=-1)
    if (fewest := int((members >= 0).sum(1).min())) < set_size:
        raise SentstatError(
            f"training needs {set_size} drawings of each character, and one has {fewest}"
        )
    return members


def _choose(members: Tensor, count: int, generator: Generator) -> Tensor:
    return members.gather(1, torch.multinomial((members >= 0).float(), count, generator=generator))
