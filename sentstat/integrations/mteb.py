"""MTEB's encoder protocol. Its scores are the cosine of `Encoder.encode`."""

from collections.abc import Iterable, Mapping
from typing import Any

from sentstat.arrays import Floats
from sentstat.errors import needs_extra
from sentstat.integrations.model import Model, as_encoder

with needs_extra("mteb"):
    from mteb.models.abs_encoder import AbsEncoder
    from mteb.models.model_meta import ModelMeta, ScoringFunction


class MtebEncoder(AbsEncoder):
    """A `model` for `mteb.evaluate`, which compares its embeddings by their cosine.

    The model's fingerprint is its revision, so MTEB never reuses another model's cached results.
    """

    def __init__(self, model: Model = None) -> None:
        self.model = as_encoder(model)
        self.mteb_model_meta = ModelMeta.create_empty(
            {
                "name": "sentstat/sentstat",
                "revision": self.model.fingerprint,
                "embed_dim": self.model.dimensions,
                "similarity_fn_name": ScoringFunction.COSINE,
            }
        )

    def encode(self, inputs: Iterable[Mapping[str, Any]], **context: Any) -> Floats:
        """Returns the embeddings of the batches in `inputs`. The task's `context` is ignored."""
        return self.model.encode([text for batch in inputs for text in batch["text"]])
