"""Solves a game from start to finish: checks memory and disk, sweeps, and writes the table."""

from __future__ import annotations

import os
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, log
from ..files import exclusive, naming
from ..game.options import MAX_FACES, Rules
from ..machine import cores, gigabytes, require_memory
from ..progress import Advance
from .backends import Backend, ClassicBackend, GeneralBackend, brick_ranges, memory_needed
from .size import require_solvable, zeros_without_huge_pages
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
    """Solve a game into the per-user folder and open its table. An undamaged table is reused.

    A number for `rules` means the classic game with that many faces. Progress is saved on Ctrl-C,
    and between sweeps once `save_every` seconds have passed. The next call resumes from it.
    `report` is called with the sweeps done, the sweeps expected and a message.
    """
    rules = as_rules(rules)
    require_solvable(rules)
    named = table_path(rules)  # which may be a link to another disk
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
            _SolveRun(rules, path, pool).run(save_every, report or (lambda *_: None))
        return open_table(rules)


class _SolveRun:
    """One solve, which holds the table in memory and saves it to a draft file.

    Each save overwrites the last in place, which halves the disk space needed. That is safe because
    value iteration converges from any start: a save that is cut short leaves a mix of older and
    newer values, which is as good a start as either. The finished draft is renamed to be the table.
    """

    def __init__(self, rules: Rules, path: Path, pool: ThreadPoolExecutor) -> None:
        self.rules, self.path, self.pool = rules, path, pool
        self.draft = draft_path(rules)
        purpose = f"Solving {rules.faces} faces" if rules.classic else f"Solving '{rules}'"
        require_memory(memory_needed(rules), purpose, f"Close other programs, {_SMALLER}")
        self.backend: Backend = ClassicBackend(rules) if rules.classic else GeneralBackend(rules)
        self._require_disk(purpose)
        self.table = zeros_without_huge_pages((self.backend.bricks * BRICK,), self.backend.dtype)
        self.sweeps = 0

    def run(self, save_every: float, report: Advance) -> None:
        backend, expected = self.backend, self.backend.expected_sweeps
        if not self._resume():
            report(0, expected, "first guess")
            backend.initialize(self.table, self.pool.map)
        saved_at, first_sweep = time.monotonic(), self.sweeps
        try:
            for message in backend.sweeps(self.table, self.pool.map):
                expected = max(expected, self.sweeps + 1)
                if self.sweeps > first_sweep and time.monotonic() - saved_at >= save_every:
                    report(self.sweeps, expected, "saving")
                    self._save(Header.of(self.rules, self.sweeps))
                    saved_at = time.monotonic()
                report(self.sweeps, expected, message)
                self.sweeps += 1
        except KeyboardInterrupt:
            self.pool.shutdown(cancel_futures=True)
            log.warning("Saving. Run the same command to go on from sweep %d.", self.sweeps)
            self._save(Header.of(self.rules, self.sweeps))
            raise
        report(self.sweeps, self.sweeps, "writing the table")
        self._finish()

    def _require_disk(self, purpose: str) -> None:
        needed = self.backend.bricks * (BRICK * self.backend.dtype.itemsize + 8)
        taken = self.draft.stat().st_size if self.draft.exists() else 0
        free = shutil.disk_usage(self.path.parent).free + taken
        if needed > free:
            raise InputError(
                f"{purpose} needs {gigabytes(needed)} of disk in {self.path.parent}, and "
                f"{gigabytes(free)} is free. Make room, point KNUCKLEBONES_HOME at another disk, "
                f"{_SMALLER}"
            )

    def _resume(self) -> bool:
        """Load the draft, if it is whole and of these rules, and return whether it was."""
        header = Header.read(self.draft) if self.draft.exists() else None
        if header is None or not header.fits(self.rules):
            return False
        with self.draft.open("rb") as stream:
            stream.seek(HEADER_BYTES)
            if stream.readinto(self.table.data) != self.table.nbytes:
                return False
        np.minimum(self.table, self.backend.one, out=self.table)  # a torn save may hold any bytes
        self.sweeps = header.sweeps
        log.warning("Going on from the save after sweep %d.", self.sweeps)
        return True

    def _save(self, header: Header, tail: bytes = b"") -> None:
        self.draft.touch()
        with naming(self.draft), self.draft.open("r+b") as stream:
            # The header goes last, so that it never describes values that are not on disk.
            for at, parts in ((HEADER_BYTES, (self.table.data, tail)), (0, (header.to_bytes(),))):
                stream.seek(at)
                stream.writelines(parts)
                stream.flush()
                os.fsync(stream.fileno())
            stream.truncate(HEADER_BYTES + self.table.nbytes + len(tail))

    def _finish(self) -> None:
        def task(first: int, last: int) -> bytes:
            return brick_checksums(self.table, range(first, last)).tobytes()

        checksums = b"".join(self.pool.map(task, *brick_ranges(self.backend.bricks)))
        header = replace(
            Header.of(self.rules, self.sweeps, complete=True),
            bellman_error=self.backend.bellman_error,
            checksum=zlib.crc32(checksums),
        )
        self._save(header, checksums)
        self.draft.replace(self.path)
