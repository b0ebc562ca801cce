"""Hashes the user's source files, so that one method's score never mixes two versions of its code.

The user's code is the package that they named, and every imported module that is neither installed
nor in the standard library.
"""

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

CONFIG_PREFIX = "the config "  # among a run's hashes, this comes before the name of a config's file
_IGNORED = {"knucklebones_env", "knucklebones_training", "__main__", "__mp_main__"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


class CodeWatch:
    """Keeps a hash of each of the user's modules that this process imports.

    `named` is the code that the user pointed to, such as `my_learner:learn`. Make the watch before
    importing it: only then can it notice a file that is saved during the import.
    """

    def __init__(self, named: Sequence[UserCode]) -> None:
        self._packages = {code.module.partition(".")[0] for code in named}
        self._folders = [Path(code.folder) for code in named]
        self._start_time, self._seen = time.time(), set[str]()
        self.hashes: dict[str, str] = {}  # by module, as it was when first seen
        self._files: dict[str, str] = {}  # by module: relative to a named folder, or absolute
        self._uncertain: list[str] = []  # saved between the watch's start and their hashing

    def scan(self) -> None:
        """Hash the user's modules that have been imported since the last call."""
        ignored = _IGNORED - (self._packages & {"__main__"})
        for name, module in sys.modules.copy().items() if self._packages else ():
            if name in self._seen or (package := name.partition(".")[0]) in ignored:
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
        if folder and self._start_time < file.stat().st_mtime <= time.time():
            self._uncertain.append(name)

    def with_hashes(self, run: Run) -> Run:
        """A copy of `run` with its `code` and `files`, and a note for each uncertain hash."""
        self.scan()
        notes = run.get("notes", []) + [
            f"The module {name} was saved as the run was importing it, so its version is unknown."
            for name in self._uncertain
        ]
        return {**run, "code": dict(self.hashes), "files": dict(self._files), "notes": notes}

    def edited_since(self, run: Run) -> Iterator[str]:
        """The modules whose source has changed since `run` was made.

        A module that the run imported and this process has not is hashed from its file.
        """
        self.scan()
        for name, stored in run.get("code", {}).items():
            file = run.get("files", {}).get(name)
            current = self.hashes.get(name) or self._hash_on_disk(name, file, stored)
            if current != stored and not name.startswith(CONFIG_PREFIX):
                yield name

    def _hash_on_disk(self, name: str, file: str | None, stored: str) -> str | None:
        stem = name.replace(".", "/")
        candidates = [file] if file else [f"{stem}/__init__.py", f"{stem}.py"]
        for path in (folder / candidate for folder in self._folders for candidate in candidates):
            if path.is_file():
                return digest(path.read_bytes())
        # A missing file is an edit only within the user's folders, since libraries generate modules
        # in temporary ones.
        return stored if not file or Path(file).is_absolute() else None


def _is_library(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or file.is_relative_to(_STANDARD_LIBRARY)


@functools.cache
def script_watch() -> CodeWatch:
    """This process's watch on its main script, for `RunLogger`. In a notebook it sees nothing."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    script = file and UserCode(file, str(Path(file).absolute().parent), "__main__", "")
    return CodeWatch([script] if script else [])
