"""Saved posteriors: each text's pooled statistic in float16, with the head that reads it.

That takes a quarter of the space of means and variances, and opens without the model.
"""

import os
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
) -> Iterator[Callable[[Statistics], None]]:
    """Yield a function that appends texts' results from `encoder.statistics`."""
    head, record = encoder.model.head, _record(encoder.model.size)
    description = {"fingerprint": encoder.fingerprint, "head": head.name}
    with POSTERIORS.appending(path, head.arrays(), description, record.itemsize, inputs) as write:

        def append(statistics: Statistics) -> None:
            records = np.empty(len(statistics), record)

            def pack(block: slice) -> None:
                total = statistics.total[block]
                records["scale"][block] = scale = np.abs(total).max(1).clip(min=1e-20)
                records["total"][block] = total / scale[:, None]

            records["evidence"] = statistics.evidence
            map_blocks(pack, len(records), 512, encoder.threads)
            write(records.view(np.uint8).data)

        yield append


def load_posteriors(path: str | os.PathLike[str], encoder: "Encoder | None" = None) -> Gaussian:
    """Returns the posteriors that `sentstat embed --posteriors` saved at `path`, one for each row.

    Raises `SentstatError` if the file is damaged or, given an `encoder`, was made by another model.
    """
    arrays, description = POSTERIORS.load(Path(path))
    if encoder is not None and description["fingerprint"] != encoder.fingerprint:
        raise SentstatError(
            f"{path} was made by model {description['fingerprint']}, not {encoder.fingerprint}"
        )
    records = arrays["records"].view(_record((arrays["records"].shape[1] - 8) // 2))[:, 0]
    statistics = Statistics(
        records["total"] * records["scale"][:, None], records["evidence"].copy()
    )
    return StoredHead.from_arrays(description["head"], arrays)(statistics)


def _record(size: int) -> np.dtype[np.void]:
    return np.dtype([("evidence", "<f4"), ("scale", "<f4"), ("total", "<f2", size)])
