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
from sentstat.text.model import SentenceModel
from sentstat.text.table import quantize
from sentstat.training.lexicon import Lexicon
from sentstat.training.recipe import Recipe
from sentstat.training.spelling import learn_spelling


@torch.no_grad()
def export(
    network: NeuralStatistician,
    lexicon: Lexicon,
    recipe: Recipe,
    sentences: Sequence[str],
    provenance: Mapping[str, Any],
) -> SentenceModel:
    """Evaluate f once for each word, and fit the spelling network to the results.

    `sentences`, in random order, set the scale of similarity.
    """
    # A word's row stands in for its key too, which only has to tell words apart.
    rows = torch.arange(len(lexicon.words))[:, None].expand(-1, 2)
    features = torch.cat([network.statistic(network.encoder(part)) for part in rows.split(4096)])
    vocabulary, vectors, weights = lexicon.vocabulary, features.numpy(), lexicon.weights
    table, scales = quantize(vectors)
    scales *= weights
    if recipe.spelling:
        vocabulary, ngrams = learn_spelling(vocabulary, vectors)
        more_rows, more_scales = quantize(ngrams * np.float32(lexicon.unknown_weight))
        table, scales = np.vstack([table, more_rows]), np.append(scales, more_scales)
        weights = np.append(
            weights, np.linalg.norm(ngrams, axis=1) * np.float32(lexicon.unknown_weight)
        )
    parameters = {name: value.numpy().copy() for name, value in network.head.values.items()}
    model = SentenceModel(
        vocabulary=vocabulary,
        table=table,
        scales=scales,
        weights=weights,
        number_weight=lexicon.number_weight,
        unknown_weight=lexicon.unknown_weight,
        head=StoredHead(network.head.name, parameters),
        typical_kl=1.0,
        provenance={**provenance, "language": lexicon.language},
    )
    others = [sentences[index] for index in np.random.default_rng(0).permutation(len(sentences))]
    typical_kl = float(Encoder(model).divergence(sentences, others).mean())
    if not typical_kl > 0:
        raise SentstatError("all sentences have one posterior; do the vectors suit the corpus?")
    return replace(model, typical_kl=typical_kl)
