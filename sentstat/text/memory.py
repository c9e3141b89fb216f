"""Working memory for the kernels. For a short text, the heap would take longer than the work does."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from sentstat.arrays import Indices
from sentstat.jit import intrinsic, step

STACK_WORDS = 4096


@intrinsic
def stack_memory(typing_context: Any) -> Any:
    """A pointer to `STACK_WORDS` int64 on the stack of the caller, for an arena."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.IntType(64), STACK_WORDS)
        return builder.bitcast(memory, cgutils.voidptr_t)

    return types.voidptr(), generate


@step
def no_arena() -> Indices:
    """An arena with no room, so that what is allocated is on the heap and may be returned to Python."""
    return np.empty(0, np.int64)


@step
def allocate(arena: Indices, size: int) -> Indices:
    """`size` int64 from the arena if they fit, or else from the heap. `arena[0]` counts those in use."""
    if not len(arena) or arena[0] + size > len(arena):
        return np.empty(size, np.int64)
    arena[0] += size
    return arena[arena[0] - size : arena[0]]
