"""Solves a game from start to finish: checks, sweeps, saves, and the finished table."""

from __future__ import annotations

import os
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..errors import InputError, log
from ..files import exclusive, naming
from ..game.options import MAX_FACES, Rules
from ..machine import cores, gigabytes, require_memory
from ..progress import Advance
from .jobs import ClassicJob, Job, VariationJob, memory_for, tasks
from .size import plain_zeros, require_solvable
from .storage import (
    BRICK,
    HEADER_BYTES,
    DamagedTableError,
    Header,
    as_rules,
    brick_checksums,
    draft_path,
    table_path,
)
from .stored import AnyTable, open_table, table_type

_SMALLER = "or solve a smaller game with --faces."


def solve(
    rules: Rules | int = MAX_FACES, *, save_every: float = 60, report: Advance | None = None
) -> AnyTable:
    """Solve a game into the per-user folder, unless a sound table is already there.

    A number for `rules` means the classic game with that many faces. Progress is saved every
    `save_every` seconds and on Ctrl-C, and the next call goes on from it.
    """
    rules = as_rules(rules)
    require_solvable(rules)
    named = table_path(rules)
    path = Path(os.path.realpath(named))
    path.parent.mkdir(parents=True, exist_ok=True)
    refusal = f"Another solve is already writing {named}. Wait for it to finish, or stop it first."
    with exclusive(path.with_suffix(".lock"), refusal):
        if path.exists():
            try:
                table_type(rules)(named, rules).check()
                return open_table(rules)
            except DamagedTableError:
                log.warning("The table %s is damaged, so it is solved again.", named)
            path.unlink()
        with ThreadPoolExecutor(cores()) as pool:
            _Solve(rules, path, pool).run(save_every, report or (lambda *_: None))
        return open_table(rules)


class _Solve:
    """Value iteration reaches the same answer from any start.

    So a save can overwrite the last one in place: one that is cut short leaves a mix of older and
    newer values, which is as good a start as either. That halves the disk space needed.
    """

    def __init__(self, rules: Rules, path: Path, pool: ThreadPoolExecutor) -> None:
        self.rules, self.path, self.pool = rules, path, pool
        self.draft = draft_path(rules)
        purpose = f"Solving {rules.faces} faces" if rules.classic else f"Solving '{rules}'"
        require_memory(memory_for(rules), purpose, f"Close other programs, {_SMALLER}")
        self.job: Job = ClassicJob(rules) if rules.classic else VariationJob(rules)
        self._require_disk(purpose)
        self.cells = plain_zeros((self.job.bricks * BRICK,), self.job.dtype)
        self.sweeps = 0

    def run(self, save_every: float, report: Advance) -> None:
        job, expected = self.job, self.job.expected_sweeps
        if not self._resume():
            report(0, expected, "first guess")
            job.guess(self.cells, self.pool.map)
        saved_at, first = time.monotonic(), self.sweeps
        try:
            for remark in job.sweeps(self.cells, self.pool.map):
                expected = max(expected, self.sweeps + 1)
                if self.sweeps > first and time.monotonic() - saved_at >= save_every:
                    report(self.sweeps, expected, "saving")
                    self._save(Header.of(self.rules, self.sweeps))
                    saved_at = time.monotonic()
                report(self.sweeps, expected, remark)
                self.sweeps += 1
        except KeyboardInterrupt:
            self.pool.shutdown(cancel_futures=True)
            log.warning("Saving. Run the same command to go on from sweep %d.", self.sweeps)
            self._save(Header.of(self.rules, self.sweeps))
            raise
        report(self.sweeps, self.sweeps, "writing the table")
        self._finish()

    def _require_disk(self, purpose: str) -> None:
        needed = self.job.bricks * (BRICK * self.job.dtype.itemsize + 8)
        taken = self.draft.stat().st_size if self.draft.exists() else 0
        free = shutil.disk_usage(self.path.parent).free + taken
        if needed > free:
            raise InputError(
                f"{purpose} needs {gigabytes(needed)} of disk in {self.path.parent}, and "
                f"{gigabytes(free)} is free. Make room, point KNUCKLEBONES_HOME at another disk, "
                f"{_SMALLER}"
            )

    def _resume(self) -> bool:
        header = Header.read(self.draft) if self.draft.exists() else None
        if header is None or not header.fits(self.rules):
            return False
        with self.draft.open("rb") as stream:
            stream.seek(HEADER_BYTES)
            if stream.readinto(self.cells.data) != self.cells.nbytes:
                return False
        np.minimum(self.cells, self.job.one, out=self.cells)
        self.sweeps = header.sweeps
        log.warning("Going on from the save after sweep %d.", self.sweeps)
        return True

    def _save(self, header: Header, tail: bytes = b"") -> None:
        self.draft.touch()
        with naming(self.draft), self.draft.open("r+b") as stream:
            # The header goes last, so that it never describes values that are not on disk.
            for at, parts in ((HEADER_BYTES, (self.cells.data, tail)), (0, (header.to_bytes(),))):
                stream.seek(at)
                stream.writelines(parts)
                stream.flush()
                os.fsync(stream.fileno())
            stream.truncate(HEADER_BYTES + self.cells.nbytes + len(tail))

    def _finish(self) -> None:
        def task(first: int, last: int) -> bytes:
            return brick_checksums(self.cells, range(first, last)).tobytes()

        checksums = b"".join(self.pool.map(task, *tasks(self.job.bricks)))
        found = {"bellman_error": self.job.bellman_error, "checksum": zlib.crc32(checksums)}
        self._save(Header.of(self.rules, self.sweeps, complete=True, **found), checksums)
        self.draft.replace(self.path)
