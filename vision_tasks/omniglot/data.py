"""Omniglot, MNIST and users' own drawings, as labelled distance fields."""

import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from sentstat.errors import SentstatError
from sentstat.progress import progress_bar
from sentstat.storage.downloads import download, find
from vision_tasks.images import is_image, open_tree, read_image
from vision_tasks.mnist import load_mnist
from vision_tasks.omniglot.drawings import distance_field

_REPOSITORY = "https://raw.githubusercontent.com/brendenlake/omniglot/master/python"
_SUBFOLDERS = {"all_runs": "one-shot-classification/"}
_MD5 = {
    "images_background": "68d2efa1b9178cc56df9314c21c6e718",
    "images_evaluation": "6b91aef0f799c5bb55b94e3f2daec811",
    "all_runs": "e8996daecdf12afeeb4a53a179f06b19",
}


@dataclass(frozen=True, eq=False)
class Drawings:
    """`fields` (n, 2, 56, 56) and their `labels` (n,), which index `classes`. `names` are file names."""

    fields: Tensor
    labels: Tensor
    classes: Sequence[str]
    names: Sequence[str]

    def members(self) -> list[Tensor]:
        """The indices of each class's drawings."""
        return [(self.labels == label).nonzero()[:, 0] for label in range(len(self.classes))]

    def alphabets(self) -> Tensor:
        """The number of each class's alphabet: the folder that holds it."""
        names = [name.rpartition("/")[0] for name in self.classes]
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        return torch.tensor([numbers[name] for name in names])

    def select(self, wanted: Collection[str]) -> "Drawings":
        """Only the `wanted` classes."""
        kept = torch.tensor([name in wanted for name in self.classes])
        rows = kept[self.labels].nonzero()[:, 0]
        classes = [name for name in self.classes if name in wanted]
        labels = (kept.cumsum(0) - 1)[self.labels[rows]]
        return Drawings(self.fields[rows], labels, classes, [self.names[row] for row in rows])


def hold_out_alphabets(drawings: Drawings) -> tuple[Drawings, Drawings]:
    """Drawings to train on, and every fifth alphabet to choose settings on."""
    held = drawings.alphabets() % 5 == 2
    validation = set(compress(drawings.classes, held.tolist()))
    return drawings.select(set(drawings.classes) - validation), drawings.select(validation)


def read_drawings(source: Path) -> Drawings:
    """The images under a folder or in a zip, or one image. A drawing's class is its folder."""
    if source.is_file() and not zipfile.is_zipfile(source):
        field = distance_field(read_image(source), source)
        return Drawings(field[None], torch.zeros(1, dtype=torch.long), ["."], [source.name])
    with open_tree(source) as tree:
        images = {parts: entry for parts, entry in tree.items() if is_image(parts)}
        if not images:
            raise SentstatError(f"there are no images in {source}")
        fields = []
        with progress_bar(f"Reading {source.name}", len(images)) as advance:
            for entry in images.values():
                fields.append(distance_field(read_image(entry), entry))
                advance(1)
    classes: dict[str, int] = {}
    labels = [classes.setdefault("/".join(parts[:-1]) or ".", len(classes)) for parts in images]
    names = ["/".join(parts) for parts in images]
    return Drawings(torch.stack(fields), torch.tensor(labels), list(classes), names)


def omniglot_source(name: str, data: Path | None = None) -> Path:
    """The zip or unpacked folder `images_background`, `images_evaluation` or `all_runs`."""
    with suppress(SentstatError):
        if folder := find(f"omniglot/{name}", data):
            return folder
    relative = f"omniglot/{name}.zip"
    url = f"{_REPOSITORY}/{_SUBFOLDERS.get(name, '')}{name}.zip"
    return find(relative, data) or download(url, relative, f"md5:{_MD5[name]}")


def mnist_drawings(data: Path | None = None, validation: bool = False) -> Drawings:
    """MNIST's test set or, for `validation`, the first 3,000 training digits."""
    images, labels = load_mnist("train" if validation else "t10k", data)
    images, labels = (images[:3000], labels[:3000]) if validation else (images, labels)
    fields = torch.stack([distance_field(Image.fromarray(image)) for image in images])
    names = [str(index) for index in range(len(labels))]
    return Drawings(fields, torch.from_numpy(labels).long(), list("0123456789"), names)


def one_shot_runs(data: Path | None = None) -> list[tuple[Tensor, Tensor]]:
    """Lake's within-alphabet runs: for each, the fields of its examples and of their test twins."""
    source = omniglot_source("all_runs", data)
    drawings = read_drawings(source)
    index = {"/".join(name.split("/")[-3:]): row for row, name in enumerate(drawings.names)}
    with open_tree(source) as tree:
        keys = [
            entry.read_text() for parts, entry in tree.items() if parts[-1] == "class_labels.txt"
        ]
    if not keys or any(name not in index for key in keys for name in key.split()):
        raise SentstatError(f"{source} does not hold Omniglot's one-shot runs")
    runs = (drawings.fields[[index[name] for name in key.split()]] for key in keys)
    return [(fields[1::2], fields[0::2]) for fields in runs]
