"""A sweep's folder. It holds all that is needed to resume, so Tune's own state is never read.

sweep.json                          the settings so far, as a `StoredSweep`
SETTING/seed-N/                     a finished run, moved here whole by a rename
.unfinished/SETTING/seed-N/STEPS/   the run's folder as of its latest checkpoint
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

import msgspec
from pydantic import BaseModel, Field

from knucklebones_env.errors import InputError
from knucklebones_env.files import claim, read_versioned, write_bytes
from knucklebones_env.reports.folders import SWEEP_FILE, UNFINISHED
from knucklebones_env.runs import RUN_FILE, checkpoints

from ..config import keys
from ..config.schema import Config
from ..loading import OwnCode, stored_config

SWEEP_FORMAT = 2  # in 1, the keys that a sweep file left out had the defaults of version 0.2


class StoredSetting(TypedDict):
    name: str  # of its folder
    values: dict[str, object]  # by dotted key: those that the sweep varies
    config: dict[str, object]  # resolved, with the seed at 0


class StoredSweep(TypedDict):
    """The contents of sweep.json."""

    format: int
    settings: list[StoredSetting]  # in the order in which they were added


class Setting(BaseModel):
    """One config, to be trained once with each seed."""

    name: Annotated[str, Field(pattern=r"^[0-9][A-Za-z0-9_.=+-]*$")]
    values: dict[str, object]
    config: Config

    def stored(self) -> StoredSetting:
        return StoredSetting(name=self.name, values=self.values, config=self.config.model_dump())


@dataclass(frozen=True)
class Run:
    """One setting, trained with one seed."""

    setting: Setting
    seed: int

    @property
    def name(self) -> str:
        return f"{self.setting.name}/seed-{self.seed}"

    @property
    def config(self) -> Config:
        return self.setting.config.model_copy(update={"seed": self.seed})


class SweepFolder:
    """Use it within `claimed`, which loads `settings`. `own` is the user's learner and network."""

    def __init__(self, path: Path, own: OwnCode | None = None) -> None:
        self.path, self._own = path, own or OwnCode()
        self.tune_storage = path / ".tune"
        self.format = SWEEP_FORMAT  # a folder keeps the one that it began with
        self.settings: list[Setting] = []

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder against other sweeps, and read its settings."""
        busy = f"Another sweep is running in {self.path}. Wait for it, or choose another --out."
        with claim(self.path, "sweep", SWEEP_FILE, lock=".sweep.lock", busy=busy):
            file = self.path / SWEEP_FILE
            if file.exists():
                self.format, self.settings = _read_settings(file, self._own)
            yield

    def add(self, new: Iterable[tuple[dict[str, object], Config]]) -> None:
        """Name and append settings, each given as (the values that vary, its config), and save."""
        for values, config in new:
            name = "_".join([f"{len(self.settings) + 1:03d}", *(_label(config, k) for k in values)])
            name = re.sub(r"[^A-Za-z0-9_.=+-]+", "-", name)[:100].rstrip(".-")
            self.settings.append(Setting(name=name, values=values, config=config))
        state = StoredSweep(format=self.format, settings=[each.stored() for each in self.settings])
        text = json.dumps(state, indent=1) + "\n"
        write_bytes(self.path / SWEEP_FILE, text.encode(), force=True)

    def is_finished(self, run: Run) -> bool:
        return (self.path / run.name / RUN_FILE).exists()

    def latest_checkpoint(self, run: Run) -> Path | None:
        """The folder to resume an unfinished run from, if any. Its name is its number of steps."""
        copies = [each for each in self._unfinished(run).glob("*") if each.name.isdecimal()]
        return max(copies, key=lambda each: int(each.name), default=None)

    def store_checkpoint(self, run: Run, download: Callable[[Path], object]) -> int:
        """Store the copy of the run's folder that `download(path)` writes. Returns its steps.

        The copy is renamed into place before older ones are deleted, so a failed download loses
        nothing. A copy that has reached `total_steps` becomes the finished run.
        """
        copies = self._unfinished(run)
        draft = copies / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        download(draft)
        steps = max(checkpoints(draft))
        finished = steps >= run.setting.config.total_steps
        target = self.path / run.name if finished else copies / str(steps)
        if finished and target.exists() and not self.is_finished(run):
            target.rmdir()  # refuses to take anyone's files with it
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            draft.rename(target)
        for copy in list(copies.iterdir()):
            if copy == draft or (copy.name.isdecimal() and int(copy.name) < steps):
                shutil.rmtree(copy, ignore_errors=True)
        with suppress(OSError):  # the hidden folders go once they are empty
            os.removedirs(copies)
        return steps

    def _unfinished(self, run: Run) -> Path:
        return self.path / UNFINISHED / run.name


def _label(config: Config, key: str) -> str:
    """A key's part of a setting's name, such as `entropy=0.5`."""
    value = keys.resolved(config, key)
    if isinstance(value, dict):
        return key
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{key.rpartition('.')[2]}={text.lower()}"


def _read_settings(file: Path, own: OwnCode) -> tuple[int, list[Setting]]:
    fix = "Copy it again from the original sweep, or choose another --out."
    damaged = InputError(f"{file} is damaged. {fix}")
    fields = read_versioned(file, SWEEP_FORMAT, damaged, limit=2**27)
    try:
        state = msgspec.convert(fields, StoredSweep)
        return state["format"], [
            Setting(name=s["name"], values=s["values"], config=stored_config(s["config"], own))
            for s in state["settings"]
        ]
    except InputError as error:  # such as a learner of the user's that was not named again
        raise InputError(f"{file} holds a setting that cannot be used. {error}") from None
    except (msgspec.ValidationError, ValueError, KeyError, TypeError):
        raise damaged from None
