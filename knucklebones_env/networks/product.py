"""Matrix products on one thread, in which each row's result is the same in any batch.

BLAS gives neither. Its rounding depends on the batch's shape, which would let the batch size
change a close move. And it starts threads even for products this small, which makes a move many
times slower whenever the cores are busy, as they are in training.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..game.jit import inlined, kernel
from ..game.layout import Floats

# What `product` leaves in `out`.
SET = 0  # a @ b
ADD = 1  # out + a @ b
AFFINE = 2  # a @ b + bias
RELU = 3  # max(a @ b + bias, 0)
GATE = 4  # a @ b where out > 0, and 0 elsewhere: the gradient through a ReLU that gave `out`

# A tile of sums is held in registers: 6 rows of 16 columns, or of 64 with AVX-512, which has room.
# Each sum adds its terms in order, so the tile's shape never changes a result.
_ROWS, _LANES, _WIDE = 6, 16, 64
_INT = ir.IntType(32)


def _splat(builder: Any, value: Any, size: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, size)(None), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT, size)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _memory(builder: Any, size: int, lanes: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A vector's load and store, of its first `lanes` entries alone unless that is None."""
    vector = ir.VectorType(ir.FloatType(), size)
    if lanes is not None:
        numbers = ir.VectorType(lanes.type, size)(list(range(size)))
        mask = builder.icmp_signed("<", numbers, _splat(builder, lanes, size))

    def load(cell: Any) -> Any:
        at = builder.bitcast(cell, vector.as_pointer())
        if lanes is None:
            return builder.load(at, align=4)
        return _call(
            builder, f"llvm.masked.load.v{size}f32.p0", vector, at, _INT(4), mask, vector(None)
        )

    def store(value: Any, cell: Any) -> Any:
        at = builder.bitcast(cell, vector.as_pointer())
        if lanes is None:
            return builder.store(value, at, align=4)
        name = f"llvm.masked.store.v{size}f32.p0"
        return _call(builder, name, ir.VoidType(), value, at, _INT(4), mask)

    return load, store


def _emit_tile(
    builder: Any, arrays: list[Any], mode: Any, row: Any, column: Any, size: int, lanes: Any
) -> None:
    a, b, bias, out = arrays
    vector = ir.VectorType(ir.FloatType(), size)
    zeros, (load, store) = vector(None), _memory(builder, size, lanes)
    count, inner = cgutils.unpack_tuple(builder, a.shape)
    four = count.type(4)
    down, along = (builder.sdiv(s, four) for s in cgutils.unpack_tuple(builder, a.strides))
    width = builder.extract_value(b.shape, 1)

    def cell(array: Any, line: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(line, width), column)])

    last = builder.sub(count, count.type(1))  # past the last row, a tile repeats it
    rows = [builder.add(row, row.type(k)) for k in range(_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
    starts = [builder.gep(a.data, [builder.mul(r, down)]) for r in rows]
    sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
    offset = cgutils.alloca_once_value(builder, along.type(0))
    with cgutils.for_range(builder, inner) as loop:
        weights, at = load(cell(b, loop.index)), builder.load(offset)
        builder.store(builder.add(at, along), offset)
        for start, total in zip(starts, sums, strict=True):
            factor = _splat(builder, builder.load(builder.gep(start, [at])), size)
            terms = factor, weights, builder.load(total)
            builder.store(_call(builder, f"llvm.fmuladd.v{size}f32", vector, *terms), total)

    def where_positive(test: Any, value: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, zeros), value, zeros)

    def with_bias(total: Any) -> Any:
        return builder.fadd(total, load(builder.gep(bias.data, [column])))

    endings: dict[int, Any] = {
        ADD: lambda total, r: builder.fadd(total, load(cell(out, r))),
        AFFINE: lambda total, r: with_bias(total),
        RELU: lambda total, r: where_positive(*[with_bias(total)] * 2),
        GATE: lambda total, r: where_positive(load(cell(out, r)), total),
    }
    for name, ending in endings.items():
        with builder.if_then(builder.icmp_signed("==", mode, mode.type(name))):
            for r, total in zip(rows, sums, strict=True):
                builder.store(ending(builder.load(total), r), total)
    for r, total in zip(rows, sums, strict=True):
        store(builder.load(total), cell(out, r))


def _fill_tile(
    typing_context: Any, a: Any, b: Any, bias: Any, out: Any, mode: Any, row: Any, column: Any
) -> Any:
    """Fill the widest tile that fits at `out[row, column]`, and give its width."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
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


def _any_order(typing_context: Any, a: Any, mode: Any) -> Any:
    """The arguments in the one form that `_product` is compiled for."""
    kinds = types.Tuple([a.copy(layout="A"), types.int64])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, kinds, arguments)

    return kinds(a, types.int64), generate


_general = intrinsic(_any_order)


@inlined
def product(a: Floats, b: Floats, bias: Floats, out: Floats, mode: int) -> None:
    """Fill the first `len(a)` rows of `out`. All are contiguous, but `a` may be a transpose."""
    general, plain = _general(a, mode)
    _product(general, b, bias, out, plain, b.shape[1])


@kernel
def dense(x: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    """out = x @ weight + bias, for playing. A narrow output layer would waste most of a tile."""
    width = weight.shape[1]
    blocked = width - width % _LANES
    general, mode = _general(x, AFFINE)
    _product(general, weight, bias, out, mode, blocked)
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
    """Copy those rows of `matrix` to the same columns of `out`."""
    for column in range(matrix.shape[1]):
        for row in range(np.uint64(start), np.uint64(stop)):
            out[column, row] = matrix[row, column]
