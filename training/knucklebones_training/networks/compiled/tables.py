"""Lists of matrices for kernels, as tables of their addresses and shapes.

Given tuples of arrays, Numba would compile again for each depth of network, and slowly. A table
does not keep its matrices alive, so whoever makes one must.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic

from knucklebones_env.game.layout import Floats, Ints

Table: TypeAlias = Ints  # [matrix, 3]: its address, rows and columns


def table_of(arrays: Iterable[Floats]) -> Table:
    """A vector becomes a matrix of one row."""
    matrices = [np.atleast_2d(array) for array in arrays]
    assert all(m.dtype == np.float32 and m.flags.c_contiguous for m in matrices)
    return np.array([(m.ctypes.data, *m.shape) for m in matrices], np.int64).reshape(-1, 3)


# A compiled function cannot return a new view without reference counts, so these are intrinsics.
_MATRIX, _VECTOR = types.float32[:, ::1], types.float32[::1]


def _view(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    view, four = context.make_array(kind)(context, builder), shape[0].type(4)
    strides = [builder.mul(size, four) for size in shape[1:]] + [four]
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=four, meminfo=None
    )
    return view._getvalue()  # as Numba's guide to extensions has it


def _entry(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    table, number = (
        context.make_array(signature.args[0])(context, builder, arguments[0]),
        arguments[1],
    )
    first = builder.gep(table.data, [builder.mul(number, number.type(3))])
    address, *shape = (builder.load(builder.gep(first, [number.type(k)])) for k in range(3))
    return [
        builder.inttoptr(address, context.get_value_type(types.CPointer(types.float32))),
        *shape,
    ]


def _matrix(typing_context: Any, table: Any, number: Any) -> Any:
    """That matrix of a table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, *shape = _entry(context, builder, signature, arguments)
        return _view(context, builder, _MATRIX, data, shape)

    return _MATRIX(table, types.int64), generate


def _shaped(typing_context: Any, table: Any, number: Any, rows: Any, columns: Any) -> Any:
    """The start of that matrix's memory, in another shape."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _entry(context, builder, signature, arguments)[0]
        return _view(context, builder, _MATRIX, data, list(arguments[2:]))

    return _MATRIX(table, types.int64, types.int64, types.int64), generate


def _flat(typing_context: Any, rows: Any) -> Any:
    """Whole rows of a matrix, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(_MATRIX)(context, builder, arguments[0])
        return _view(context, builder, _VECTOR, array.data, [array.nitems])

    return _VECTOR(_MATRIX), generate


matrix, shaped, flat = map(intrinsic, (_matrix, _shaped, _flat))
