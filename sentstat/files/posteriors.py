"""Saved posteriors: each text's pooled statistic in float16, with the head that reads it.

That takes a quarter of the space of means and variances, and opens without the model.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sentstat.errors import SentstatError
from sentstat.files.tensors import Format
from sentstat.gaussian import Gaussian
from sentstat.heads import StoredHead
from sentstat.sets import Statistics

if TYPE_CHECKING:
    from sentstat.text.encoder import Encoder

POSTERIORS = Format("posteriors", version=1)


@contextmanager
def appending_posteriors(path: Path, encoder: "Encoder") -> Iterator[Callable[[Statistics], None]]:
    """Yield a function that appends the results of `encoder.statistics`."""
    head, record = encoder.model.head, _record(encoder.model.size)
    description = {"fingerprint": encoder.fingerprint, "head": head.name}
    with POSTERIORS.appending(path, head.arrays(), description, record.itemsize) as write:

        def append(statistics: Statistics) -> None:
            records = np.empty(len(statistics), record)
            records["evidence"] = statistics.evidence
            records["scale"] = np.abs(statistics.total).max(1).clip(min=1e-20)
            records["total"] = statistics.total / records["scale"][:, None]
            write(records.tobytes())

        yield append


def load_posteriors(path: str | os.PathLike[str], encoder: "Encoder | None" = None) -> Gaussian:
    """What `sentstat embed --posteriors` saved. Given an encoder, another model's are refused."""
    arrays, description = POSTERIORS.load(Path(path))
    if encoder is not None and description["fingerprint"] != encoder.fingerprint:
        raise SentstatError(
            f"{path} was made by model {description['fingerprint']}, not {encoder.fingerprint}"
        )
    records = arrays["records"].view(_record((arrays["records"].shape[1] - 8) // 2))[:, 0]
    total = records["total"] * records["scale"][:, None]
    head = StoredHead.from_arrays(description["head"], arrays)
    return head(Statistics(total, records["evidence"].copy()))


def _record(size: int) -> np.dtype[np.void]:
    return np.dtype([("evidence", "<f4"), ("scale", "<f4"), ("total", "<f2", size)])
