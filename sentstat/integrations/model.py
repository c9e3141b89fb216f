"""How an integration is told which model to use."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from sentstat.text.encoder import Encoder

Model: TypeAlias = Encoder | str | os.PathLike[str] | None
"""An encoder, the path of a model, or None for the bundled one."""


def as_encoder(model: Model) -> Encoder:
    """The model's encoder. A file is cached until it changes, since libraries often clone their parts."""
    if isinstance(model, Encoder):
        return model
    if model is None:
        return _load(None, 0)
    path = Path(model)
    return _load(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=4)
def _load(path: Path | None, changed: int) -> Encoder:
    return Encoder.load(path)
