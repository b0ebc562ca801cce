"""A hint to the processor, which Numba has no word for."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_FOR_READING, _KEEP_NEAR, _DATA = 0, 3, 1


def _prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Start to bring `array.flat[at]` into the cache. A place outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address], shape)
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), address)
        builder.call(hint, [item, word(_FOR_READING), word(_KEEP_NEAR), word(_DATA)])

    return types.void(array, types.int64), generate


prefetch = intrinsic(_prefetch)
