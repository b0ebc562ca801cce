"""A dense layer on one thread, in which each row's result is the same in any batch.

BLAS gives neither. Its rounding depends on the batch's shape, which would let the batch size
change a close move. And it starts threads even for products this small, which makes a move many
times slower whenever the cores are busy, as they are in training.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..game.jit import kernel
from ..game.layout import Floats

_ROWS, _COLUMNS = 6, 16  # a block of sums that fits the registers of common processors


def _fill_block(
    typing_context: Any, x: Any, weight: Any, bias: Any, out: Any, row: Any, column: Any
) -> Any:
    """Fill the block of `out` that begins at `row` and `column`. Past the last row, repeat it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = zip(signature.args[:4], arguments, strict=False)
        x, weight, bias, out = (context.make_array(t)(context, builder, a) for t, a in pairs)
        first, column = arguments[4:]
        count = builder.extract_value(x.shape, 0)
        inputs, width = cgutils.unpack_tuple(builder, weight.shape)
        vector, lane = ir.VectorType(ir.FloatType(), _COLUMNS), ir.IntType(32)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_COLUMNS}f32"
        )

        def run(array: Any, line: Any) -> Any:
            cell = builder.gep(array.data, [builder.add(builder.mul(line, width), column)])
            return builder.bitcast(cell, vector.as_pointer())

        last = builder.sub(count, count.type(1))
        rows = [builder.add(first, first.type(k)) for k in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
        sums = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in rows]
        with cgutils.for_range(builder, inputs) as loop:
            weights = builder.load(run(weight, loop.index), align=4)
            for r, total in zip(rows, sums, strict=True):
                cell = builder.gep(x.data, [builder.add(builder.mul(r, inputs), loop.index)])
                one = builder.insert_element(ir.Constant(vector, None), builder.load(cell), lane(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(lane, _COLUMNS)(None))
                product = builder.call(multiply_add, [spread, weights, builder.load(total)])
                builder.store(product, total)
        biases = builder.load(run(bias, count.type(0)), align=4)
        for r, total in zip(rows, sums, strict=True):
            builder.store(builder.fadd(builder.load(total), biases), run(out, r), align=4)

    return types.void(x, weight, bias, out, types.int64, types.int64), generate


_block = intrinsic(_fill_block)


@kernel
def dense(x: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    """out = x @ weight + bias, for contiguous float32 arrays whose shapes fit."""
    width = weight.shape[1]
    blocked = width - width % _COLUMNS
    for row in range(0, len(x), _ROWS):
        for column in range(0, blocked, _COLUMNS):
            _block(x, weight, bias, out, row, column)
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
