"""The Neural Statistician of sentences. An element is a word: its row in the lexicon, and its key."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sentstat.core import (
    Conditional,
    GaussianLikelihood,
    LatentLayers,
    LearnedHead,
    NeuralStatistician,
    Ragged,
    mlp,
)
from sentstat.text.pooling import CODE_SIZE, code_entry
from sentstat.training.lexicon import Lexicon
from sentstat.training.recipe import Recipe

_FREE_WIDTH = 300


class WordSets:
    """Turns sentences into ragged sets of words."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._vocabulary = lexicon.vocabulary
        missing = [lexicon.number_weight, lexicon.unknown_weight]
        self._weights = np.append(lexicon.weights, missing).astype(np.float32)

    def __call__(self, sentences: Sequence[str]) -> Ragged:
        tokens = self._vocabulary.tokenize(sentences)
        pieces = tokens.pieces
        words = np.column_stack([pieces.rows, pieces.keys.view(np.int64)])
        sizes = np.diff(pieces.offsets[tokens.offsets])
        arrays = (words, sizes, self._weights[pieces.rows] * pieces.factors)
        return Ragged(*map(torch.from_numpy, arrays))


class WordVectors(nn.Module):
    """x: a word's row of the lexicon or, for an unknown word, the code of its key."""

    table: Tensor

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__()
        self.register_buffer("table", torch.from_numpy(lexicon.inputs), persistent=False)

    def forward(self, words: Tensor) -> Tensor:
        rows, keys = words.unbind(1)
        unknown = rows[:, None] < 0
        vectors = self.table.index_select(0, rows.clamp(min=0)).masked_fill_(unknown, 0)
        parts = torch.arange(CODE_SIZE, device=words.device)
        dimensions, values = code_entry.py_func(keys[:, None], parts, vectors.shape[1])
        return vectors.scatter_add_(1, dimensions, values * unknown)


class NearbyFeatures(nn.Module):
    """f(x) = x + a correction from MLP(x, a), which starts at zero and is never longer than `reach`.

    Wikipedia is not the text that users bring, and an unlimited correction fits it at their expense.
    """

    weights: Tensor
    free: Tensor

    def __init__(self, vectors: WordVectors, lexicon: Lexicon, recipe: Recipe) -> None:
        super().__init__()
        size, width = lexicon.inputs.shape[1], recipe.width
        self.vectors, self.reach = vectors, recipe.reach
        self.register_buffer("weights", torch.from_numpy(lexicon.weights), persistent=False)
        # The last entries are for unknown words, which have no row to store a correction in.
        free = torch.from_numpy(np.append(~lexicon.held, [False, False]))
        self.register_buffer("free", free, persistent=False)
        self.inputs, self.weight_input = nn.Linear(size, width), nn.Linear(1, width, bias=False)
        self.outputs = nn.Linear(width, size)
        nn.init.zeros_(self.outputs.weight)
        nn.init.zeros_(self.outputs.bias)

    def forward(self, words: Tensor) -> Tensor:
        distinct, inverse = _distinct(words)
        rows, vectors = distinct[:, 0], self.vectors(distinct)
        hidden = functional.linear(vectors, 8 * self.inputs.weight, self.inputs.bias)
        hidden = hidden + self.weight_input(self.weights[rows, None] - 1)
        # The correction is measured and shortened among the hidden units, which are far fewer.
        hidden = functional.pad(hidden.relu(), (0, 1), value=1.0)
        outputs = torch.cat([self.outputs.weight.T, self.outputs.bias[None]])
        squared_length = (hidden @ (outputs @ outputs.T) * hidden).sum(1, keepdim=True)
        scale = self.free[rows, None] * (64 + squared_length / self.reach**2).rsqrt()
        return torch.addmm(vectors, hidden * scale, outputs).index_select(0, inverse)


class FreeFeatures(nn.Module):
    """f(x) = MLP(x), as in the poster. With `codes`, an unknown word's passes through as it is."""

    def __init__(self, vectors: WordVectors, size: int, codes: bool) -> None:
        super().__init__()
        self.vectors, self.codes = vectors, codes
        self.network = nn.Sequential(
            nn.Linear(vectors.table.shape[1], _FREE_WIDTH), mlp(_FREE_WIDTH, size, 1)
        )

    def forward(self, words: Tensor) -> Tensor:
        distinct, inverse = _distinct(words)
        vectors = self.vectors(distinct)
        features = self.network(vectors)
        if self.codes:
            features = torch.where(distinct[:, :1] < 0, vectors, features)
        return features.index_select(0, inverse)


def _distinct(words: Tensor) -> tuple[Tensor, Tensor]:
    """Each word once, and where each of `words` is among them.

    The count is rounded up by repeating a word, since oneDNN compiles a product anew for each shape.
    On another device every word stays, since the count would have to be read back.
    """
    if not words.is_cpu:
        return words, torch.arange(len(words), device=words.device)
    keys, inverse = words[:, 1].unique(return_inverse=True)
    distinct = words[:1].repeat(-(-len(keys) // 128) * 128, 1)
    distinct[inverse] = words
    return distinct, inverse


class WordLikelihood(GaussianLikelihood):
    """A Gaussian on the word's vector x."""

    def __init__(self, vectors: WordVectors) -> None:
        super().__init__(vectors.table[:10_000].var(0).clamp(min=1e-6).log())
        self.vectors = vectors

    def log_prob(self, outputs: Tensor, values: Tensor) -> Tensor:
        return super().log_prob(outputs, self.vectors(values))


class Scaled(nn.Module):
    """Brings a layer's outputs, which are about 1, to the size of a word vector's entries."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, values: Tensor) -> Tensor:
        return values * self.factor


def build_network(lexicon: Lexicon, recipe: Recipe) -> NeuralStatistician:
    vectors = WordVectors(lexicon)
    size = lexicon.inputs.shape[1]
    scaled = Scaled(float(vectors.table[:10_000].std()))
    if recipe.sphere:
        encoder: nn.Module = NearbyFeatures(vectors, lexicon, recipe) if recipe.reach else vectors
        features, width = size, 64
        head = LearnedHead.sphere(size, exponent=recipe.exponent)
        decoder = Conditional(16, size, size, scaled)
    else:
        features, width = size if recipe.identity else _FREE_WIDTH, _FREE_WIDTH
        encoder = FreeFeatures(vectors, features, recipe.identity)
        head = LearnedHead.dense(features, width, width=width, depth=1)
        decoder = Conditional(16, width, width, nn.Sequential(mlp(width, size, 0), scaled))
    return NeuralStatistician(
        encoder=encoder,
        statistic=nn.Identity(),
        head=head,
        latents=LatentLayers(
            features, head.size, size=16, layers=1, width=width, body=lambda n: mlp(width, n, 0)
        ),
        decoder=decoder,
        likelihood=WordLikelihood(vectors),
    )
