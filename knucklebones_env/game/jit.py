"""How this package compiles with Numba.

Compiled code never allocates: callers hand in every array. That lets it run without reference
counts, which would cost more than the rules do.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import event

from ..errors import InputError, log
from .cache import cache_root, cached

Function = TypeVar("Function", bound=Callable[..., Any])

_QUIET_SECONDS = 600
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile `function` for use inside kernels alone."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the result on disk where possible."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _needs_compiling)
    return cast(Function, cached(function, _OPTIONS) or numba.njit(**_OPTIONS)(function))


def _needs_compiling(*arguments: Any) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, and Knucklebones cannot run uncompiled: its kernels rely on "
        "Numba's structs and integer arithmetic. Unset NUMBA_DISABLE_JIT."
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first use: once, though several commands in a row may compile."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("knucklebones_"):
            self.announced = True
            if not _compiled_recently():
                log.warning(
                    "Compiling Knucklebones kernels. Each takes a few seconds, on first use only."
                )

    def on_end(self, ended: Any) -> None:
        pass


def _compiled_recently() -> bool:
    """Whether another process has just compiled these same rules. Leaves word for the next."""
    recent, marker = False, cache_root() / "compiling"
    with suppress(OSError):
        recent = marker.exists() and abs(time.time() - marker.stat().st_mtime) < _QUIET_SECONDS
        marker.touch()
    return recent


event.register("numba:compile", _CompileNotice())
