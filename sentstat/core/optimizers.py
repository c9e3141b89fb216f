"""The optimisers, with their learning-rate schedules."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sentstat.core.devices import bfloat16_is_faster

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NARROWEST = 32  # A layer with fewer inputs or outputs than this is left to AdamW.


@dataclass(frozen=True)
class Schedule:
    """So many `steps` of AdamW with this `weight_decay`, on batches that `seed` determines.

    The rate rises to `learning_rate` over the `warmup` share of the steps and, if `decay`, falls to 0.
    `clip` limits the length of the gradient.
    """

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    warmup: float = 0.02
    decay: bool = True
    clip: float = float("inf")
    seed: int = 0

    def rate(self, step: int) -> float:
        rising = min(1.0, (step + 1) / max(1.0, self.warmup * self.steps))
        return self.learning_rate * rising * (1 - step / self.steps if self.decay else 1)

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self._groups(model), fused=True)

    def _groups(self, model: nn.Module) -> list[dict[str, Any]]:
        """Weight decay applies to matrices and kernels, not to biases, norms or variances."""
        groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
        for name, parameter in model.named_parameters():
            groups["weight" in name and parameter.ndim > 1].append(parameter)
        return [
            {"params": parameters, "weight_decay": self.weight_decay * decays}
            for decays, parameters in groups.items()
        ]


@dataclass(frozen=True)
class MuonSchedule(Schedule):
    """A `Schedule` that trains the wide layers of one `part` of a model by Muon (Jordan and others, 2024).

    `part` is the name of a submodule, and by default the whole model. `momentum` is Muon's.
    """

    part: str = ""
    momentum: float = 0.95

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        weights = model.get_submodule(self.part).parameters()
        wide = [each for each in weights if each.ndim > 1 and min(each.shape[:2]) >= _NARROWEST]
        return _Muon(self._groups(model), wide, self.momentum)


class _Muon(torch.optim.AdamW):
    """Orthogonalised momentum for some `weights`, and AdamW for the rest. Torch's Muon takes no kernels."""

    def __init__(
        self, groups: list[dict[str, Any]], weights: list[nn.Parameter], momentum: float
    ) -> None:
        super().__init__(groups, fused=True)
        self._weights, self._momentum = weights, momentum

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weight in self._weights:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:  # AdamW expects a step in every state that it loads.
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - self._momentum)
            nesterov = weight.grad.lerp_(state["momentum"], self._momentum).movedim(1, -1)
            update = _orthogonalised(nesterov.flatten(1))
            # At this scale the update is as large as AdamW's, so one rate serves both.
            rate = group["lr"] * 0.2 * max(update.shape) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.movedim(1, -1).sub_(update.reshape(nesterov.shape), alpha=rate)
            weight.grad = None  # AdamW skips a parameter that has no gradient.
        return super().step(closure)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved close to 1, by five Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    if bfloat16_is_faster(matrix.device):
        matrix = matrix.bfloat16()
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
