"""A run folder: who may write it, what it holds, and the checkpoint that a resume starts from."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from knucklebones_env.errors import InputError, LockedFileError, NewerFormatError, log
from knucklebones_env.evaluation.card import versions
from knucklebones_env.files import DRAFTS, claim, refresh, write_bytes
from knucklebones_env.networks.export import POLICY_FILE, Export
from knucklebones_env.runs import (
    BEST_FILE,
    CONFIG_FILE,
    RUN_FILE,
    RUN_FORMAT,
    checkpoint_path,
    checkpoints,
    flattened,
    read_run,
)
from knucklebones_env.yaml_input import to_yaml

from ..config.schema import Config
from ..loading import load_config

_RESUMABLE = 2  # the newest checkpoints keep their training state, and older ones their policy


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def claimed(self, config: Config, *, resume: bool) -> Iterator[None]:
        """Hold the folder for a new run of `config`, or with `resume` to go on with one."""
        busy = f"Another process is training in {self.path}. Wait, or choose another --out."
        with claim(self.path, "run", RUN_FILE, lock=".lock", busy=busy):
            if (self.path / RUN_FILE).exists():
                self._check_resume(config, resume)
            for folder in (self.path, checkpoint_path(self.path, 0).parent):
                for draft in folder.glob(DRAFTS):
                    draft.unlink()
            yield

    def _check_resume(self, config: Config, resume: bool) -> None:
        if not resume:
            raise InputError(
                f"{self.path} already holds a run, which is never overwritten. "
                "Choose another --out, or pass --resume to go on with it."
            )
        read_run(self.path)
        if (self.path / CONFIG_FILE).exists():
            _check_same(load_config(self.path / CONFIG_FILE), config, self.path)

    def describe(self, config: Config) -> None:
        """Store the format, the versions that began the run, and the resolved config."""
        if not (self.path / RUN_FILE).exists():
            found = versions("torch")
            run = {"format": RUN_FORMAT, "versions": found, "platform": platform.platform()}
            write_bytes(self.path / RUN_FILE, json.dumps(run, indent=2).encode() + b"\n")
        refresh(self.path / CONFIG_FILE, to_yaml(config.model_dump()).encode())

    def save(self, checkpoint: Export) -> None:
        checkpoint.save(checkpoint_path(self.path, checkpoint.origin["steps"]))
        self.save_policy(checkpoint)
        for older in list(checkpoints(self.path).values())[-_RESUMABLE - 1 : -_RESUMABLE]:
            try:
                Export.load(older).save(older)
            except LockedFileError as error:  # it stays as it is, only larger than need be
                error.kept.unlink()
            except InputError as error:
                log.warning("%s", error)

    def save_policy(self, export: Export, *, best: bool = False) -> None:
        file = self.path / (BEST_FILE if best else POLICY_FILE)
        refresh(file, replace(export, resume={}).to_bytes())

    def last_checkpoint(self) -> Export | None:
        """The newest checkpoint that is whole. Damaged ones are set aside, and never deleted."""
        found = checkpoints(self.path)
        for file in reversed(found.values()):
            try:
                checkpoint = Export.load(file, resume=True)
            except NewerFormatError:
                raise
            except InputError:
                aside = file.replace(file.with_suffix(".damaged"))
                log.warning(
                    "The checkpoint %s is damaged. It is set aside as %s.", file, aside.name
                )
                continue
            if checkpoint.resume:
                return checkpoint
        if found:
            log.warning("No whole checkpoint is left, so the run repeats from step 0.")
        elif (self.path / POLICY_FILE).exists():
            raise InputError(
                f"{self.path} has a policy but no checkpoints, so it cannot be resumed. "
                "Put its checkpoints folder back, or choose another --out."
            )
        return None


def _check_same(begun: Config, asked: Config, folder: Path) -> None:
    old, new = flattened(begun.model_dump()), flattened(asked.model_dump())
    del old["threads"], old["device"]
    if asked.total_steps > begun.total_steps:
        del old["total_steps"]
    if changed := [
        f"{key} was {old[key]} and is now {new.get(key)}" for key in old if old[key] != new.get(key)
    ]:
        raise InputError(
            f"The config differs from the one that began {folder}: {'; '.join(changed[:8])}. Only "
            f"threads and device may change, and total_steps upwards. Pass {folder / CONFIG_FILE} "
            "as the config, or choose another --out."
        )
