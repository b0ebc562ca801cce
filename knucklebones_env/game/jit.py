"""How this package compiles with Numba.

Compiled code never allocates: callers hand in every array. That lets it run without reference
counts, which would cost more than the rules do.
"""

from __future__ import annotations

import functools
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).resolve().parent.parent
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile `function` for use inside kernels alone."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the result on disk where possible."""
    compiled = numba.njit(**_OPTIONS)(function)
    # RuntimeError: neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        compiled.enable_caching()
        # Numba watches only a kernel's own file, and would keep running rules that have changed.
        with suppress(AttributeError):
            index, folder = compiled._cache._cache_file, Path(function.__code__.co_filename).parent
            index._source_stamp = (index._source_stamp, _shared_digest(folder))
    return cast(Function, compiled)


@functools.cache
def _shared_digest(folder: Path) -> str:
    """Of the files whose compiled functions a kernel in `folder` may use: its own and game/."""
    sources = [*sorted(_PACKAGE.glob("game/*.py")), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first use, once a process."""

    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("knucklebones_"):
            self.said = True
            logging.getLogger("knucklebones_env").warning(
                "Compiling Knucklebones kernels. This takes a few seconds, on first use only."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
