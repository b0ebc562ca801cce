"""Types for Numba intrinsics, which emit LLVM IR where a kernel cannot say a thing in Python.

An intrinsic is called with the Numba types of its arguments. It gives its signature, and a
`codegen` function that emits the instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite.ir import IRBuilder, Value
from numba.core.base import BaseContext
from numba.core.typing import Signature

Args: TypeAlias = Sequence[Value]
Intrinsic: TypeAlias = tuple[
    Signature, Callable[[BaseContext, IRBuilder, Signature, Args], Value | None]
]
