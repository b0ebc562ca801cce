"""Lists of matrices for kernels, as tables of their addresses and shapes.

Given tuples of arrays, Numba would compile again for each depth of network, and slowly. A table
does not keep its matrices alive, so whoever makes one must.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from knucklebones_env.game.layout import Floats, Ints

from .intrinsics import Args, Intrinsic

MatrixTable: TypeAlias = Ints  # [matrix, 3]: its address, rows and columns


def table_of(arrays: Iterable[Floats]) -> MatrixTable:
    """The table of C-contiguous float32 arrays. A vector becomes a matrix of one row."""
    matrices = [np.atleast_2d(array) for array in arrays]
    assert all(m.dtype == np.float32 and m.flags.c_contiguous for m in matrices)
    return np.array([(m.ctypes.data, *m.shape) for m in matrices], np.int64).reshape(-1, 3)


# A compiled function cannot return a new view without reference counts, so these are intrinsics.
_MATRIX, _VECTOR = types.float32[:, ::1], types.float32[::1]


def _view(context: BaseContext, builder: IRBuilder, kind: Type, data: Value, shape: Args) -> Value:
    view, four = context.make_array(kind)(context, builder), shape[0].type(4)
    strides = [builder.mul(size, four) for size in shape[1:]] + [four]
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=four, meminfo=None
    )
    return view._getvalue()  # as Numba's guide to extensions has it


def _entry(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> list[Value]:
    """The data pointer, rows and columns of the matrix `table[number]`."""
    table, number = context.make_array(sig.args[0])(context, builder, args[0]), args[1]
    first = builder.gep(table.data, [builder.mul(number, number.type(3))])
    address, *shape = (builder.load(builder.gep(first, [number.type(k)])) for k in range(3))
    return [
        builder.inttoptr(address, context.get_value_type(types.CPointer(types.float32))),
        *shape,
    ]


def _matrix(typingctx: Context, table: Type, number: Type) -> Intrinsic:
    """`matrix(table, number)`: a view of that matrix."""

    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        data, *shape = _entry(context, builder, sig, args)
        return _view(context, builder, _MATRIX, data, shape)

    return _MATRIX(table, types.int64), codegen


def _shaped(typingctx: Context, table: Type, number: Type, rows: Type, columns: Type) -> Intrinsic:
    """`shaped(table, number, rows, columns)`: the start of its memory, in another shape."""

    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        data = _entry(context, builder, sig, args)[0]
        return _view(context, builder, _MATRIX, data, list(args[2:]))

    return _MATRIX(table, types.int64, types.int64, types.int64), codegen


def _flat(typingctx: Context, rows: Type) -> Intrinsic:
    """`flat(rows)`: a view of consecutive rows of a matrix, as one vector."""

    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        array = context.make_array(_MATRIX)(context, builder, args[0])
        return _view(context, builder, _VECTOR, array.data, [array.nitems])

    return _VECTOR(_MATRIX), codegen


matrix, shaped, flat = map(intrinsic, (_matrix, _shaped, _flat))
