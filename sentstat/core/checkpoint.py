"""A training run's state on disk: weights, optimiser and step, in one atomic file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from sentstat.arrays import Array
from sentstat.errors import SentstatError
from sentstat.storage.tensors import Format

CHECKPOINT = Format("checkpoint", version=1)
CHECKPOINT_NAME = "checkpoint.safetensors"


def save_checkpoint(
    path: Path, model: nn.Module, optimizer: Optimizer, run: Mapping[str, Any], **progress: float
) -> None:
    """`run` identifies the run; `progress` says how far it has come."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    CHECKPOINT.save(path, arrays, {"run": run, "progress": progress})


def restore_checkpoint(
    arrays: Mapping[str, Array],
    description: Mapping[str, Any],
    model: nn.Module,
    optimizer: Optimizer,
    run: Mapping[str, Any],
    folder: Path,
) -> dict[str, Any]:
    """Put a loaded checkpoint in place and return its progress. Another run's is refused."""
    weights = {
        name.removeprefix("model/"): torch.from_numpy(array)
        for name, array in arrays.items()
        if name.startswith("model/")
    }
    if description["run"] != json.loads(json.dumps(run)) or not same_shapes(model, weights):
        raise SentstatError(
            f"{folder} holds a run with other settings or data; delete it or use another folder"
        )
    model.load_state_dict(weights)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    states: dict[int, dict[str, torch.Tensor]] = {}
    for name, array in arrays.items():
        if name.startswith("optimizer/"):
            _, index, key = name.split("/")
            tensor, parameter = torch.from_numpy(array), parameters[int(index)]
            if tensor.shape == parameter.shape:
                # The fused optimiser walks raw memory, so a state needs its parameter's layout.
                tensor = torch.empty_like(parameter).copy_(tensor)
            states.setdefault(int(index), {})[key] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
    return description["progress"]


def same_shapes(model: nn.Module, weights: Mapping[str, torch.Tensor]) -> bool:
    """Whether `weights` are a state of this architecture."""
    expected = {name: tensor.shape for name, tensor in model.state_dict().items()}
    return expected == {name: tensor.shape for name, tensor in weights.items()}
