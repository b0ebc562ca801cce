"""A benchmark folder: one method's runs, each a small JSON file. docs/formats.md has the keys."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import InputError, brief, refuse_newer
from ..files import claim, folders_with, read_versioned, write_bytes
from ..yaml_input import parse_assignment
from .protocol import CURRENT, PROTOCOLS, UNDECLARED, Protocol

FORMAT = 2
MANIFEST = "benchmark.json"
FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"
Run: TypeAlias = dict[str, Any]
_SETTING = re.compile(r" (?=[\w.]+=)")  # the space before one
_MOST = 10**18  # of any count or time
_MOST_POINTS = 100  # a true gap is at most 50, and a measured one may pass that a little


@dataclass(frozen=True)
class Folder:
    path: Path
    method: str
    track: str
    budget: int
    learner: str  # as it was named on the command line, without its settings
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    flat: bool | None = None  # whether its network is flat. None if that is not declared
    protocol: Protocol = CURRENT

    @classmethod
    def open(cls, path: Path) -> Folder:
        file = path / MANIFEST
        fields = _read(file)
        refuse_newer(file, fields.get("protocol"), max(PROTOCOLS), "protocol")
        kinds = {"method": str, "track": str, "budget": int, "learner": str}
        if not (
            _has(fields, kinds | {"protocol": int})
            and _may_have(fields, {"settings": dict, "flat": bool})
            and (protocol := PROTOCOLS.get(fields["protocol"]))
            and fields["track"] in (*protocol.tracks, UNDECLARED)
            and 0 < fields["budget"] < _MOST
        ):
            raise _damaged(file)
        settings = fields.get("settings")
        if settings is None:  # version 1 kept them as typed, after the learner's name
            fields["learner"], *typed = _SETTING.split(fields["learner"])
            try:
                settings = dict(parse_assignment(text, "key=value") for text in typed)
            except InputError:
                raise _damaged(file) from None
        named = {key: fields[key] for key in kinds}
        return cls(path, **named, settings=settings, flat=fields.get("flat"), protocol=protocol)

    def begin(self) -> None:
        """Make the folder, or check that the one which is there holds this same method."""
        # Loggers of several seeds may begin at once, so each waits its turn.
        with claim(self.path, "benchmark", MANIFEST, lock=".manifest.lock", busy=None):
            if (self.path / MANIFEST).exists():
                self._require_same(Folder.open(self.path))
            else:
                _write(self.path / MANIFEST, self._manifest())

    def _manifest(self) -> dict[str, Any]:
        keys = ("learner", "settings", "budget", "track", "flat", "method")
        return {"protocol": self.protocol.version} | {key: getattr(self, key) for key in keys}

    def _require_same(self, found: Folder) -> None:
        ours, theirs = self._manifest(), found._manifest()
        if found.flat is None:  # as in every folder of version 1
            theirs["flat"] = self.flat
        if _SETTING.split(found.method)[0] == _SETTING.split(self.method)[0]:
            theirs["method"] = self.method  # equal settings may be typed in several ways
        for key, value in ours.items():
            if theirs[key] != value:
                verb = "are" if key == "settings" else "is"
                raise InputError(
                    f"{self.path} holds runs whose {key} {verb} {_shown(theirs[key])}, not "
                    f"{_shown(value)}. Name another folder, or go on as it was begun."
                )

    def file(self, task: str, seed: int) -> Path:
        return self.path / task / f"seed-{seed}.json"

    def place(self, task: str, seed: int) -> Path:
        """A run's own folder, for whatever its learner saves."""
        return self.file(task, seed).with_suffix("")

    def save(self, run: Run) -> None:
        _write(self.file(run["task"], run["seed"]), run)

    def run(self, task: str, seed: int) -> Run | None:
        file = self.file(task, seed)
        return self._checked(file) if file.exists() else None

    def runs(self) -> list[Run]:
        """In the order of the tasks, and then of the seeds."""
        tasks = self.protocol.tasks
        files = [file for task in tasks for file in (self.path / task).glob("seed-*.json")]
        return sorted(map(self._checked, files), key=lambda r: (tasks.index(r["task"]), r["seed"]))

    def _checked(self, file: Path) -> Run:
        run = _read(file)
        if not _is_run(run, self.protocol.marks(self.budget)):
            raise _damaged(file)
        if file != self.file(run["task"], run["seed"]):
            raise InputError(
                f"{file} holds seed {run['seed']} of {brief(run['task'])}, so it is a copy or was "
                "renamed. Remove it, or give it back its name."
            )
        return run


def folders_below(path: Path) -> Iterator[Folder]:
    return map(Folder.open, folders_with(path, MANIFEST))


def _is_run(run: Run, marks: list[int]) -> bool:
    texts = dict.fromkeys(("error", "version", "device", "source"), str)
    blocks = {"notes": list, "code": dict, "settings": dict, "config": dict}
    if not (
        _has(run, {"task": str, "seed": int, "status": str, "marks": list})
        and _may_have(run, {"steps": int, "searched": int} | texts | blocks)
        and all(0 <= (run.get(key) or 0) < _MOST for key in ("seed", "steps", "searched"))
        and all(type(t) is str for t in [*run.get("notes", []), *run.get("code", {}).values()])
        and all(map(_is_mark, run["marks"]))
    ):
        return False
    found = [row["mark"] for row in run["marks"]]
    ended = found[-1:] == marks[-1:] if run["status"] == FINISHED else True
    known = run["status"] in (FINISHED, FAILED, UNFINISHED)
    return known and ended and found == [mark for mark in marks if mark in found]


def _is_mark(row: Any) -> bool:
    limits = dict.fromkeys(("gap", "low", "high"), _MOST_POINTS)
    limits |= dict.fromkeys(("steps", "seconds", "cpu_seconds"), _MOST)
    return (
        isinstance(row, dict)
        and _has(row, {"mark": int, "steps": int})
        and _may_have(row, {"games": int, "forfeits": int})
        and all(type(row.get(k)) in (int, float) and 0 <= row[k] <= limits[k] for k in limits)
    )


def _has(fields: dict[str, Any], kinds: dict[str, Any]) -> bool:
    return all(type(fields.get(key)) is kind for key, kind in kinds.items())


def _may_have(fields: dict[str, Any], kinds: dict[str, Any]) -> bool:
    return _has(fields, {key: kind for key, kind in kinds.items() if key in fields})


def _shown(value: Any) -> str:
    if not isinstance(value, dict):
        return brief(value)
    return " ".join(f"{key}={each}" for key, each in value.items())[:300] or "the defaults"


def _read(file: Path) -> dict[str, Any]:
    """A key that is null is as good as missing."""
    fields = read_versioned(file, FORMAT, _damaged(file), limit=2**20)
    try:
        json.dumps(fields, allow_nan=False)
    except (ValueError, RecursionError):
        raise _damaged(file) from None
    return {key: value for key, value in fields.items() if value is not None and key != "format"}


def _write(file: Path, fields: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT} | fields, indent=1, allow_nan=False)
    write_bytes(file, f"{text}\n".encode())


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Copy it again from the original, or remove it.")
