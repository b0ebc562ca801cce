"""SiLU, x * sigmoid(x), in arithmetic that the compiler can vectorise, as it cannot `np.exp`."""

from __future__ import annotations

import math

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from knucklebones_env.game.jit import inlined

from .intrinsics import Args, Intrinsic

_F = np.float32
_LOG2_E, _LIMIT, _ONE = _F(1 / math.log(2)), _F(40), _F(1)
_ROUNDER = _F(1.5 * 2**23)  # adding this rounds to a whole number, which the low bits then hold
# 2**f from -0.5 to 0.5, to a few parts in ten million.
_C0, _C1, _C2, _C3, _C4, _C5 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)


def _multiply_add(typingctx: Context, a: Type, b: Type, c: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        real = ir.FloatType()
        shape = ir.FunctionType(real, [real] * 3)
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [real], shape), args)

    return types.float32(types.float32, types.float32, types.float32), codegen


def _times_power_of_two(typingctx: Context, x: Type, rounded: Type) -> Intrinsic:
    """x * 2**n, by adding to x's exponent, where `rounded` is n + _ROUNDER."""

    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        bits, n = (builder.bitcast(each, ir.IntType(32)) for each in args)
        return builder.bitcast(builder.add(bits, builder.shl(n, n.type(23))), ir.FloatType())

    return types.float32(types.float32, types.float32), codegen


_fma, _ldexp = map(intrinsic, (_multiply_add, _times_power_of_two))


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    """1 / (1 + 2**power), where 2**power is 2**n for the nearest integer n, times a polynomial."""
    power = x * -_LOG2_E
    power = power if power < _LIMIT else _LIMIT
    power = power if power > -_LIMIT else -_LIMIT
    rounded = power + _ROUNDER
    f = power - (rounded - _ROUNDER)
    fraction = _fma(_fma(_fma(_fma(_fma(_C5, f, _C4), f, _C3), f, _C2), f, _C1), f, _C0)
    return _F(_ONE / (_ONE + _ldexp(fraction, rounded)))


@inlined
def silu(x: np.float32) -> np.float32:
    return x * _sigmoid(x)


@inlined
def silu_and_derivative(x: np.float32) -> tuple[np.float32, np.float32]:
    """silu(x), and silu'(x) = sigmoid(x) + silu(x) * (1 - sigmoid(x))."""
    sigmoid = _sigmoid(x)
    activation = x * sigmoid
    return activation, _fma(activation, _ONE - sigmoid, sigmoid)
