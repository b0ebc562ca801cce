"""Numba's cache on disk, made so that any trouble with it costs a recompile and nothing more."""

from __future__ import annotations

import functools
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_GAME = Path(__file__).resolve().parent


@functools.cache
def source_digest(folder: Path = _GAME) -> str:
    """Of the files whose compiled functions a kernel in `folder` may use: its own and game/."""
    sources = [*sorted(_GAME.glob("*.py")), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _SealedFiles:
    """Stores machine code with a hash of itself and of what it was compiled from.

    Numba would run damaged code. It also writes its index first, so after a kill, a full disk or
    a race the index can point to the code of older rules, or of other argument types.
    """

    def __init__(self, files: Any, digest: str) -> None:
        self._files, self._digest = files, digest
        # Numba watches only a kernel's own file, and would keep running rules that have changed.
        files._source_stamp = (files._source_stamp, digest)

    def _seal(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(repr((self._digest, key)).encode() + code).digest()

    def load(self, key: Any) -> Any:
        seal, code = self._files.load(key) or (b"", b"")
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code = dumps(compiled)
        entry = self._seal(key, code), code
        try:
            self._files.save(key, entry)
        except Exception:  # adding to an index means reading it
            self.flush()
            self._files.save(key, entry)

    def flush(self) -> None:
        self._files.flush()


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = source_digest(Path(function.__code__.co_filename).parent)
        self._cache_file: Any = _SealedFiles(self._cache_file, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
