"""Cache-aligned arrays and a prefetch instruction, neither of which Numba offers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .layout import Floats

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature

LINE = 16  # float32s in a 64-byte cache line
_FOR_READING, _KEEP_NEAR, _DATA = 0, 3, 1  # the arguments of llvm.prefetch


def aligned(*shape: int) -> Floats:
    """float32 zeros that begin on a cache line, and share no line with another array.

    That keeps vector loads aligned, and avoids false sharing between threads.
    """
    size = math.prod(shape)
    buffer = np.zeros(size + 2 * LINE, np.float32)
    start = -buffer.ctypes.data // 4 % LINE
    return buffer[start : start + size].reshape(shape)


def _prefetch(
    typing_context: Context, array: types.Array, index: types.Integer
) -> tuple[Signature, Callable[..., None]]:
    """Hint that `array.flat[index]` will soon be read. An index out of bounds does no harm."""

    def codegen(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        address, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address], function_type)
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), address)
        builder.call(hint, [item, int32(_FOR_READING), int32(_KEEP_NEAR), int32(_DATA)])

    return types.void(array, types.int64), codegen


prefetch = intrinsic(_prefetch)
