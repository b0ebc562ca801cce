"""Learners named on the command line: `module:function`, or a config.

Importing runs a module's code, so this is for what the user types and never for a file's content.
"""

from __future__ import annotations

import hashlib
import importlib
import operator
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..benchmark.baselines import config_for
from ..benchmark.driver import Entry
from ..benchmark.harness import Learn
from ..benchmark.protocol import MODEL_FREE, PLANNING, UNDECLARED, checked_track, task_rules
from ..errors import InputError, require_extra

_FUNCTION = re.compile(r"(?:(.*)[/\\])?([^\W\d][\w.-]*?)(?:\.py)?:([^\W\d][\w.]*)")


def find_learner(
    spec: str, overrides: Sequence[str], tasks: Sequence[str], budget: int, track: str | None
) -> tuple[dict[str, Entry], str]:
    """The learner for each task, and its track. What can be refused before any run, is."""
    parts = None if os.path.isfile(spec) else _FUNCTION.fullmatch(spec)
    if not parts:
        if spec.endswith(".py"):
            raise InputError(f"Name the function in {spec} too, as in {spec}:learn.")
        return _config_entries(spec, overrides, tasks, budget, track)
    if overrides:
        raise InputError(f"{overrides[0]} would change a config, and {spec} is not one. Drop it.")
    folder = os.path.abspath(os.path.expanduser(parts[1] or "."))
    load = partial(_function, spec, folder, parts[2], parts[3])
    declared = getattr(load(), "track", UNDECLARED)
    file = Path(getattr(sys.modules[parts[2]], "__file__", None) or "")
    entry = Entry(load, {"source": _hash(file.read_bytes()) if file.is_file() else None})
    return dict.fromkeys(tasks, entry), checked_track(track or declared)


def _function(spec: str, folder: str, module: str, name: str) -> Learn:
    if folder not in sys.path:  # as under `python -m`
        sys.path.insert(0, folder)
    try:
        learn: Learn = operator.attrgetter(name)(importlib.import_module(module))
        if not callable(learn):
            raise TypeError(f"{name} is no function")
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The learner {spec} did not load: {type(error).__name__}: {error}. The module must "
            "import from this folder, and name a generator function that takes the task."
        ) from error
    return learn


def _config_entries(
    spec: str, overrides: Sequence[str], tasks: Sequence[str], budget: int, asked: str | None
) -> tuple[dict[str, Entry], str]:
    require_extra("train", "Training a config", "torch", "sb3_contrib", "pydantic")
    from knucklebones_training.benchmark import config_learner, task_config

    entries, tracks = {}, set()
    for task in tasks:
        name = spec if os.path.isfile(spec) else config_for(spec, task)
        config = task_config(name, overrides, task, task_rules(task), budget)
        text = config.model_dump_json()
        about = {"source": _hash(text.encode()), "config": config.model_dump(exclude={"seed"})}
        entries[task] = Entry(partial(config_learner, text), about)
        tracks.add(config.track)
    track = MODEL_FREE if tracks == {MODEL_FREE} else PLANNING
    if asked and checked_track(asked) != track:
        raise InputError(f"{spec} is in the {track} track, by what it uses. Drop --track.")
    return entries, track


def _hash(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]
