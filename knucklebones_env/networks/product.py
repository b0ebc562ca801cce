"""Float32 matrix products on one thread, in which each row's result is the same in any batch.

BLAS gives neither. Its rounding depends on the batch's shape, which would let the batch size change
a close move. And it starts threads even for products this small, which makes a move many times
slower whenever the cores are busy, as they are in training.

Call `product` from a kernel, or `dense` from Python. The rest emits their register-tiled
microkernel as LLVM vector instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..game.jit import inlined, kernel
from ..game.layout import Floats

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature

# The modes of `product`: what it leaves in `out`.
SET = 0  # a @ b
ADD = 1  # out + a @ b
AFFINE = 2  # a @ b + bias
RELU = 3  # max(a @ b + bias, 0)
GATE = 4  # a @ b where out > 0, and 0 elsewhere: the gradient through a ReLU that gave `out`

# A tile of sums is held in registers: 6 rows of 16 columns, or of 64 with AVX-512, which has room.
# Each sum adds its terms in order, so the tile's shape never changes a result.
_ROWS, _LANES, _WIDE = 6, 16, 64
_INT = ir.IntType(32)


def _splat(builder: ir.IRBuilder, value: ir.Value, size: int) -> ir.Value:
    """A vector of `size` copies of `value`."""
    one = builder.insert_element(ir.VectorType(value.type, size)(None), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT, size)(None))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _load_and_store(
    builder: ir.IRBuilder, size: int, lanes: ir.Value | None
) -> tuple[Callable[[ir.Value], ir.Value], Callable[[ir.Value, ir.Value], ir.Value]]:
    """Emitters of a vector load and store, masked to the first `lanes` entries unless None."""
    vector = ir.VectorType(ir.FloatType(), size)
    if lanes is not None:
        numbers = ir.VectorType(lanes.type, size)(list(range(size)))
        mask = builder.icmp_signed("<", numbers, _splat(builder, lanes, size))

    def load(address: ir.Value) -> ir.Value:
        at = builder.bitcast(address, vector.as_pointer())
        if lanes is None:
            return builder.load(at, align=4)
        return _call(
            builder, f"llvm.masked.load.v{size}f32.p0", vector, at, _INT(4), mask, vector(None)
        )

    def store(value: ir.Value, address: ir.Value) -> ir.Value:
        at = builder.bitcast(address, vector.as_pointer())
        if lanes is None:
            return builder.store(value, at, align=4)
        name = f"llvm.masked.store.v{size}f32.p0"
        return _call(builder, name, ir.VoidType(), value, at, _INT(4), mask)

    return load, store


def _emit_tile(
    builder: ir.IRBuilder,
    arrays: list[cgutils._StructProxy],
    mode: ir.Value,
    row: ir.Value,
    column: ir.Value,
    size: int,
    lanes: ir.Value | None,
) -> None:
    """Emit the microkernel, which fills `_ROWS` x `size` entries of `out` from [row, column] on.

    It accumulates a @ b in registers, applies the epilogue that `mode` selects, and stores the
    tile. `lanes` masks the columns of a tile at the right edge.
    """
    a, b, bias, out = arrays
    vector = ir.VectorType(ir.FloatType(), size)
    zeros, (load, store) = vector(None), _load_and_store(builder, size, lanes)
    count, inner = cgutils.unpack_tuple(builder, a.shape)
    itemsize = count.type(4)
    row_stride, inner_stride = (
        builder.sdiv(s, itemsize) for s in cgutils.unpack_tuple(builder, a.strides)
    )
    width = builder.extract_value(b.shape, 1)

    def address(array: cgutils._StructProxy, line: ir.Value) -> ir.Value:
        return builder.gep(array.data, [builder.add(builder.mul(line, width), column)])

    last = builder.sub(count, count.type(1))  # past the last row, a tile repeats it
    rows = [builder.add(row, row.type(k)) for k in range(_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
    starts = [builder.gep(a.data, [builder.mul(r, row_stride)]) for r in rows]
    sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
    offset = cgutils.alloca_once_value(builder, inner_stride.type(0))
    with cgutils.for_range(builder, inner) as loop:
        weights, at = load(address(b, loop.index)), builder.load(offset)
        builder.store(builder.add(at, inner_stride), offset)
        for start, total in zip(starts, sums, strict=True):
            factor = _splat(builder, builder.load(builder.gep(start, [at])), size)
            terms = factor, weights, builder.load(total)
            builder.store(_call(builder, f"llvm.fmuladd.v{size}f32", vector, *terms), total)

    def where_positive(test: ir.Value, value: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", test, zeros), value, zeros)

    def with_bias(total: ir.Value) -> ir.Value:
        return builder.fadd(total, load(builder.gep(bias.data, [column])))

    epilogues: dict[int, Callable[[ir.Value, ir.Value], ir.Value]] = {
        ADD: lambda total, r: builder.fadd(total, load(address(out, r))),
        AFFINE: lambda total, r: with_bias(total),
        RELU: lambda total, r: where_positive(*[with_bias(total)] * 2),
        GATE: lambda total, r: where_positive(load(address(out, r)), total),
    }
    for name, epilogue in epilogues.items():
        with builder.if_then(builder.icmp_signed("==", mode, mode.type(name))):
            for r, total in zip(rows, sums, strict=True):
                builder.store(epilogue(builder.load(total), r), total)
    for r, total in zip(rows, sums, strict=True):
        store(builder.load(total), address(out, r))


def _fill_tile(
    typing_context: Context,
    a: types.Array,
    b: types.Array,
    bias: types.Array,
    out: types.Array,
    mode: types.Integer,
    row: types.Integer,
    column: types.Integer,
) -> tuple[Signature, Callable[..., ir.Value]]:
    """Fill the widest tile that fits at `out[row, column]`, and return its width."""

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        builder.function.attributes.add("noinline")  # copies would only slow compiling
        pairs = zip(signature.args[:4], arguments, strict=False)
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in pairs]
        mode, row, column = arguments[4:]
        left = builder.sub(builder.extract_value(arrays[1].shape, 1), column)
        sizes = [_WIDE] * ("+avx512f" in context.codegen().magic_tuple()[2]) + [_LANES]
        filled = cgutils.alloca_once_value(builder, left)
        with ExitStack() as otherwise:
            for size in sizes:
                fits = builder.icmp_signed(">=", left, left.type(size))
                whole, narrower = otherwise.enter_context(builder.if_else(fits))
                with whole:
                    _emit_tile(builder, arrays, mode, row, column, size, None)
                    builder.store(left.type(size), filled)
                otherwise.enter_context(narrower)
            _emit_tile(builder, arrays, mode, row, column, _LANES, builder.trunc(left, _INT))
        return builder.load(filled)

    return types.int64(a, b, bias, out, types.int64, types.int64, types.int64), generate


_tile = intrinsic(_fill_tile)


@kernel
def _product(a: Floats, b: Floats, bias: Floats, out: Floats, mode: int, columns: int) -> None:
    column = 0
    while column < columns and len(a):
        filled = 0
        for row in range(0, len(a), _ROWS):
            filled = _tile(a, b, bias, out, mode, row, column)
        column += filled


def _erase_layout(
    typing_context: Context, a: types.Array, mode: types.Integer
) -> tuple[Signature, Callable[..., ir.Value]]:
    """Retype `a` as of any layout and `mode` as no literal, so that `_product` compiles once."""
    kinds = types.Tuple([a.copy(layout="A"), types.int64])

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return context.make_tuple(builder, kinds, arguments)

    return kinds(a, types.int64), generate


_any_layout = intrinsic(_erase_layout)


@inlined
def product(a: Floats, b: Floats, bias: Floats, out: Floats, mode: int) -> None:
    """Combine `a` [m, k] @ `b` [k, n] into the first m rows of `out`, as `mode` says.

    All arrays are contiguous, but `a` may be a transpose. Only AFFINE and RELU read `bias` [n].
    """
    strided, runtime_mode = _any_layout(a, mode)
    _product(strided, b, bias, out, runtime_mode, b.shape[1])


@kernel
def dense(x: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    """out = x @ weight + bias, for playing.

    Columns beyond the last whole tile take a scalar loop, since a narrow output layer would waste
    most of a tile.
    """
    width = weight.shape[1]
    blocked = width - width % _LANES
    strided, mode = _any_layout(x, AFFINE)
    _product(strided, weight, bias, out, mode, blocked)
    last = len(x) - 1
    for row in range(0, len(x), 4):  # four sums at once, as each step of one waits for the last
        b, c, d = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for column in range(blocked, width):
            first = second = third = fourth = bias[column]
            for k in range(len(weight)):
                first += x[row, k] * weight[k, column]
                second += x[b, k] * weight[k, column]
                third += x[c, k] * weight[k, column]
                fourth += x[d, k] * weight[k, column]
            out[row, column], out[b, column] = first, second
            out[c, column], out[d, column] = third, fourth


@kernel
def transpose(matrix: Floats, out: Floats, start: int, stop: int) -> None:
    """out[:, start:stop] = matrix[start:stop].T"""
    for column in range(matrix.shape[1]):
        for row in range(np.uint64(start), np.uint64(stop)):
            out[column, row] = matrix[row, column]
