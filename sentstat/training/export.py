"""From the PyTorch network to the table that the encoder reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sentstat.core import NeuralStatistician
from sentstat.errors import SentstatError
from sentstat.heads import StoredHead
from sentstat.text.encoder import Encoder
from sentstat.text.folding import build_fold_table
from sentstat.text.model import SentenceModel
from sentstat.text.table import quantize
from sentstat.training.lexicon import Lexicon
from sentstat.training.recipe import Recipe


@torch.no_grad()
def export(
    network: NeuralStatistician,
    lexicon: Lexicon,
    recipe: Recipe,
    sentences: Sequence[str],
    provenance: Mapping[str, Any],
) -> SentenceModel:
    """Evaluate f once for each word. `sentences`, in random order, set the scale of similarity."""
    # A word's row stands in for its key too, which only has to tell words apart.
    rows = torch.arange(len(lexicon.words))[:, None].expand(-1, 2)
    features = torch.cat([network.statistic(network.encoder(part)) for part in rows.split(4096)])
    table, scales = quantize(features.numpy())
    parameters = {name: value.numpy().copy() for name, value in network.head.values.items()}
    model = SentenceModel(
        spelling=np.frombuffer("\n".join(lexicon.words).encode(), np.uint8),
        keys=lexicon.keys,
        table=table,
        scales=scales * lexicon.weights,
        weights=lexicon.weights,
        number_weight=lexicon.number_weight,
        unknown_weight=lexicon.unknown_weight,
        once=recipe.weighted,
        folding=build_fold_table(),
        head=StoredHead(network.head.name, parameters),
        typical_kl=1.0,
        provenance=provenance,
    )
    others = [sentences[index] for index in np.random.default_rng(0).permutation(len(sentences))]
    typical_kl = float(Encoder(model).divergence(sentences, others).mean())
    if not typical_kl > 0:
        raise SentstatError("all sentences have one posterior; do the vectors suit the corpus?")
    return replace(model, typical_kl=typical_kl)
