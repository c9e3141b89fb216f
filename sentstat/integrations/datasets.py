"""Embeddings for a Hugging Face data set."""

from typing import Any

from sentstat.integrations.arrow import EmbedColumn
from sentstat.integrations.model import Model, as_encoder


def embed_dataset(
    dataset: Any, column: str = "text", *, model: Model = None, **options: Any
) -> Any:
    """Returns the `dataset` in the plain format, with the `model`'s `embedding` of a `column` added.

    `options` go to its `map`. Raises `SentstatError` if there is no such column or it does not hold text.
    """
    embed = EmbedColumn(as_encoder(model), column)
    embedded = dataset.with_format("arrow").map(
        embed, batched=True, **{"batch_size": 8192} | options
    )
    return embedded.with_format(None)
