"""An on-disk cache of compiled kernels that is invalidated whenever their source changes.

Numba's own `cache=True` watches only the file that defines a kernel, so it would keep running stale
code after a change to a function that the kernel inlines. Here the cache folder is named by two
digests: one of all of game/, and one of the kernel's file and the modules that it imports.
"""

from __future__ import annotations

import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, cast

import filelock
import numba
import platformdirs

_GAME = Path(__file__).resolve().parent
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# Besides game/, the modules whose functions and constants a kernel can use.
_KERNEL_DEPENDENCY = re.compile(r"knucklebones_\w+\.(?!game\.)\w+\..+")


def cache_root() -> Path:
    """The folder of kernels for this source of game/, this Numba and this Python."""
    base = numba.config.CACHE_DIR or platformdirs.user_cache_path("knucklebones")
    return Path(base, f"kernels-{_rules_digest()}")


def cached(
    function: Callable[..., object], options: Mapping[str, object]
) -> Callable[..., object] | None:
    """`numba.njit(cache=True, **options)(function)` in our folder. None if that is not writable."""
    namespace = function.__globals__
    folder = cache_root() / _imports_digest(namespace["__file__"], namespace["__package__"])
    user_cache_dir = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)  # Numba reads this when it decorates, and never after
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except (RuntimeError, OSError):
        return None
    finally:
        numba.config.CACHE_DIR = user_cache_dir
    cache_path = Path(compiled.stats.cache_path)  # which Numba names for the source's path
    if cache_path.parent != folder:
        return None
    # Copies of one source share their kernels. An older Numba would tell them apart by date.
    if numba.version_info.short >= (0, 68):
        with suppress(OSError):
            cache_path.rmdir()
            cache_path.symlink_to(".", target_is_directory=True)
    stem = cache_path / f"{Path(namespace['__file__']).stem}.{function.__name__}"
    compiled.compile = functools.partial(_compile_checked, compiled.compile, stem)
    return cast(Callable[..., object], compiled)


def _compile_checked(
    compile_or_load: Callable[[object], object], stem: Path, signature: object
) -> object:
    """Wraps a dispatcher's `compile`, to delete cached files that fail their checksum.

    Numba would load damaged machine code and run it. The file lock lets one process compile while
    the others wait, and then load what it has saved.
    """
    checksum, pattern = Path(f"{stem}.sum"), f"{stem.name}-*"
    with ExitStack() as locks:
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            locks.enter_context(filelock.FileLock(f"{stem}.lock", timeout=120))
        with suppress(OSError):
            actual = _digest(stem.parent.glob(pattern)).encode()
            if not checksum.exists() or checksum.read_bytes() != actual:
                for file in list(stem.parent.glob(pattern)):
                    file.unlink()
        try:
            entry = compile_or_load(signature)
        except OSError:  # it has compiled, and the disk is full
            return compile_or_load(signature)
        with suppress(OSError):
            checksum.write_text(_digest(stem.parent.glob(pattern)))
        return entry


@functools.cache
def _rules_digest() -> str:
    return _digest(_GAME.glob("*.py"), f"{numba.__version__} {sys.implementation.cache_tag}")


@functools.cache
def _imports_digest(file: str, package: str) -> str:
    """A digest of `file` and of its kernel dependencies, through top-level `from` imports."""
    packages, queue = {file: package}, [file]
    for path in queue:
        for origin, names in _IMPORT.findall(Path(path).read_text("utf-8")):
            origin = resolve_name(origin, packages[path])
            for name in (origin, *(f"{origin}.{inner}" for inner in re.findall(r"\w+", names))):
                module: Any = _KERNEL_DEPENDENCY.fullmatch(name) and sys.modules.get(name)
                if module and module.__file__ not in packages:
                    packages[module.__file__] = module.__package__
                    queue.append(module.__file__)
    return _digest(map(Path, packages))


def _digest(files: Iterable[Path], salt: str = "") -> str:
    parts = sorted((file.name, hashlib.sha256(file.read_bytes()).digest()) for file in files)
    return hashlib.sha256(repr((salt, parts)).encode()).hexdigest()[:16]
