"""The sweep's inner loop, a running maximum of 16 values, as a Numba intrinsic in LLVM vectors.

Written as a loop, Numba would unroll the 16 steps and leave them scalar.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .index import TILE

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature


def _maximum_into(
    typing_context: Context,
    best: types.Array,
    at: types.Integer,
    source: types.Array,
    start: types.Integer,
    stride: types.Integer,
) -> tuple[Signature, Callable[..., None]]:
    """For k below 16: best[at + k] = max(best[at + k], source[start + k * stride]).

    Both arrays are flat, of one unsigned type. A literal `stride` of 1 compiles to a single load.
    """

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        best_array, offset, source_array, first, step = arguments
        vector = ir.VectorType(context.get_data_type(best.dtype), TILE)

        def address(array: ir.Value, index: ir.Value) -> ir.Value:
            return builder.gep(context.make_array(best)(context, builder, array).data, [index])

        def as_vector(pointer: ir.Value) -> ir.Value:
            return builder.bitcast(pointer, vector.as_pointer())

        base = address(source_array, first)
        if getattr(stride, "literal_value", None) == 1:
            new = builder.load(as_vector(base), align=1)
        else:
            new = ir.Constant(vector, None)
            for k in range(TILE):
                value = builder.load(builder.gep(base, [builder.mul(step, step.type(k))]))
                new = builder.insert_element(new, value, ir.IntType(32)(k))
        destination = as_vector(address(best_array, offset))
        old = builder.load(destination, align=1)
        builder.store(
            builder.select(builder.icmp_unsigned(">", new, old), new, old), destination, align=1
        )

    return types.void(best, types.int64, best, types.int64, stride), generate


maximum_into = intrinsic(prefer_literal=True)(_maximum_into)
