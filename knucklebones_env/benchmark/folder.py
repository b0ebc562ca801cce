"""A benchmark folder: one method's runs, each a small JSON file. docs/formats.md has the keys."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Final, Literal, NotRequired, Self, TypedDict, TypeVar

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
_SETTING = re.compile(r" (?=[\w.]+=)")  # the space before one

Status = Literal["finished", "failed", "unfinished"]
Count = Annotated[int, msgspec.Meta(ge=0, lt=10**18)]
Seconds = Annotated[float, msgspec.Meta(ge=0, lt=10**18)]
Points = Annotated[float, msgspec.Meta(ge=0, le=100)]  # a measured gap may pass 50 a little
Stored = TypeVar("Stored")


class Measurement(TypedDict):
    """An agent's gap with its 95% interval, and the moves and time that its learner had had."""

    steps: Count
    seconds: Seconds
    cpu_seconds: Seconds
    gap: Points
    low: Points
    high: Points
    games: NotRequired[int]
    forfeits: NotRequired[int]


class Mark(Measurement):
    mark: int


class Provenance(TypedDict, total=False):
    """What made a run."""

    version: str
    device: str
    settings: dict[str, Any]
    config: dict[str, Any]
    source: str  # a hash of the learner's module, or of the resolved config
    code: dict[str, str]  # a hash of each of the user's modules, and of a config's file
    files: dict[str, str]  # where those modules were


class Run(Provenance):
    """One seed of one task."""

    task: str
    seed: Count
    status: Status
    error: NotRequired[str]
    steps: NotRequired[Count]
    searched: NotRequired[Count | None]
    notes: NotRequired[list[str]]
    marks: list[Mark]


class _Manifest(TypedDict):
    protocol: int
    learner: str
    settings: NotRequired[dict[str, Any]]
    budget: Count
    track: str
    flat: NotRequired[bool]
    method: str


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
    def open(cls, path: Path) -> Self:
        found = _read(file := path / MANIFEST, _Manifest)
        protocol, track = PROTOCOLS.get(found["protocol"]), found["track"]
        if not (protocol and track in (*protocol.tracks, UNDECLARED) and found["budget"]):
            raise _damaged(file)
        learner, settings = found["learner"], found.get("settings")
        if settings is None:  # version 1 kept them as typed, after the learner's name
            learner, *typed = _SETTING.split(learner)
            try:
                settings = dict(parse_assignment(text, "key=value") for text in typed)
            except InputError:
                raise _damaged(file) from None
        about = learner, settings, found.get("flat"), protocol
        return cls(path, found["method"], track, found["budget"], *about)

    def begin(self) -> None:
        """Make the folder, or check that the one which is there holds this same method."""
        # Loggers of several seeds may begin at once, so each waits its turn.
        with claim(self.path, "benchmark", MANIFEST, lock=".manifest.lock", busy=None):
            if (self.path / MANIFEST).exists():
                self._require_same(self.open(self.path))
            else:
                _write(self.path / MANIFEST, self._manifest())

    def as_begun(self, found: Self, *, renamed: bool) -> Self:
        """This baseline, with the manifest of an earlier release's folder of the same command.

        Before 0.3, a manifest held the config and the overrides that a baseline's name stood for.
        """
        same = found.method == self.method and self.settings.items() <= found.settings.items()
        if same and (found.learner == self.learner or not renamed):
            return replace(self, learner=found.learner, settings=found.settings)
        return self

    def _manifest(self) -> dict[str, Any]:
        keys = ("learner", "settings", "budget", "track", "flat", "method")
        return {"protocol": self.protocol.version} | {key: getattr(self, key) for key in keys}

    def _require_same(self, found: Self) -> None:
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

    def refuse_edits(self, edited: Iterable[str]) -> None:
        """`edited` names the modules or configs that differ from those of a finished run."""
        if names := ", ".join(dict.fromkeys(edited)):
            raise InputError(
                f"The learner has changed ({names[:300]}) since the finished runs in {self.path} "
                "were made, so their scores are not its own. Name a new folder, or undo the edit."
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

    def finished_runs(self) -> list[Run]:
        return [run for run in self.runs() if run["status"] == FINISHED]

    def _checked(self, file: Path) -> Run:
        run, marks = _read(file, Run), self.protocol.marks(self.budget)
        found, finished = [row["mark"] for row in run["marks"]], run["status"] == FINISHED
        if found != [m for m in marks if m in found] or (finished and self.budget not in found):
            raise _damaged(file)
        if file != self.file(run["task"], run["seed"]):
            raise InputError(
                f"{file} holds seed {run['seed']} of {brief(run['task'])}, so it is a copy or was "
                "renamed. Remove it, or give it back its name."
            )
        # Before 0.3, these invalid runs were stored as finished.
        faults = [note for note in run.get("notes", []) if note.startswith(NOT_ITS_OWN)]
        if finished and (steps := run["marks"][-1]["steps"]) > self.budget:
            faults.append(f"It was measured after {steps:,} moves, which is past the budget.")
        return {**run, "status": FAILED, "error": faults[0]} if faults else run


def start_afresh(place: Path) -> None:
    """Make a run's folder, empty. A learner must not go on from an earlier attempt.

    What one saved and printed becomes seed-N.earlier and its log, or seed-N.earlier-2, and so on.
    """
    log = place.with_suffix(".log")
    with suppress(OSError):
        place.rmdir()
    if log.exists() and not log.stat().st_size:
        log.unlink()
    for number in itertools.count(1):
        name = f"{place.name}.earlier" + f"-{number}" * (number > 1)
        moves = {place: place.with_name(name), log: place.with_name(f"{name}.log")}
        if not any(new.exists() for new in moves.values()):
            break
    for old, new in moves.items():
        with suppress(FileNotFoundError):
            old.rename(new)
    place.mkdir(parents=True)


def _shown(value: object) -> str:
    if not isinstance(value, dict):
        return brief(value)
    return " ".join(f"{key}={each}" for key, each in value.items())[:300] or "the defaults"


def _read(file: Path, schema: type[Stored]) -> Stored:
    """A key that is null is as good as missing."""
    fields = read_versioned(file, FORMAT, _damaged(file), limit=2**20)
    refuse_newer(file, fields.get("protocol"), max(PROTOCOLS), "protocol")
    try:
        json.dumps(fields, allow_nan=False)  # as a report will
        return msgspec.convert({k: v for k, v in fields.items() if v is not None}, schema)
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise _damaged(file) from None


def _write(file: Path, fields: Mapping[str, object]) -> None:
    text = json.dumps({"format": FORMAT, **fields}, indent=1, allow_nan=False)
    write_bytes(file, f"{text}\n".encode(), force=True)


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Copy it again from the original, or remove it.")
