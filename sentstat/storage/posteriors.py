"""Saved posteriors: each text's pooled statistic in float16, with the head that reads it.

That takes a quarter of the space of means and variances, and opens without the model.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sentstat.errors import SentstatError
from sentstat.gaussian import Gaussian
from sentstat.heads import StoredHead
from sentstat.parallel import map_blocks
from sentstat.sets import Statistics
from sentstat.storage.tensors import Format

if TYPE_CHECKING:
    from sentstat.text.encoder import Encoder

POSTERIORS = Format("posteriors", version=1)


@contextmanager
def appending_posteriors(
    path: Path, encoder: "Encoder", inputs: Iterable[Path]
) -> Iterator[Callable[[list[str], Statistics], None]]:
    """Yield a function that appends texts' results from `encoder.statistics`."""
    head, record = encoder.model.head, _record(encoder.model.size)
    description, notes = {"fingerprint": encoder.fingerprint, "head": head.name}, {"texts": 0}
    with POSTERIORS.appending(
        path, head.arrays(), description, record.itemsize, notes, inputs
    ) as write:

        def append(texts: list[str], statistics: Statistics) -> None:
            records = np.empty(len(statistics), record)

            def pack(block: slice) -> None:
                total = statistics.total[block]
                records["scale"][block] = scale = np.abs(total).max(1).clip(min=1e-20)
                records["total"][block] = total / scale[:, None]

            records["evidence"] = statistics.evidence
            map_blocks(pack, len(records), 512, encoder.threads)
            write(records.view(np.uint8).data)
            notes["texts"] = _checksum(texts, notes["texts"])

        yield append


class SavedPosteriors:
    """A file of posteriors, which stay in their compact form until rows are asked for."""

    def __init__(self, path: str | os.PathLike[str], encoder: "Encoder | None" = None) -> None:
        arrays, description = POSTERIORS.load(Path(path))
        if encoder is not None and description["fingerprint"] != encoder.fingerprint:
            raise SentstatError(
                f"{path} was made by model {description['fingerprint']}, not {encoder.fingerprint}"
            )
        records = arrays["records"]
        self._records = records.view(_record((records.shape[1] - 8) // 2))[:, 0]
        self._head = StoredHead.from_arrays(description["head"], arrays)
        self._path, self._texts = path, description.get("texts")

    def __getitem__(self, rows: slice) -> Gaussian:
        records = self._records[rows]
        total = records["total"] * records["scale"][:, None]
        return self._head(Statistics(total, records["evidence"].copy()))

    def beside(self, batches: Iterable[list[str]]) -> Iterator[tuple[list[str], Gaussian]]:
        """Each batch of texts with its posteriors. Ends in an error if they were made from others."""
        count = checksum = 0
        for texts in batches:
            count, checksum = count + len(texts), _checksum(texts, checksum)
            if count > len(self._records):
                break
            yield texts, self[count - len(texts) : count]
        if count != len(self._records) or self._texts not in (None, checksum):
            raise SentstatError(f"{self._path} was made from other texts; embed these again")


def load_posteriors(path: str | os.PathLike[str], encoder: "Encoder | None" = None) -> Gaussian:
    """What `sentstat embed --posteriors` saved. Given an encoder, another model's are refused."""
    return SavedPosteriors(path, encoder)[:]


def _checksum(texts: list[str], so_far: int) -> int:
    return zlib.crc32("\0".join([*texts, ""]).encode(errors="replace"), so_far)


def _record(size: int) -> np.dtype[np.void]:
    return np.dtype([("evidence", "<f4"), ("scale", "<f4"), ("total", "<f2", size)])
