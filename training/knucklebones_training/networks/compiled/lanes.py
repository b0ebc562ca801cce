"""What kernels cannot say in plain Python: a run of floats held in registers, and a prefetch.

Arrays are contiguous, and no index is checked.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64
_VECTOR, _INT, _BYTES = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32), ir.IntType(8)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    """Of `array[row]`, plus `column` entries."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = arguments[1:3]
    if signature.args[0].ndim == 2:
        row = builder.mul(row, builder.extract_value(array.shape, 1))
    return builder.bitcast(builder.gep(array.data, [builder.add(row, column)]), of.as_pointer())


def _load(typing_context: Any, array: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=4)

    return _LANES(array, types.int64, types.int64), generate


def _store(typing_context: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = _address(context, builder, signature, arguments, _VECTOR)
        builder.store(arguments[3], at, align=4)

    return types.void(array, types.int64, types.int64, _LANES), generate


def _plus(typing_context: Any, one: Any, other: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda context, builder, _, terms: builder.fadd(*terms)


def _prefetch(typing_context: Any, array: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = _address(context, builder, signature, arguments, _BYTES)
        kind = ir.FunctionType(ir.VoidType(), [at.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [at, _INT(0), _INT(3), _INT(1)])  # data to read, into every cache

    return types.void(array, types.int64, types.int64), generate


load, store, plus, prefetch = map(intrinsic, (_load, _store, _plus, _prefetch))
