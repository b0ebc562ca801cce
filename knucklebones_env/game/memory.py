"""Cache-aligned arrays and a prefetch instruction, neither of which Numba offers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .layout import Floats

LINE = 16  # numbers of four bytes in a line of the cache
_FOR_READING, _KEEP_NEAR, _DATA = 0, 3, 1


def aligned(*shape: int) -> Floats:
    """Zeros on cache lines of their own: no vector load straddles two, and no threads share one."""
    size = math.prod(shape)
    buffer = np.zeros(size + 2 * LINE, np.float32)
    start = -buffer.ctypes.data // 4 % LINE
    return buffer[start : start + size].reshape(shape)


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to bring `array.flat[at]` into the cache. A place outside the array does no harm."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address], function_type)
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), address)
        builder.call(hint, [item, int32(_FOR_READING), int32(_KEEP_NEAR), int32(_DATA)])

    return types.void(array, types.int64), codegen


prefetch = intrinsic(_prefetch)
