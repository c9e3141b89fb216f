"""How kernels are compiled, and the few machine operations that Numba has no spelling for.

They are written as portable LLVM, which compiles each for the CPU at hand. With `NUMBA_BOUNDSCHECK=1`
they are checked like ordinary indexing.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numba.extending
from llvmlite import ir
from numba.core import caching, cgutils, event, types
from numba.core.runtime import rtsys

LINE = 64
"""The bytes in a cache line, which the vector operations take at once."""
AHEAD = 32
"""How many rows ahead `add_nibbles` prefetches."""
MIDDLE = 7.5
"""The middle of a half-byte's range, which stands for zero."""

_BYTE, _SHORT, _INT, _WORD = map(ir.IntType, (8, 16, 32, 64))
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_INNER: dict[str, Any] = _INTERNAL | {"_nrt": False}
# Numba's own annotation gives an intrinsic's callers the parameters of its definition.
intrinsic: Callable[[Any], Any] = numba.extending.intrinsic

# Numba checks a cached kernel against its own file only, not those of the functions it calls.
_SOURCES = [Path(__file__), *sorted(Path(__file__).with_name("text").glob("*.py"))]
_STAMP = zlib.crc32(b"".join(map(Path.read_bytes, _SOURCES)), "NUMBA_BOUNDSCHECK" in os.environ)


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(function, fastmath={"contract"}, **_INTERNAL)


def inner_step(function: Callable[..., Any]) -> Any:
    """A `step` that makes no array, and so need not count references to those it is given."""
    return numba.njit(function, fastmath={"contract"}, **_INNER)


def inlined_step(function: Callable[..., Any]) -> Any:
    """An `inner_step` that is always inlined, since passing its arrays would take longer than its work."""
    return numba.njit(function, fastmath={"contract"}, forceinline=True, **_INNER)


def reordering_step(function: Callable[..., Any]) -> Any:
    """An `inner_step` that may add in any order, so that a sum is vectorised. The order is then fixed."""
    return numba.njit(function, fastmath={"contract", "reassoc"}, **_INNER)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: without the GIL, and cached on disk if that is possible."""
    function.__qualname__ += f"_{_STAMP:08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Raised when no folder is writable.
        compiled._cache = _Cache(function)
    return compiled


class _Cache(caching.FunctionCache):
    """Numba's cache, but a kernel is loaded without first importing the whole compiler and SciPy."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def on_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, when Numba first compiles something rather than loading it from its cache."""
    pending = [notify]

    class Listener(event.Listener):
        def on_start(self, compiling: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, compiling: Any) -> None:
            pass

    event.register("numba:compile", Listener())


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, size: int = 1) -> Any:
    """A pointer to item `index` of the flattened array, for an access of `size` items."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for position in (index, builder.add(index, index.type(size - 1))):
            cgutils.do_boundscheck(context, builder, position, array.nitems)
    return builder.gep(array.data, [index])


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _repeated(builder: Any, value: Any, lanes: int = LINE) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))


def _interleaved(builder: Any, a: Any, b: Any) -> Any:
    """a[0], b[0], a[1], b[1] and so on."""
    lanes = a.type.count
    order = [at // 2 + at % 2 * lanes for at in range(2 * lanes)]
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, 2 * lanes)(order))


def _forbid_unrolling(body: Any) -> None:
    """Mark the loop that ends with this block. Unrolled, a short one runs out of registers."""
    option = body.module.add_metadata(["llvm.loop.unroll.disable"])
    loop = body.module.add_metadata([f"loop {len(body.module.metadata)}"])
    loop.operands = loop, option  # LLVM identifies a loop by a node that refers to itself.
    body.terminator.set_metadata("llvm.loop", loop)


def _prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    read, keep, data = _INT(0), _INT(3), _INT(1)
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, keep, data])


@intrinsic
def pointer(typing_context: Any, address: Any) -> Any:
    """An integer address as a pointer, for `numba.carray`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(types.intp), generate


@intrinsic
def load_eight(typing_context: Any, buffer: Any, index: Any) -> Any:
    """The eight bytes from `buffer[index]` as a little-endian uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(
            builder, _address(context, builder, buffer, arguments[0], arguments[1], 8), _WORD
        )

    return types.uint64(buffer, types.intp), generate


@intrinsic
def store_eight(typing_context: Any, buffer: Any, index: Any, value: Any) -> Any:
    """The inverse of `load_eight`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, buffer, arguments[0], arguments[1], 8)
        builder.store(arguments[2], builder.bitcast(address, _WORD.as_pointer()), align=1)

    return types.void(buffer, types.intp, types.uint64), generate


@intrinsic
def bytes_above(typing_context: Any, buffer: Any, index: Any, limit: Any) -> Any:
    """A uint64 whose bit i says whether `buffer[index + i] > limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, buffer, arguments[0], arguments[1], LINE)
        values = _load(builder, address, ir.VectorType(_BYTE, LINE))
        above = builder.icmp_unsigned(">", values, _repeated(builder, arguments[2]))
        return builder.bitcast(above, _WORD)

    return types.uint64(buffer, types.intp, types.uint8), generate


@intrinsic
def floats_at_least(typing_context: Any, floats: Any, index: Any, limit: Any) -> Any:
    """A uint64 whose bit i says whether `floats[index + i] >= limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, floats, arguments[0], arguments[1], LINE)
        values = _load(builder, address, ir.VectorType(ir.FloatType(), LINE))
        return builder.bitcast(
            builder.fcmp_ordered(">=", values, _repeated(builder, arguments[2])), _WORD
        )

    return types.uint64(floats, types.intp, types.float32), generate


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic
def bit_count(typing_context: Any, bits: Any) -> Any:
    """The number of set bits in a uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line that holds item `index` of the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _prefetch(builder, _address(context, builder, array, *arguments))

    return types.void(array, types.intp), generate


@intrinsic
def nibble_product(
    typing_context: Any, levels: Any, first: Any, table: Any, start: Any, size: Any
) -> Any:
    """The product of the row of `size` bytes at `table[start]`, a multiple of 32, and int16 `levels`.

    The low halves of the bytes meet the levels from `first`, and the high halves the `size` after those.
    The sum wraps at 16 bits.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own, low, rows, begin, width = arguments
        address, lanes = partial(_address, context, builder), LINE // 2
        shorts = ir.VectorType(_SHORT, lanes)
        total = cgutils.alloca_once_value(builder, shorts(None))
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(lanes)) as (at, _):
            place = address(table, rows, builder.add(begin, at), lanes)
            line = builder.zext(_load(builder, place, ir.VectorType(_BYTE, lanes)), shorts)
            halves = builder.and_(line, shorts(15)), builder.lshr(line, shorts(4))
            for nibbles, base in zip(halves, (low, builder.add(low, width)), strict=True):
                factors = _load(builder, address(levels, own, builder.add(base, at), lanes), shorts)
                builder.store(
                    builder.add(builder.load(total), builder.mul(nibbles, factors)), total
                )
        kind = ir.FunctionType(_SHORT, [shorts])
        add_up = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.add.v{lanes}i16"
        )
        return builder.call(add_up, [builder.load(total)])

    return types.int16(levels, types.intp, table, types.intp, types.intp), generate


@intrinsic
def add_nibbles(
    typing_context: Any,
    sums: Any,
    column: Any,
    table: Any,
    starts: Any,
    scales: Any,
    first: Any,
    last: Any,
    resume: Any,
) -> Any:
    """Add up one cache line of several table rows, with the running sums in registers.

    For each word from `first` to `last`, the line starts at `starts[word] + column`. The low halves of
    its bytes, less `MIDDLE` and times `scales[word]`, go to `sums[column:]`, and the high halves to the
    same place in the second half of `sums`. Unless `resume`, the sums start from zero. `starts` must
    go on for `AHEAD` items after `last`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # The eight running sums must fit in the registers, so narrower ones take half a line at a time.
        size = LINE if "+avx512f" in context.codegen().magic_tuple()[2] else LINE // 2
        for part in range(0, LINE, size):
            add_part(context, builder, arguments, part, size)

    def add_part(context: Any, builder: Any, arguments: Any, part: int, size: int) -> None:
        out, offset, rows, row_starts, row_scales, begin, end, keep = arguments
        offset = builder.add(offset, offset.type(part))
        address, number, lanes = partial(_address, context, builder), ir.FloatType(), size // 4
        integers, floats = ir.VectorType(_INT, lanes), ir.VectorType(number, lanes)

        def line_of(word: Any) -> Any:
            start = builder.add(builder.load(address(starts, row_starts, word)), offset)
            return address(table, rows, start, size)

        # The line is read as 32-bit lanes. Sum k masks half-byte k of each lane without shifting it to
        # the bottom, and so is 16 ** (k % 4) times too large.
        running = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(8)]
        total_scale = cgutils.alloca_once_value(builder, number(0))
        with cgutils.for_range(builder, end, start=begin) as loop:
            if not part:
                _prefetch(builder, line_of(builder.add(loop.index, loop.index.type(AHEAD))))
            line = _load(builder, line_of(loop.index), integers)
            scale = builder.load(address(scales, row_scales, loop.index))
            builder.store(builder.fadd(builder.load(total_scale), scale), total_scale)
            halves = line, builder.lshr(line, integers(16))
            parts = [builder.and_(halves[k // 4], integers(15 << 4 * (k % 4))) for k in range(8)]
            for total, nibbles in zip(running, parts, strict=True):
                values = builder.sitofp(nibbles, floats)
                term = builder.fmul(values, _repeated(builder, scale, lanes), flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            body = builder.block
        _forbid_unrolling(body)
        exact = [
            builder.fmul(builder.load(total), floats(16.0 ** -(k % 4)))
            for k, total in enumerate(running)
        ]
        middle = _repeated(builder, builder.fmul(builder.load(total_scale), number(MIDDLE)), size)
        half = builder.lshr(context.make_array(sums)(context, builder, out).nitems, offset.type(1))
        mix = partial(_interleaved, builder)
        for at, (a, b, c, d) in ((offset, exact[::2]), (builder.add(offset, half), exact[1::2])):
            total, target = mix(mix(a, c), mix(b, d)), address(sums, out, at, size)
            before = builder.select(keep, _load(builder, target, total.type), total.type(None))
            after = builder.fadd(before, builder.fsub(total, middle))
            builder.store(after, builder.bitcast(target, total.type.as_pointer()), align=1)

    index = types.intp
    return types.void(sums, index, table, starts, scales, index, index, types.boolean), generate
