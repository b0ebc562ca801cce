"""Which version of a user's code a run had: a hash of each of the user's modules."""

from __future__ import annotations

import functools
import hashlib
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..user_code import UserCode
from .folder import Run

_OURS = {"knucklebones_env", "knucklebones_training", "__main__", "__mp_main__"}
_LIBRARIES = {"site-packages", "dist-packages", Path(hashlib.__file__).parent.name}


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


class CodeWatch:
    """Hashes the named code, and what is imported from beside it. Make it before the import."""

    def __init__(self, named: Sequence[UserCode]) -> None:
        self._named, self._began, self._seen = named, time.time(), set[str]()
        self.hashes: dict[str, str] = {}  # by module, as it was when first seen
        self._doubtful: list[str] = []  # those saved so near their import that it may miss that

    def look(self) -> None:
        packages = {code.module.partition(".")[0] for code in self._named}
        ours = _OURS - (packages & {"__main__"})
        for name, module in sys.modules.copy().items() if packages else ():
            if name in self._seen or (package := name.partition(".")[0]) in ours:
                continue
            self._seen.add(name)
            # A lazy module would answer `getattr` by importing.
            with suppress(AttributeError, KeyError, TypeError, OSError):
                file = Path(object.__getattribute__(module, "__dict__")["__file__"])
                if file.suffix == ".py" and (package in packages or self._is_beside(file)):
                    self.hashes[name] = digest(file.read_bytes())
                    if self._began < file.stat().st_mtime <= time.time():
                        self._doubtful.append(name)

    def stamped(self, run: Run) -> Run:
        self.look()
        notes = [
            f"The module {name} was saved as the run was importing it, so its version is unknown."
            for name in self._doubtful
        ]
        return run | {"code": dict(self.hashes), "notes": [*run.get("notes", []), *notes]}

    def _is_beside(self, file: Path) -> bool:
        return not _LIBRARIES.intersection(file.parts) and any(
            file.is_relative_to(code.folder) for code in self._named
        )


@functools.cache
def script_watch() -> CodeWatch:
    """On the script that Python is running. A notebook has none."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    script = file and UserCode(file, str(Path(file).absolute().parent), "__main__", "")
    return CodeWatch([script] if script else [])
