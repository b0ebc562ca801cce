"""The benchmark's learners as the command line names them: `module:function`, or a config."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from .. import __version__
from ..benchmark.baselines import STUDY, baseline_config
from ..benchmark.code import CONFIG_PREFIX, CodeWatch, digest
from ..benchmark.driver import TaskLearner
from ..benchmark.folder import Provenance, Run
from ..benchmark.harness import Learn
from ..benchmark.protocol import CURRENT, MODEL_FREE, PLANNING, UNDECLARED
from ..benchmark.settings import as_arguments, checked_flat, read_settings
from ..errors import InputError, require_extra
from ..files import SHIPPED, shipped, shipped_name
from ..user_code import UserCode
from ..yaml_input import read_yaml


def baseline_named(spec: str) -> str | None:
    """The baseline that `spec` names, ignoring case and `_` for `-`; or None."""

    def row(name: str) -> str:
        return name.lower().replace("_", "-")

    name = shipped_name(spec, "baseline", lambda name: row(name) in STUDY)
    return name and row(name)


def find_learner(
    spec: str,
    overrides: Sequence[str],
    tasks: Sequence[str],
    budget: int,
    track: str | None,
    own: Mapping[str, str] | None = None,
    finished: Sequence[Run] = (),
) -> tuple[dict[str, TaskLearner], str]:
    """Resolve `spec` to ({task: its learner}, track), and refuse bad input before any run starts.

    `spec` is `module:function`, a config or a baseline, and `overrides` are its `key=value`
    settings. `track` is the one that the user declared. `own` may name a `network` and a `learner`
    for a config, as `train` takes them. `finished` are the runs that the folder already has.
    """
    code = None if os.path.isfile(spec) or spec.startswith(SHIPPED) else UserCode.parse(spec)
    if not code:
        if spec.endswith(".py"):
            raise InputError(f"Name the function in {spec} too, as in {spec}:learn.")
        entries, inferred = _config_entries(spec, overrides, tasks, budget, own or {}, finished)
        return entries, _config_track(spec, inferred, track, own or {})
    if own:
        raise InputError(f"--{next(iter(own))} is for a config, and {spec} is not one. Drop it.")
    watch, learn = CodeWatch([code]), _import_learner(code)
    arguments = as_arguments(learn, read_settings(overrides))
    watch.scan()
    source = watch.hashes.get(code.module, "")

    def edited_since(run: Run) -> Iterator[str]:
        yield from watch.edited_since(run)
        if run.get("source", "") != source:
            yield code.module

    flat = checked_flat(getattr(learn, "flat", None))
    entry = TaskLearner(
        partial(_with_arguments, code, arguments), {"source": source}, edited_since, (code,), flat
    )
    declared = track or getattr(learn, "track", UNDECLARED)
    return dict.fromkeys(tasks, entry), CURRENT.checked_track(declared)


def _import_learner(code: UserCode) -> Learn:
    with code.loading("learner", "a generator function that takes the task") as attribute:
        if not callable(attribute):
            raise TypeError(f"{code.attribute} is no function")
        learn: Learn = attribute
    return learn


def _with_arguments(code: UserCode, arguments: Mapping[str, object]) -> Learn:
    return partial(_import_learner(code), **arguments)


def _config_entries(
    spec: str,
    overrides: Sequence[str],
    tasks: Sequence[str],
    budget: int,
    own: Mapping[str, str],
    finished: Sequence[Run],
) -> tuple[dict[str, TaskLearner], str]:
    """Each task's learner for a config, and the track that the resolved configs imply."""
    require_extra("train", "Training a config", "torch", "sb3_contrib", "pydantic")
    from knucklebones_training.benchmark import config_learner, resumed_config, task_config
    from knucklebones_training.loading import find_config

    file = baseline_config(row) if (row := baseline_named(spec)) else find_config(spec)
    name, file_hash = CONFIG_PREFIX + file.name, digest(repr(read_yaml(file).data).encode())
    code = {what: UserCode.of(named, what) for what, named in own.items()}
    watch, sources = CodeWatch(list(code.values())), dict[str, str]()

    def unedited(run: Run) -> bool:
        return file_hash in run.get("code", {}).values()

    # Defaults and shipped configs change between releases, so a folder resumes with its stored one.
    older = [run for run in finished if run.get("version") != __version__ and "config" in run]
    if not (_is_shipped(file) or all(map(unedited, older))):
        older = []
    description = f"the config that version {older[0].get('version')} stored" if older else file
    print(f"Running {description}", file=sys.stderr)

    def edited_since(run: Run) -> Iterator[str]:
        yield from watch.edited_since(run)
        resolved_alike = sources.get(run["task"]) in (None, run.get("source"))
        if run not in older and not (unedited(run) and resolved_alike):
            yield name

    entries, tracks = {}, set()
    for task in tasks:
        if older:
            config = resumed_config(older[0]["config"], spec, task, **own)
        else:
            config = task_config(file, overrides, task, budget, **own)
        text = config.model_dump_json()
        sources[task] = digest(text.encode())
        about: Provenance = {"source": sources[task], "code": {name: file_hash}}
        about["config"] = config.model_dump(exclude={"seed"})
        if config.device != "auto":
            about["device"] = config.device
        load, flat = partial(config_learner, text, **code), config.architecture().flat
        entries[task] = TaskLearner(load, about, edited_since, tuple(code.values()), flat)
        tracks.add(config.track)
    return entries, MODEL_FREE if tracks == {MODEL_FREE} else PLANNING


def _is_shipped(file: Path) -> bool:
    return file.resolve().is_relative_to(shipped("configs"))


def _config_track(spec: str, inferred: str, declared: str | None, own: Mapping[str, str]) -> str:
    """The track of a config's runs. A `declared` one must agree with the `inferred` one."""
    track = CURRENT.checked_track(declared or inferred)
    # Only its author knows whether a network of their own computes with the rules.
    if track != inferred and not (own and track == PLANNING):
        fix = "give it a track() that says otherwise" if "learner" in own else "change that"
        raise InputError(
            f"{spec} is in the {inferred} track, by what it uses. Drop --track, or {fix}."
        )
    return track
