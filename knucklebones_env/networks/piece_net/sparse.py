"""A layer after a ReLU, for one input at a time, that skips the units which are off.

In a trained net most are, so this is over twice as quick as a dense layer. Numba would keep the
sums in memory, so the step is spelled out as vector instructions.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

GROUP = 64  # inputs that are tested at once, and the most outputs that fit in the registers


def _add_active(
    typing_context: Any,
    units: Any,
    source: Any,
    groups: Any,
    target: Any,
    weights: Any,
    start: Any,
    stride: Any,
    size: Any,
) -> Any:
    """Fill `size` units from `target` on, from `groups` groups of them from `source` on.

    Both arrays are flat. The biases lie at `start`, and each input's weights `stride` further.
    """
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x, w = (context.make_array(units)(context, builder, arguments[k]).data for k in (0, 4))
        _, source, groups, target, _, start, stride, _ = arguments
        lanes, lane, word = size.literal_value, ir.IntType(32), ir.IntType(GROUP)
        vector, group = (ir.VectorType(ir.FloatType(), n) for n in (lanes, GROUP))
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def run(data: Any, at: Any, kind: Any = vector) -> Any:
            return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())

        sums = cgutils.alloca_once_value(builder, builder.load(run(w, start), align=4))
        with cgutils.for_range(builder, groups) as each:
            first = builder.mul(each.index, word(GROUP))
            inputs = builder.load(run(x, builder.add(source, first), group), align=4)
            active = builder.bitcast(builder.fcmp_ordered(">", inputs, group(None)), word)
            left = cgutils.alloca_once_value(builder, active)
            with cgutils.for_range(builder, builder.ctpop(active)):
                bits = builder.load(left)
                builder.store(builder.and_(bits, builder.sub(bits, word(1))), left)
                k = builder.add(first, builder.cttz(bits, cgutils.true_bit))
                unit = builder.load(builder.gep(x, [builder.add(source, k)]))
                one = builder.insert_element(vector(None), unit, lane(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(lane, lanes)(None))
                at = builder.add(start, builder.mul(builder.add(k, word(1)), stride))
                row = builder.load(run(w, at), align=4)
                builder.store(builder.call(multiply_add, [spread, row, builder.load(sums)]), sums)
        builder.store(builder.load(sums), run(x, target), align=4)

    whole = types.int64
    return types.void(units, whole, whole, whole, units, whole, whole, size), generate


add_active = intrinsic(prefer_literal=True)(_add_active)
