"""The solver's innermost step, spelled out as vector instructions.

Numba unrolls a loop of 16 steps and then leaves it scalar.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .index import TILE


def _maximum_into(
    typing_context: Any, best: Any, at: Any, source: Any, start: Any, stride: Any
) -> Any:
    """For k below 16: best[at + k] = max(itself, source[start + k * stride])."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, offset, origin, first, gap = arguments
        vector = ir.VectorType(context.get_data_type(best.dtype), TILE)

        def cell(array: Any, index: Any) -> Any:
            return builder.gep(context.make_array(best)(context, builder, array).data, [index])

        def run(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        base = cell(origin, first)
        if getattr(stride, "literal_value", None) == 1:
            new = builder.load(run(base), align=1)
        else:
            new = ir.Constant(vector, None)
            for k in range(TILE):
                value = builder.load(builder.gep(base, [builder.mul(gap, gap.type(k))]))
                new = builder.insert_element(new, value, ir.IntType(32)(k))
        kept = run(cell(target, offset))
        old = builder.load(kept, align=1)
        builder.store(builder.select(builder.icmp_unsigned(">", new, old), new, old), kept, align=1)

    return types.void(best, types.int64, best, types.int64, stride), generate


maximum_into = intrinsic(prefer_literal=True)(_maximum_into)
