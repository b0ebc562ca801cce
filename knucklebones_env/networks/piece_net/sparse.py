"""A ReLU and then a linear layer, for one game at a time, that skips the units which are off.

In a trained net most are, so this is over twice as quick as a dense layer. Numba would keep the
sums in memory, so the step is spelled out as LLVM vector instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature

GROUP = 64  # inputs that are tested at once, and the most outputs that fit in the registers


def _add_active(
    typing_context: Context,
    units: types.Array,
    source: types.Integer,
    groups: types.Integer,
    target: types.Integer,
    weights: types.Array,
    start: types.Integer,
    stride: types.Integer,
    size: types.Integer,
) -> tuple[Signature, Callable[..., None]] | None:
    """y = bias + ReLU(x) @ W, where x and y are both slices of the flat array `units`.

    x is `groups` x GROUP long from `source`, and y is `size` long from `target`. In the flat array
    `weights`, the bias lies at `start`, and row k of W at `start` + (k + 1) x `stride`. `size` must
    be a compile-time constant.
    """
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        x, w = (context.make_array(units)(context, builder, arguments[k]).data for k in (0, 4))
        _, source, groups, target, _, start, stride, _ = arguments
        lanes, lane, word = size.literal_value, ir.IntType(32), ir.IntType(GROUP)
        vector, group = (ir.VectorType(ir.FloatType(), n) for n in (lanes, GROUP))
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def vector_at(data: ir.Value, at: ir.Value, kind: ir.VectorType = vector) -> ir.Value:
            return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())

        sums = cgutils.alloca_once_value(builder, builder.load(vector_at(w, start), align=4))
        with cgutils.for_range(builder, groups) as each:
            first = builder.mul(each.index, word(GROUP))
            inputs = builder.load(vector_at(x, builder.add(source, first), group), align=4)
            active = builder.bitcast(builder.fcmp_ordered(">", inputs, group(None)), word)
            remaining = cgutils.alloca_once_value(builder, active)
            with cgutils.for_range(builder, builder.ctpop(active)):
                bits = builder.load(remaining)
                builder.store(builder.and_(bits, builder.sub(bits, word(1))), remaining)
                k = builder.add(first, builder.cttz(bits, cgutils.true_bit))
                unit = builder.load(builder.gep(x, [builder.add(source, k)]))
                one = builder.insert_element(vector(None), unit, lane(0))
                splat = builder.shuffle_vector(one, one, ir.VectorType(lane, lanes)(None))
                at = builder.add(start, builder.mul(builder.add(k, word(1)), stride))
                row = builder.load(vector_at(w, at), align=4)
                builder.store(builder.call(multiply_add, [splat, row, builder.load(sums)]), sums)
        builder.store(builder.load(sums), vector_at(x, target), align=4)

    integer = types.int64
    return types.void(units, integer, integer, integer, units, integer, integer, size), generate


add_active = intrinsic(prefer_literal=True)(_add_active)
