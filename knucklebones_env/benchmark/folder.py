"""A benchmark folder: one method's runs, each a small JSON file. docs/formats.md has the keys."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import filelock

from ..errors import InputError, brief, refuse_newer
from ..files import read_text, write_bytes
from .protocol import TASKS, TRACKS, VERSION

FORMAT = 1
MANIFEST = "benchmark.json"
FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"
Run: TypeAlias = dict[str, Any]
_LOCK = ".manifest.lock"


@dataclass(frozen=True)
class Folder:
    path: Path
    method: str
    track: str
    budget: int
    learner: str  # as it was named on the command line

    @classmethod
    def open(cls, path: Path) -> Folder:
        file = path / MANIFEST
        fields = _read(file)
        refuse_newer(file, fields.get("protocol"), VERSION, "protocol")
        kinds = {"method": str, "track": str, "budget": int, "learner": str}
        if not _has(fields, kinds) or fields["track"] not in TRACKS or fields["budget"] < 1:
            raise _damaged(file)
        return cls(path, **{key: fields[key] for key in kinds})

    def begin(self) -> None:
        """Make the folder, or check that the one which is there holds this same method."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Name a folder for the runs.")
        self.path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.path / _LOCK):  # loggers of several seeds may begin at once
            if (self.path / MANIFEST).exists():
                self._require_same(Folder.open(self.path))
            elif any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(
                    f"{self.path} holds other files, and no {MANIFEST}. Name a new or empty folder."
                )
            else:
                _write(self.path / MANIFEST, {"protocol": VERSION} | self._settings())

    def _settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "path"}

    def _require_same(self, found: Folder) -> None:
        for key, value in reversed(self._settings().items()):
            if (other := getattr(found, key)) != value:
                raise InputError(
                    f"{self.path} holds runs whose {key} is {brief(other)}, not {brief(value)}. "
                    "Name another folder, or go on with the same settings."
                )

    def file(self, task: str, seed: int) -> Path:
        return self.path / task / f"seed-{seed}.json"

    def save(self, run: Run) -> None:
        _write(self.file(run["task"], run["seed"]), run)

    def run(self, task: str, seed: int) -> Run | None:
        file = self.file(task, seed)
        return self._checked(file) if file.exists() else None

    def runs(self) -> list[Run]:
        """In the order of the tasks, and then of the seeds."""
        files = [file for task in TASKS for file in (self.path / task).glob("seed-*.json")]
        return sorted(map(self._checked, files), key=lambda r: (TASKS.index(r["task"]), r["seed"]))

    def _checked(self, file: Path) -> Run:
        run = _read(file)
        if not _has(run, {"task": str, "seed": int, "status": str, "marks": list}):
            raise _damaged(file)
        if file != self.file(run["task"], run["seed"]):
            raise InputError(
                f"{file} holds seed {run['seed']} of {brief(run['task'])}, so it is a copy or was "
                "renamed. Remove it, or give it back its name."
            )
        rows = run["marks"]
        sound = run["status"] in (FINISHED, FAILED, UNFINISHED) and all(map(_is_mark, rows))
        if not sound or (run["status"] == FINISHED and not (rows and self._ends(rows[-1]))):
            raise _damaged(file)
        return run

    def _ends(self, row: dict[str, Any]) -> bool:
        return bool(row["mark"] == self.budget)


def folders_below(path: Path) -> Iterator[Folder]:
    for folder, below, files in os.walk(path):
        below[:] = [] if MANIFEST in files else sorted(b for b in below if not b.startswith("."))
        if MANIFEST in files:
            yield Folder.open(Path(folder))


def _is_mark(row: Any) -> bool:
    numbers = ("gap", "low", "high", "seconds", "cpu_seconds")
    return (
        isinstance(row, dict)
        and _has(row, {"mark": int, "steps": int})
        and all(type(row.get(key)) in (int, float) and 0 <= row[key] < math.inf for key in numbers)
    )


def _has(fields: dict[str, Any], kinds: dict[str, type]) -> bool:
    return all(type(fields.get(key)) is kind for key, kind in kinds.items())


def _read(file: Path) -> dict[str, Any]:
    text = read_text(file, limit=2**20)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise _damaged(file) from None
    if not isinstance(fields, dict):
        raise _damaged(file)
    refuse_newer(file, fields.get("format"), FORMAT)
    if fields.pop("format", None) != FORMAT:
        raise _damaged(file)
    return fields


def _write(file: Path, fields: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT} | fields, indent=1, allow_nan=False)
    write_bytes(file, f"{text}\n".encode())


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Copy it again from the original, or remove it.")
