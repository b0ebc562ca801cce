"""Which version of a user's code a run had: a hash of each module that is in no library."""

from __future__ import annotations

import functools
import hashlib
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..user_code import UserCode
from .folder import Run

CONFIG = "the config "  # among a run's hashes, this comes before the name of a config's file
_OURS = {"knucklebones_env", "knucklebones_training", "__main__", "__mp_main__"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


class CodeWatch:
    """Hashes the named code, and the user's other modules. Make it before they are imported."""

    def __init__(self, named: Sequence[UserCode]) -> None:
        self._packages = {code.module.partition(".")[0] for code in named}
        self._folders = [Path(code.folder) for code in named]
        self._began, self._seen = time.time(), set[str]()
        self.hashes: dict[str, str] = {}  # by module, as it was when first seen
        self._files: dict[str, str] = {}  # by module: from the named code's folder, or absolute
        self._doubtful: list[str] = []  # those saved so near their import that it may miss that

    def look(self) -> None:
        ours = _OURS - (self._packages & {"__main__"})
        for name, module in sys.modules.copy().items() if self._packages else ():
            if name in self._seen or (package := name.partition(".")[0]) in ours:
                continue
            self._seen.add(name)
            # A lazy module would answer `getattr` by importing.
            with suppress(AttributeError, KeyError, TypeError, OSError):
                file = Path(object.__getattribute__(module, "__dict__")["__file__"]).absolute()
                if file.suffix == ".py" and (package in self._packages or not _is_library(file)):
                    self._record(name, file)

    def _record(self, name: str, file: Path) -> None:
        self.hashes[name] = digest(file.read_bytes())
        folder = next(filter(file.is_relative_to, self._folders), None)
        self._files[name] = (file.relative_to(folder) if folder else file).as_posix()
        if folder and self._began < file.stat().st_mtime <= time.time():
            self._doubtful.append(name)

    def stamped(self, run: Run) -> Run:
        self.look()
        notes = run.get("notes", []) + [
            f"The module {name} was saved as the run was importing it, so its version is unknown."
            for name in self._doubtful
        ]
        return {**run, "code": dict(self.hashes), "files": dict(self._files), "notes": notes}

    def edited_since(self, run: Run) -> Iterator[str]:
        """The modules of `run` that differ now, with those that it imported only as it went on."""
        self.look()
        for name, then in run.get("code", {}).items():
            now = self.hashes.get(name) or self._on_disk(name, run.get("files", {}).get(name), then)
            if now != then and not name.startswith(CONFIG):
                yield name

    def _on_disk(self, name: str, file: str | None, then: str) -> str | None:
        stem = name.replace(".", "/")
        places = [file] if file else [f"{stem}/__init__.py", f"{stem}.py"]
        for path in (folder / place for folder in self._folders for place in places):
            if path.is_file():
                return digest(path.read_bytes())
        # Libraries generate modules in temporary folders, so one that is gone from afar is no edit.
        return then if not file or Path(file).is_absolute() else None


def _is_library(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or file.is_relative_to(_STANDARD_LIBRARY)


@functools.cache
def script_watch() -> CodeWatch:
    """On the script that Python is running. A notebook has none."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    script = file and UserCode(file, str(Path(file).absolute().parent), "__main__", "")
    return CodeWatch([script] if script else [])
