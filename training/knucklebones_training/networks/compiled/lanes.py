"""SIMD vectors of LANES floats, which stay in registers while a kernel adds rows to them.

`load(array, row, column)` and `store(array, row, column, lanes)` move one, and `plus` adds two.
Arrays must be C-contiguous float32, and no index is checked.
"""

from __future__ import annotations

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

from .intrinsics import Args, Intrinsic

LANES = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
    """A pointer to the vector that begins at `array[row, column]`."""
    array = context.make_array(sig.args[0])(context, builder, args[0])
    at = builder.add(builder.mul(args[1], builder.extract_value(array.shape, 1)), args[2])
    return builder.bitcast(builder.gep(array.data, [at]), _VECTOR.as_pointer())


def _load(typingctx: Context, array: Type, row: Type, column: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        return builder.load(_address(context, builder, sig, args), align=4)

    return _LANES(array, types.int64, types.int64), codegen


def _store(typingctx: Context, array: Type, row: Type, column: Type, lanes: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> None:
        builder.store(args[3], _address(context, builder, sig, args), align=4)

    return types.void(array, types.int64, types.int64, _LANES), codegen


def _plus(typingctx: Context, one: Type, other: Type) -> Intrinsic:
    return _LANES(_LANES, _LANES), lambda context, builder, _, terms: builder.fadd(*terms)


load, store, plus = map(intrinsic, (_load, _store, _plus))
