"""A run folder: who may write it, what it holds, and the checkpoint that a resume starts from."""

from __future__ import annotations

import itertools
import json
import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from knucklebones_env.errors import InputError, LockedFileError, NewerFormatError, log
from knucklebones_env.evaluation.card import versions
from knucklebones_env.files import DRAFTS, claim, refresh, write_bytes
from knucklebones_env.networks.export import POLICY_FILE, Export
from knucklebones_env.runs import (
    BEST_FILE,
    CONFIG_FILE,
    METRICS_FILE,
    RUN_FILE,
    RUN_FORMAT,
    RunInfo,
    checkpoint_path,
    checkpoints,
    flattened,
    read_metrics,
    read_run,
)
from knucklebones_env.yaml_input import to_yaml

from ..config.schema import Config
from ..learners.base import Learner, torch_threads
from ..loading import OwnCode
from ..loading.stored import defaulted_keys, run_config

_RESUMABLE = 2  # the newest checkpoints keep their training state, and older ones their policy


class RunFolder:
    """Writes a run's files, so that a crash at any moment leaves a run that can be resumed."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def claimed(self, learner: Learner, *, resume: bool) -> Iterator[None]:
        """Lock the folder for a new run of `learner`, or with `resume` to go on with one."""
        busy = f"Another process is training in {self.path}. Wait, or choose another --out."
        with claim(self.path, "run", RUN_FILE, lock=".lock", busy=busy):
            if (self.path / RUN_FILE).exists():
                self._check_resume(learner, resume)
            for folder in (self.path, checkpoint_path(self.path, 0).parent):
                for draft in folder.glob(DRAFTS):
                    draft.unlink()
            yield

    def _check_resume(self, learner: Learner, resume: bool) -> None:
        if not resume:
            raise InputError(
                f"{self.path} already holds a run, which is never overwritten. "
                "Choose another --out, or pass --resume to go on with it."
            )
        run, config = read_run(self.path), learner.config
        if not (self.path / CONFIG_FILE).exists():
            return
        stored = run_config(self.path, OwnCode(config.learner_class))
        _check_same(stored, config, self.path)
        # Torch sums in an order that depends on its threads. `spread` cuts work into fixed pieces.
        threads = run.get("torch_threads") or torch_threads(stored["threads"])
        depends_on_threads = learner.device.type == "cpu" and not learner.spreads
        if depends_on_threads and threads != torch_threads(config.threads):
            raise InputError(
                f"{self.path} began with threads={threads}, and on any other number this learner "
                f"would end with other weights than an unbroken run's. Set threads={threads}."
            )

    def describe(self, config: Config) -> None:
        """Write config.yaml, and for a new run also run.json, with its versions and platform."""
        if not (self.path / RUN_FILE).exists():
            run = RunInfo(
                format=RUN_FORMAT,
                versions=versions("torch"),
                platform=platform.platform(),
                torch_threads=torch_threads(config.threads),
                defaulted=defaulted_keys(config),
            )
            write_bytes(self.path / RUN_FILE, json.dumps(run, indent=2).encode() + b"\n")
        refresh(self.path / CONFIG_FILE, to_yaml(config.model_dump()).encode())

    def save(self, checkpoint: Export) -> None:
        """Write a checkpoint and the latest policy, and strip an older one's training state."""
        file = checkpoint_path(self.path, checkpoint.origin["steps"])
        write_bytes(file, checkpoint.to_bytes(), force=False)
        self.save_policy(checkpoint)
        for older in list(checkpoints(self.path).values())[-_RESUMABLE - 1 : -_RESUMABLE]:
            try:
                write_bytes(older, Export.load(older).to_bytes(), force=True)
            except LockedFileError as error:  # it stays as it is, only larger than need be
                error.kept.unlink()
            except InputError as error:
                log.warning("%s", error)

    def save_policy(self, export: Export, *, best: bool = False) -> None:
        file = self.path / (BEST_FILE if best else POLICY_FILE)
        refresh(file, replace(export, resume={}).to_bytes())

    def rewind(self) -> Export | None:
        """Go back to the newest checkpoint that can be resumed, or give None to begin at step 0.

        Whatever was saved after it is kept, since the run will write those names again.
        """
        checkpoint, later, damaged = self._newest_resumable()
        steps = checkpoint.origin["steps"] if checkpoint else 0
        ahead = [self.path / name for name, at in self._progress().items() if at > steps]
        if checkpoint is None and (ahead or any(checkpoints(self.path))):
            raise InputError(
                f"{self.path} cannot be resumed: only its newest {_RESUMABLE} checkpoints held the "
                "training state, and they are missing or damaged. Put them back, or train on from "
                f"its weights with start_from={self._newest_policy(later)} and another --out."
            )
        for file in damaged:
            aside = file.replace(_unused(file.with_suffix(".damaged")))
            log.warning("The checkpoint %s is damaged. It is set aside as %s.", file, aside.name)
        if ahead or later:
            earlier = _unused(self.path / "earlier")
            for file in ahead:
                write_bytes(earlier / file.name, file.read_bytes(), force=False)
            earlier.mkdir(exist_ok=True)
            for file in later:
                file.replace(earlier / file.name)
            log.warning("What was saved after step %s is kept in %s.", f"{steps:,}", earlier)
        return checkpoint

    def _newest_resumable(self) -> tuple[Export | None, list[Path], list[Path]]:
        """The newest checkpoint with training state, then later files: the sound, the damaged."""
        later, damaged = list[Path](), list[Path]()
        for file in reversed(checkpoints(self.path).values()):
            try:
                checkpoint = Export.load(file, resume=True)
            except NewerFormatError:
                raise
            except InputError:
                damaged.append(file)
                continue
            if checkpoint.resume:
                return checkpoint, later, damaged
            later.append(file)
        return None, later, damaged

    def _progress(self) -> dict[str, float]:
        """The steps that each of the files which a run keeps rewriting has reached."""
        reached: dict[str, float] = {}
        for name in (POLICY_FILE, BEST_FILE):
            with suppress(InputError):
                reached[name] = Export.load(self.path / name).origin.get("steps", math.inf)
        with suppress(InputError, IndexError):
            reached[METRICS_FILE] = read_metrics(self.path)[-1]["steps"]
        return reached

    def _newest_policy(self, checkpoints: list[Path]) -> Path:
        files = [self.path / POLICY_FILE, *checkpoints, self.path / BEST_FILE]
        return next(filter(Path.is_file, files), files[0])


def _unused(path: Path) -> Path:
    """`path`, or if that is taken the first free one of `path-2`, `path-3` and so on."""
    others = (path.with_name(f"{path.name}-{n}") for n in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


def _check_same(stored: dict[str, object], requested: Config, folder: Path) -> None:
    """Refuse to resume under a config that differs from the stored one in what matters."""
    old, new = flattened(stored), flattened(requested.model_dump())
    may_change = {"threads", "device"}
    if isinstance(steps := old.get("total_steps"), int) and requested.total_steps > steps:
        may_change.add("total_steps")
    differing = [key for key in old if key not in may_change and old[key] != new.get(key)]
    if changed := [f"{key} was {old[key]} and is now {new.get(key)}" for key in differing]:
        raise InputError(
            f"The config differs from the one that began {folder}: {'; '.join(changed[:8])}. Only "
            f"threads and device may change, and total_steps upwards. Pass {folder / CONFIG_FILE} "
            "as the config, or choose another --out."
        )
