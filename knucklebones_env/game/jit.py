"""The two Numba decorators that the project compiles with: `kernel` and `inlined`.

Compiled code never allocates: callers hand in every array, outputs included. That lets it run
without Numba's reference counting, which would cost more than the rules do. It also releases the
GIL, and checks neither bounds nor division by zero.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import CPUDispatcher

from ..errors import InputError, log
from .cache import cache_root, cached

Function = TypeVar("Function", bound=Callable[..., object])

_QUIET_SECONDS = 600
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _KernelOnly(CPUDispatcher):  # type: ignore[misc]
    """To compile faster it has no entry for Python, so an ordinary call would crash the process."""

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            f"{self.py_func.__name__} is compiled for use inside kernels. Call it from a function "
            "marked @kernel, or use State, which has the rules for Python."
        )


def inlined(function: Function) -> Function:
    """Compile a function that is inlined into kernels. Python cannot call it."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        compiled.__class__ = _KernelOnly
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the result on disk where possible."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _needs_compiling)
    return cast(Function, cached(function, _OPTIONS) or numba.njit(**_OPTIONS)(function))


def _needs_compiling(*arguments: object) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, and Knucklebones cannot run uncompiled: its kernels rely on "
        "Numba's structs and integer arithmetic. Unset NUMBA_DISABLE_JIT."
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Logs why a first use pauses. It does so once, though several commands in a row compile."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("knucklebones_"):
            self.announced = True
            if not _compiled_recently():
                log.warning(
                    "Compiling Knucklebones kernels. Each takes a few seconds, on first use only."
                )

    def on_end(self, ended: event.Event) -> None:
        pass


def _compiled_recently() -> bool:
    """Whether a process has just begun to compile into this cache. Marks it for the next one."""
    recent, marker = False, cache_root() / "compiling"
    with suppress(OSError):
        recent = marker.exists() and abs(time.time() - marker.stat().st_mtime) < _QUIET_SECONDS
        marker.touch()
    return recent


event.register("numba:compile", _CompileNotice())
