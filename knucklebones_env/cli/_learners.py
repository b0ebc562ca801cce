"""Learners named on the command line: `module:function`, or a config."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..benchmark.baselines import config_for
from ..benchmark.code import CodeWatch, digest
from ..benchmark.driver import Entry
from ..benchmark.harness import Learn
from ..benchmark.protocol import CURRENT, MODEL_FREE, PLANNING, UNDECLARED
from ..benchmark.settings import as_arguments, checked_flat, read_settings
from ..errors import InputError, require_extra
from ..user_code import UserCode


def find_learner(
    spec: str,
    overrides: Sequence[str],
    tasks: Sequence[str],
    budget: int,
    track: str | None,
    own: Mapping[str, str] | None = None,
) -> tuple[dict[str, Entry], str]:
    """The learner for each task, and its track. What can be refused before any run, is.

    `own` may name a `network` and a `learner` for a config, as `train` takes them.
    """
    code = None if os.path.isfile(spec) else UserCode.parse(spec)
    if not code:
        if spec.endswith(".py"):
            raise InputError(f"Name the function in {spec} too, as in {spec}:learn.")
        return _config_entries(spec, overrides, tasks, budget, track, own or {})
    if own:
        raise InputError(f"--{next(iter(own))} is for a config, and {spec} is not one. Drop it.")
    learn = _function(code)
    arguments = as_arguments(learn, read_settings(overrides))
    hashes = _hashes([code])
    about = {"source": hashes.get(code.module), "code": hashes}
    flat = checked_flat(getattr(learn, "flat", None))
    entry = Entry(partial(_bound, code, arguments), about, (code,), flat)
    declared = track or getattr(learn, "track", UNDECLARED)
    return dict.fromkeys(tasks, entry), CURRENT.checked_track(declared)


def _function(code: UserCode) -> Learn:
    with code.loading("learner", "a generator function that takes the task") as found:
        if not callable(found):
            raise TypeError(f"{code.attribute} is no function")
        learn: Learn = found
    return learn


def _bound(code: UserCode, arguments: dict[str, Any]) -> Learn:
    return partial(_function(code), **arguments)


def _hashes(code: Sequence[UserCode]) -> dict[str, str]:
    watch = CodeWatch(code)
    watch.look()
    return watch.hashes


def _config_entries(
    spec: str,
    overrides: Sequence[str],
    tasks: Sequence[str],
    budget: int,
    asked: str | None,
    own: Mapping[str, str],
) -> tuple[dict[str, Entry], str]:
    require_extra("train", "Training a config", "torch", "sb3_contrib", "pydantic")
    from knucklebones_training.benchmark import config_learner, task_config
    from knucklebones_training.loading import read_config

    code = {what: UserCode.of(named, what) for what, named in own.items()}
    entries, tracks = {}, set()
    for task in tasks:
        name = spec if os.path.isfile(spec) else config_for(spec, task)
        config = task_config(name, overrides, task, CURRENT.rules(task), budget, **own)
        text, used = config.model_dump_json(), tuple(code.values())
        written = {
            f"the config {os.path.basename(name)}": digest(repr(read_config(name).data).encode())
        }
        about: dict[str, Any] = {"source": digest(text.encode()), "code": written | _hashes(used)}
        about["config"] = config.model_dump(exclude={"seed"})
        if config.device != "auto":
            about["device"] = config.device
        if name != spec:
            about["notes"] = [f"{spec} fits the classic rules alone, so the config {name} ran."]
        load = partial(config_learner, text, **code)
        entries[task] = Entry(load, about, used, config.architecture().flat)
        tracks.add(config.track)
    track = MODEL_FREE if tracks == {MODEL_FREE} else PLANNING
    if asked and CURRENT.checked_track(asked) != track:
        if not own or CURRENT.checked_track(asked) != PLANNING:
            fix = "give it a track() that says otherwise" if "learner" in own else "change that"
            raise InputError(
                f"{spec} is in the {track} track, by what it uses. Drop --track, or {fix}."
            )
        track = PLANNING  # only its author knows whether a network computes with the rules
    return entries, track
