"""The hidden file in which a write is drafted.

Each target has one draft, which its writer holds for as long as it lives. So a draft that is held
means a second writer, and one that is not was left by a kill.
"""

from __future__ import annotations

import functools
import itertools
import os
import re
import shutil
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

from .errors import InputError, LockedFileError

_NAME = re.compile(r"\.(.+)\.([0-9a-f]{8})\.tmp", re.DOTALL)
_LONGEST = 50  # characters of the target's name: at 4 bytes each, a draft's name still fits
_PAUSES = (0.01, 0.03, 0.1, 0.3)  # virus scanners and indexers let go of a file within moments


def is_draft(path: str | Path) -> bool:
    return _NAME.fullmatch(Path(path).name) is not None


def _draft_name(name: str) -> str:
    return f".{name[:_LONGEST]}.{zlib.crc32(os.fsencode(name)):08x}.tmp"


if sys.platform == "win32":

    def _hold(stream: BinaryIO, path: Path) -> bool:
        return True  # a file that is open cannot be deleted

    def _remove_if_abandoned(path: Path) -> None:
        with suppress(OSError):
            path.unlink()

else:
    import fcntl

    def _hold(stream: BinaryIO, path: Path) -> bool:
        """Lock `stream`, and say whether that worked and it is still the file at `path`."""
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:  # some network file systems have no locks
            pass
        return _is_at(stream, path)

    def _remove_if_abandoned(path: Path) -> None:
        with suppress(OSError), path.open("r+b") as stream:
            if _hold(stream, path):
                path.unlink()


def _is_at(stream: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except FileNotFoundError:
        return False


@functools.lru_cache(maxsize=1024)
def _tidy_once(folder: Path) -> None:
    """Remove abandoned drafts. The checksum in a name tells ours from other programs' files."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if (found := _NAME.fullmatch(name)) and name == _draft_name(found[1]):
                _remove_if_abandoned(folder / name)


class Draft:
    """A context in which `stream` is written. It is thrown away unless it is published."""

    def __init__(self, target: Path) -> None:
        self._target, self._path = target, target.with_name(_draft_name(target.name))
        self._published = False

    def __enter__(self) -> Self:
        _tidy_once(self._target.parent)
        for pause in (0, 0.01, 0.03):  # whoever is tidying holds a draft for an instant
            time.sleep(pause)
            _remove_if_abandoned(self._path)
            with suppress(FileExistsError):
                self.stream: BinaryIO = self._path.open("xb")
                if _hold(self.stream, self._path):
                    return self
                self.stream.close()
        raise self._contested()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.stream.close()
        if not self._published:
            _remove_if_abandoned(self._path)

    def publish(self) -> None:
        """Put the draft in the target's place, with the target's permissions."""
        self.stream.flush()
        os.fsync(self.stream.fileno())
        if not _is_at(self.stream, self._path):  # where there are no locks, the later writer wins
            raise self._contested()
        if sys.platform == "win32":
            self.stream.close()
        else:
            with suppress(OSError):
                shutil.copymode(self._target, self._path)
        for pause in _PAUSES:
            with suppress(PermissionError):
                return self._move_to(self._target)
            time.sleep(pause)
        names = (self._target.with_stem(f"{self._target.stem}-new{n}") for n in itertools.count(1))
        spare = next(name for name in names if not name.exists())
        self._move_to(spare)
        error = LockedFileError(
            f"{self._target} cannot be replaced: another program has it open, or it is protected. "
            f"The new version is {spare}. Close that program."
        )
        error.kept = spare
        raise error

    def _move_to(self, path: Path) -> None:
        os.replace(self._path, path)
        self._published = True

    def _contested(self) -> InputError:
        return InputError(
            f"Another process is already writing {self._target}. "
            "Wait for it to finish, or choose another name."
        )
