"""Solves a game from start to finish: checks, sweeps, saves, and the finished table."""

from __future__ import annotations

import logging
import mmap
import os
import shutil
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..errors import InputError, whole_number
from ..files import exclusive
from ..game.options import MAX_FACES
from ..machine import cores, gigabytes, require_memory
from .index import BRICK, Cells, index
from .sweep import Progress, Scratch, guess, sweep
from .table import (
    HEADER_BYTES,
    DamagedTableError,
    Header,
    Table,
    brick_checksums,
    number_format,
    table_path,
)

Report = Callable[[float, float, str], None]  # sweeps done, sweeps expected in all, and a remark
Result = TypeVar("Result")

_TASK = 256  # bricks that a thread takes at a time
_OVERHEAD = 300_000_000  # bytes for Python, Numba and the index
_USUAL_SWEEPS = {2: 510, 3: 150, 4: 68, 5: 43, 6: 38}  # for the ETA alone
_SMALLER = "or solve a smaller game with --faces."
_log = logging.getLogger("knucklebones_env")


def solve(faces: int = MAX_FACES, *, save_every: float = 60, report: Report | None = None) -> Table:
    """Solve the classic game into the per-user folder, unless a sound table is already there.

    Progress is saved every `save_every` seconds and on Ctrl-C, and the next call goes on from it.
    """
    path = table_path(whole_number("faces", faces, 2, MAX_FACES))
    path.parent.mkdir(parents=True, exist_ok=True)
    refusal = f"Another solve is already writing {path}. Wait for it to finish, or stop it first."
    with exclusive(path.with_suffix(".lock"), refusal):
        if path.exists():
            try:
                Table(path, faces).check()
                return Table.open(faces)
            except DamagedTableError:
                _log.warning("The table %s is damaged, so it is solved again.", path)
            path.unlink()
        with ThreadPoolExecutor(cores()) as pool:
            _Solve(faces, path, pool).run(save_every, report or (lambda *_: None))
        return Table.open(faces)


class _Solve:
    """Value iteration reaches the same answer from any start.

    So a save can overwrite the last one in place: one that is cut short leaves a mix of older and
    newer values, which is as good a start as either. That halves the disk space needed.
    """

    def __init__(self, faces: int, path: Path, pool: ThreadPoolExecutor) -> None:
        self.faces, self.path, self.pool = faces, path, pool
        self.draft = path.with_suffix(".partial")
        self.index = index(faces)
        self.bricks = len(self.index.tiles)
        dtype, self.one = number_format(faces)
        size = self.bricks * BRICK * dtype.itemsize
        self._require_room(size)
        self.cells: Cells = np.frombuffer(_plain_memory(size), dtype)
        self.progress = Progress(
            np.zeros(self.bricks, np.int32), np.full(self.bricks, -1, np.int32)
        )
        self.sweeps = 0

    def run(self, save_every: float, report: Report) -> None:
        expected = _USUAL_SWEEPS[self.faces]
        if not self._resume():
            report(0, expected, "first guess")
            self._over_bricks(partial(guess, self.cells, self.index, self.one))
        saved_at, changes = time.monotonic(), self.cells.size
        try:
            while changes:
                report(self.sweeps, expected, f"{changes:,} values changed")
                changes = sum(self._over_bricks(self._sweep))
                self.sweeps += 1
                expected = max(expected, self.sweeps + 1)
                if changes and time.monotonic() - saved_at >= save_every:
                    report(self.sweeps, expected, "saving")
                    self._save(Header(self.faces, self.sweeps, complete=False))
                    saved_at = time.monotonic()
        except KeyboardInterrupt:
            self.pool.shutdown(cancel_futures=True)
            _log.warning("Saving. Run the same command to go on from sweep %d.", self.sweeps)
            self._save(Header(self.faces, self.sweeps, complete=False))
            raise
        report(self.sweeps, self.sweeps, "writing the table")
        self._finish()

    def _over_bricks(self, task: Callable[[int, int], Result]) -> list[Result]:
        firsts = range(0, self.bricks, _TASK)
        return list(self.pool.map(task, firsts, [min(f + _TASK, self.bricks) for f in firsts]))

    def _sweep(self, first: int, last: int) -> int:
        scratch, number = Scratch.of(self.cells.dtype), self.sweeps + 1
        return sweep(self.cells, self.index, self.one, first, last, number, self.progress, scratch)

    def _require_room(self, size: int) -> None:
        purpose = f"Solving {self.faces} faces"
        require_memory(size + _OVERHEAD, purpose, f"Close other programs, {_SMALLER}")
        taken = self.draft.stat().st_size if self.draft.exists() else 0
        free, needed = shutil.disk_usage(self.path.parent).free + taken, size + 8 * self.bricks
        if needed > free:
            raise InputError(
                f"{purpose} needs {gigabytes(needed)} of disk in {self.path.parent}, and "
                f"{gigabytes(free)} is free. Make room, point KNUCKLEBONES_HOME at another disk, "
                f"{_SMALLER}"
            )

    def _resume(self) -> bool:
        header = Header.read(self.draft) if self.draft.exists() else None
        if header is None or header.faces != self.faces:
            return False
        with self.draft.open("rb") as stream:
            stream.seek(HEADER_BYTES)
            if stream.readinto(self.cells.data) != self.cells.nbytes:
                return False
        np.minimum(self.cells, self.one, out=self.cells)
        self.sweeps = header.sweeps
        _log.warning("Going on from the save after sweep %d.", self.sweeps)
        return True

    def _save(self, header: Header, tail: bytes = b"") -> None:
        self.draft.touch()
        with self.draft.open("r+b") as stream:
            # The header goes last, so that it never describes values that are not on disk.
            for at, parts in ((HEADER_BYTES, (self.cells.data, tail)), (0, (header.to_bytes(),))):
                stream.seek(at)
                stream.writelines(parts)
                stream.flush()
                os.fsync(stream.fileno())
            stream.truncate(HEADER_BYTES + self.cells.nbytes + len(tail))

    def _finish(self) -> None:
        parts = self._over_bricks(lambda a, b: brick_checksums(self.cells, range(a, b)).tobytes())
        checksums = b"".join(parts)
        error = int(self.progress.error.max()) / (self.one * self.faces)
        self._save(Header(self.faces, self.sweeps, True, error, zlib.crc32(checksums)), checksums)
        self.draft.replace(self.path)


def _plain_memory(size: int) -> mmap.mmap:
    """Memory on ordinary pages. NumPy would ask for huge ones, which has taken a machine down."""
    try:
        if hasattr(mmap, "MAP_PRIVATE"):
            return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        return mmap.mmap(-1, size)
    except (OSError, MemoryError) as error:
        raise InputError(
            f"The system refused {gigabytes(size)} of memory ({error}). Raise its limit, {_SMALLER}"
        ) from None
