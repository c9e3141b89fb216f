"""Where to compute, and at what precision."""

import ctypes
import platform
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from sentstat.errors import SentstatError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the first of CUDA, MPS and the CPU that is there."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    present = [kind for kind, found in available.items() if found]
    kind, colon, index = (name or present[0]).partition(":")
    if kind not in present or (colon and not index.isdecimal()):
        raise SentstatError(f"there is no device {name!r} here; choose from {', '.join(present)}")
    return torch.device(name or kind)


def bfloat16_is_faster(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return False


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last, which is faster, except on MPS, where batch norm's gradients are wrong with it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def keep_freed_memory() -> None:
    """Stop glibc from handing a step's activations back to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 1 << 25)


def full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Suspend bfloat16: a KL is a small difference of large terms."""
    has_autocast = torch.amp.is_autocast_available(device.type)
    return torch.autocast(device.type, enabled=False) if has_autocast else nullcontext()
