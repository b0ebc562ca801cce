"""A benchmark folder: one method's runs, each a small JSON file. docs/formats.md has the keys."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Final, Literal, NotRequired, Self, TypedDict, TypeVar

import msgspec

from ..errors import InputError, brief, refuse_newer
from ..files import claim, read_versioned, write_bytes
from ..yaml_input import parse_assignment
from .protocol import CURRENT, PROTOCOLS, UNDECLARED, Protocol

FORMAT = 2
MANIFEST = "benchmark.json"
FINISHED: Final = "finished"
FAILED: Final = "failed"
UNFINISHED: Final = "unfinished"
NOT_ITS_OWN = "The agent that was scored is not wholly the run's own"
_SETTING = re.compile(r" (?=[\w.]+=)")  # the space before a key=value

Status = Literal["finished", "failed", "unfinished"]
Count = Annotated[int, msgspec.Meta(ge=0, lt=10**18)]
Seconds = Annotated[float, msgspec.Meta(ge=0, lt=10**18)]
Points = Annotated[float, msgspec.Meta(ge=0, le=100)]  # a measured gap may pass 50 a little
Schema = TypeVar("Schema")


class Measurement(TypedDict):
    """An agent's gap to perfect play, in points, and the moves and time that its training took.

    `low` and `high` bound a 95% interval over the `games` that measured it.
    """

    steps: Count
    seconds: Seconds
    cpu_seconds: Seconds
    gap: Points
    low: Points
    high: Points
    games: NotRequired[int]
    forfeits: NotRequired[int]  # games that the agent lost by an illegal move


class Mark(Measurement):
    """A point of a learning curve: the last agent that had had at most `mark` moves."""

    mark: int


class Provenance(TypedDict, total=False):
    """The code, settings and device that made a run."""

    version: str  # of this package
    device: str
    settings: dict[str, object]  # the user's key=value hyperparameters
    config: dict[str, object]  # resolved, less its seed. Only where the learner is a config
    source: str  # a hash of the learner's module, or of the resolved config
    code: dict[str, str]  # a hash of each of the user's modules, and of a config's file
    files: dict[str, str]  # where those modules were


class Run(Provenance):
    """What TASK/seed-N.json holds: one method's result on one task, with one seed."""

    task: str
    seed: Count
    status: Status
    error: NotRequired[str]
    steps: NotRequired[Count]  # moves by both players
    searched: NotRequired[Count | None]  # moves tried in look-ahead, which are outside the budget
    notes: NotRequired[list[str]]
    marks: list[Mark]  # in order. A finished run's last is at the budget


class _Manifest(TypedDict):
    """What benchmark.json holds."""

    protocol: int
    learner: str
    settings: NotRequired[dict[str, object]]
    budget: Count
    track: str
    flat: NotRequired[bool]
    method: str


@dataclass(frozen=True)
class Folder:
    """A method's description, and access to its runs under `path`. `begin` creates it on disk."""

    path: Path
    method: str  # its name in reports
    track: str
    budget: int  # moves in each run
    learner: str  # as it was named on the command line, without its settings
    settings: dict[str, object] = field(default_factory=dict, hash=False)
    flat: bool | None = None  # whether its network is flat. None if that is not declared
    protocol: Protocol = CURRENT

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read an existing folder's manifest, of any version of the format."""
        manifest = _read(file := path / MANIFEST, _Manifest)
        protocol, track = PROTOCOLS.get(manifest["protocol"]), manifest["track"]
        if not (protocol and track in (*protocol.tracks, UNDECLARED) and manifest["budget"]):
            raise _damaged(file)
        learner, settings = manifest["learner"], manifest.get("settings")
        if settings is None:  # version 1 kept them as typed, after the learner's name
            learner, *assignments = _SETTING.split(learner)
            try:
                settings = dict(parse_assignment(text, "key=value") for text in assignments)
            except InputError:
                raise _damaged(file) from None
        method, budget, flat = manifest["method"], manifest["budget"], manifest.get("flat")
        return cls(path, method, track, budget, learner, settings, flat, protocol)

    def begin(self) -> None:
        """Make the folder, or check that the one which is there holds this same method."""
        # Loggers of several seeds may begin at once, so each waits its turn.
        with claim(self.path, "benchmark", MANIFEST, lock=".manifest.lock", busy=None):
            if (self.path / MANIFEST).exists():
                self._require_same(self.open(self.path))
            else:
                _write(self.path / MANIFEST, self._manifest())

    def with_earlier_manifest(self, existing: Self, *, renamed: bool) -> Self:
        """Take the `learner` and `settings` of an earlier release's folder of the same baseline.

        Before 0.3, a manifest held the config and the overrides that a baseline's name stood for,
        so `begin` would refuse the folder. `renamed` says that the user chose the method's name, in
        which case the learners must match too.
        """
        same = existing.method == self.method and self.settings.items() <= existing.settings.items()
        if same and (existing.learner == self.learner or not renamed):
            return replace(self, learner=existing.learner, settings=existing.settings)
        return self

    def _manifest(self) -> dict[str, object]:
        keys = ("learner", "settings", "budget", "track", "flat", "method")
        return {"protocol": self.protocol.version} | {key: getattr(self, key) for key in keys}

    def _require_same(self, existing: Self) -> None:
        ours, theirs = self._manifest(), existing._manifest()
        if existing.flat is None:  # as in every folder of version 1
            theirs["flat"] = self.flat
        if _SETTING.split(existing.method)[0] == _SETTING.split(self.method)[0]:
            theirs["method"] = self.method  # equal settings may be typed in several ways
        for key, value in ours.items():
            if theirs[key] != value:
                verb = "are" if key == "settings" else "is"
                raise InputError(
                    f"{self.path} holds runs whose {key} {verb} {_describe(theirs[key])}, not "
                    f"{_describe(value)}. Name another folder, or go on as it was begun."
                )

    def refuse_edits(self, edited: Iterable[str]) -> None:
        """Raise if `edited` names any module or config: it changed after a run had finished."""
        if names := ", ".join(dict.fromkeys(edited)):
            raise InputError(
                f"The learner has changed ({names[:300]}) since the finished runs in {self.path} "
                "were made, so their scores are not its own. Name a new folder, or undo the edit."
            )

    def file(self, task: str, seed: int) -> Path:
        return self.path / task / f"seed-{seed}.json"

    def run_dir(self, task: str, seed: int) -> Path:
        """A run's own folder, for whatever its learner saves."""
        return self.file(task, seed).with_suffix("")

    def save(self, run: Run) -> None:
        _write(self.file(run["task"], run["seed"]), run)

    def run(self, task: str, seed: int) -> Run | None:
        file = self.file(task, seed)
        return self._read_run(file) if file.exists() else None

    def runs(self) -> list[Run]:
        """In the order of the tasks, and then of the seeds."""
        tasks = self.protocol.tasks
        files = [file for task in tasks for file in (self.path / task).glob("seed-*.json")]
        return sorted(map(self._read_run, files), key=lambda r: (tasks.index(r["task"]), r["seed"]))

    def finished_runs(self) -> list[Run]:
        return [run for run in self.runs() if run["status"] == FINISHED]

    def _read_run(self, file: Path) -> Run:
        """Read and validate a run's file. One that is known to be invalid comes back as failed."""
        run, marks = _read(file, Run), self.protocol.marks(self.budget)
        measured, finished = [row["mark"] for row in run["marks"]], run["status"] == FINISHED
        in_order = measured == [mark for mark in marks if mark in measured]
        if not in_order or (finished and self.budget not in measured):
            raise _damaged(file)
        if file != self.file(run["task"], run["seed"]):
            raise InputError(
                f"{file} holds seed {run['seed']} of {brief(run['task'])}, so it is a copy or was "
                "renamed. Remove it, or give it back its name."
            )
        # Before 0.3, these invalid runs were stored as finished.
        errors = [note for note in run.get("notes", []) if note.startswith(NOT_ITS_OWN)]
        if finished and (steps := run["marks"][-1]["steps"]) > self.budget:
            errors.append(f"It was measured after {steps:,} moves, which is past the budget.")
        return {**run, "status": FAILED, "error": errors[0]} if errors else run


def start_afresh(run_dir: Path) -> None:
    """Create a run's own folder, empty, so that a learner cannot resume an earlier attempt.

    That attempt's folder and log are renamed to seed-N.earlier, or seed-N.earlier-2, and so on.
    """
    log = run_dir.with_suffix(".log")
    with suppress(OSError):
        run_dir.rmdir()
    if log.exists() and not log.stat().st_size:
        log.unlink()
    for number in itertools.count(1):
        name = f"{run_dir.name}.earlier" + f"-{number}" * (number > 1)
        moves = {run_dir: run_dir.with_name(name), log: run_dir.with_name(f"{name}.log")}
        if not any(new.exists() for new in moves.values()):
            break
    for old, new in moves.items():
        with suppress(FileNotFoundError):
            old.rename(new)
    run_dir.mkdir(parents=True)


def _describe(value: object) -> str:
    if not isinstance(value, dict):
        return brief(value)
    return " ".join(f"{key}={each}" for key, each in value.items())[:300] or "the defaults"


def _read(file: Path, schema: type[Schema]) -> Schema:
    """A JSON file, validated against the TypedDict `schema`. A null value counts as missing."""
    fields = read_versioned(file, FORMAT, _damaged(file), limit=2**20)
    refuse_newer(file, fields.get("protocol"), max(PROTOCOLS), "protocol")
    try:
        json.dumps(fields, allow_nan=False)  # refuses NaN, which a report could not write
        return msgspec.convert({k: v for k, v in fields.items() if v is not None}, schema)
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise _damaged(file) from None


def _write(file: Path, fields: Mapping[str, object]) -> None:
    text = json.dumps({"format": FORMAT, **fields}, indent=1, allow_nan=False)
    write_bytes(file, f"{text}\n".encode(), force=True)


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Copy it again from the original, or remove it.")
