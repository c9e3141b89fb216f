"""Ray Data, for corpora beyond one machine."""

import os
from pathlib import Path
from typing import Any

from sentstat.errors import needs_extra
from sentstat.integrations.arrow import EmbedColumn
from sentstat.integrations.model import Model, as_encoder
from sentstat.text.encoder import Encoder

with needs_extra("ray"):
    import ray.data


def embed_dataset(
    dataset: Any, column: str = "text", *, model: Model = None, **options: Any
) -> Any:
    """Returns a lazy copy of Ray's `dataset`, with the `model`'s `embedding` of a `column` added.

    `options` go to its `map_batches`.
    """
    # Ray gives each task one core.
    embed = EmbedColumn(Encoder(as_encoder(model).model, threads=1), column)
    return dataset.map_batches(
        embed.__call__, batch_format="pyarrow", **{"batch_size": 16_384} | options
    )


def embed_parquet(
    source: str | os.PathLike[str] | list[str],
    output: str | os.PathLike[str],
    column: str = "text",
    *,
    model: Model = None,
) -> None:
    """Copy the Parquet shards of `source` to `output`, adding the `model`'s `embedding` of a `column`.

    Both may be folders or addresses that Ray can read. The rows are in no fixed order. Ray raises an
    error if the output exists.
    """
    sources = source if isinstance(source, list) else [source]
    shards = ray.data.read_parquet([_address(each) for each in sources])
    embed_dataset(shards, column, model=model).write_parquet(
        _address(output), mode=ray.data.SaveMode.ERROR, use_dictionary=False
    )


def _address(place: str | os.PathLike[str]) -> str:
    """A URL or an absolute path, since a worker has a working folder of its own."""
    return str(place) if "://" in str(place) else str(Path(place).resolve())
