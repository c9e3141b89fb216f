"""Sets of face images, from folders or zips laid out as PERSON/VIDEO/FRAME.jpg."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from sentstat.errors import SentstatError
from sentstat.progress import progress_bar
from sentstat.storage.downloads import find
from vision_tasks.images import Entry, is_image, open_tree, read_image

SIDE, FRAMES = 64, 5
_MOST_FRAMES = 24  # Of a video. The whole database then takes about 1 GB.
_DATABASE = "aligned_images_DB"
_SPLITS = ("train", "val", "test")

NEEDED = (
    "this experiment needs face images, which are not ours to hand out: register for the YouTube "
    f"Faces Database at www.cs.tau.ac.il/~wolf/ytfaces and pass its {_DATABASE} folder as --data, "
    f"or any folder or zip of PERSON/VIDEO/FRAME.jpg with {FRAMES} or more frames a video"
)


@dataclass(frozen=True, eq=False)
class Faces:
    """Each video as uint8 (frames, 3, 64, 64), in the splits of the people in them."""

    train: list[Tensor]
    val: list[Tensor]
    test: list[Tensor]


def find_sources(data: Path | None = None) -> list[Path]:
    """The full database if it is there; else the zips in the folder; else the folder or zip itself."""
    folder = (
        find("faces") if data is None else data / "faces" if (data / "faces").is_dir() else data
    )
    if folder is None:
        raise SentstatError(NEEDED)
    # The download holds the same videos again in frame_images_DB.
    if found := sorted(chain(folder.glob(_DATABASE), folder.glob(f"*/{_DATABASE}"))):
        return found[:1]
    return sorted(folder.glob("*.zip")) or [folder]


def load_faces(sources: Sequence[Path]) -> Faces:
    """Split by person: by a `train_`, `val_` or `test_` before the name if any name has one, and
    otherwise by a hash of the name, with 1 in 16 people each for validation and test."""
    videos = [video for source in sources for video in _read_videos(source)]
    people = {person for person, _ in videos}
    named = {person: person.partition("_")[0] for person in people}
    if any(prefix in _SPLITS for prefix in named.values()):
        split = {
            person: prefix if prefix in _SPLITS else "train" for person, prefix in named.items()
        }
    else:
        order = sorted(people, key=lambda person: (zlib.crc32(person.encode()), person))
        held = max(1, len(order) // 16)
        split = dict.fromkeys(order, "train") | dict.fromkeys(order[:held], "test")
        split |= dict.fromkeys(order[held : 2 * held], "val")
    faces = Faces(*([frames for who, frames in videos if split[who] == name] for name in _SPLITS))
    if not (faces.train and faces.test):
        raise SentstatError(
            f"found {len(people)} people, too few to train on and to test; {NEEDED}"
        )
    return faces


def _read_videos(source: Path) -> list[tuple[str, Tensor]]:
    with open_tree(source) as tree:
        folders: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for parts in tree:
            if is_image(parts) and len(parts) > 1:
                folders[parts[:-1]].append(tree[parts])
        videos = []
        with progress_bar(f"Reading {source.name}", len(folders)) as advance:
            for folder, entries in folders.items():
                if len(entries) >= FRAMES:
                    spread = np.linspace(0, len(entries) - 1, min(len(entries), _MOST_FRAMES))
                    frames = np.stack([_frame(entries[round(place)]) for place in spread])
                    videos.append((folder[-2:][0], torch.from_numpy(frames).permute(0, 3, 1, 2)))
                advance(1)
    return videos


def _frame(entry: Entry) -> np.ndarray:
    """The central square. The database's aligned frames span 2.2 times the face."""
    image = read_image(entry).convert("RGB")
    half = min(image.size) / 2 / (2.2 if entry.name.startswith("aligned_detect_") else 1)
    x, y = image.width / 2, image.height / 2
    box = (x - half, y - half, x + half, y + half)
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.LANCZOS, box))
