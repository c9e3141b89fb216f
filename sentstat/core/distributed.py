"""Distributed training: the processes that `torchrun` starts. Without it, there is this process alone."""

import atexit
import gc
import os
from collections.abc import Callable
from datetime import timedelta
from importlib import import_module
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

Result = TypeVar("Result")
_LONGEST_WAIT = timedelta(days=1)  # The others wait while the first process prepares a corpus.


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def join(device: torch.device) -> torch.device:
    """Initialise the process group, and return this process's device."""
    if size() == 1:
        return device
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        # Imported later, this module would keep the group alive in its default arguments.
        import_module("torch.distributed.nn.functional")
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        atexit.register(_leave)
    return device


def synchronised(module: nn.Module) -> nn.Module:
    """`module`, with gradients averaged over the processes."""
    if size() == 1:
        return module
    # A buffer may be a table of constants, far too large to send at every step.
    return nn.parallel.DistributedDataParallel(module, forward_sync_buffers=False)


def from_leader(work: Callable[[], Result]) -> Result:
    """Call `work` on the first process alone, and return its result on every process."""
    shared = [work() if rank() == 0 else None]
    if size() > 1:
        distributed.broadcast_object_list(shared)
    return shared[0]  # type: ignore[return-value]


def cached_first(work: Callable[[], Result]) -> Result:
    """Call `work` on one process of each machine, and then on the others, which find its cache filled."""
    if size() == 1:
        return work()
    results = [work()] if os.environ["LOCAL_RANK"] == "0" else []
    distributed.barrier()
    return results[0] if results else work()


def mean(value: Tensor) -> Tensor:
    """The mean over the processes, without a gradient."""
    total = value.detach().clone()
    if size() > 1:
        distributed.all_reduce(total)
    return total / size()


def gather(rows: Tensor) -> Tensor:
    """All-gather: the rows of every process, for a loss that each then computes in full.

    Only a process's own rows carry a gradient. It is multiplied by the number of processes, so that
    their average is the true gradient.
    """
    if size() == 1:
        return rows
    parts = [torch.empty_like(rows) for _ in range(size())]
    distributed.all_gather(parts, rows.detach())
    parts[rank()] = rows.detach() + size() * (rows - rows.detach())
    return torch.cat(parts)


def _leave() -> None:
    """End the group's threads while Python still runs: one that outlives it can abort the process."""
    gc.collect()  # DistributedDataParallel holds the group in a cycle of references.
    distributed.destroy_process_group()
