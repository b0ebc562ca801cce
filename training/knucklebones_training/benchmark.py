"""Lets the benchmark run a training config, by wrapping its `Learner` in a generator."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from knucklebones_env import __version__
from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.exported import Exported
from knucklebones_env.benchmark.harness import Learn
from knucklebones_env.benchmark.ledger import require_allowed
from knucklebones_env.benchmark.protocol import CURRENT, PLANNING
from knucklebones_env.benchmark.settings import read_settings
from knucklebones_env.benchmark.task import Task
from knucklebones_env.errors import InputError
from knucklebones_env.networks.export import POLICY_FILE, Export
from knucklebones_env.user_code import UserCode

from .config.schema import Config
from .learners.base import make_learner
from .loading import OwnCode, load_config, stored_config

_SET_BY_THE_BENCHMARK = {"rules": "--tasks", "seed": "--seeds", "total_steps": "--budget"}


def task_config(file: Path, overrides: Sequence[str], task: str, budget: int, **own: str) -> Config:
    """The config in `file`, with a task's rules and budget, and by default on one thread.

    Refuses one that no track allows. `own` may name a user's `learner` and `network`.
    """
    name, settings = file.stem, read_settings(overrides)
    for key in settings:
        if flag := _SET_BY_THE_BENCHMARK.get(key.partition(".")[0]):
            raise InputError(f"The benchmark sets {key} itself. Use {flag}.")
    load = partial(load_config, file, learner=own.get("learner"), network=own.get("network"))
    as_given = load(overrides)  # first, so that its own errors are not blamed on the task
    if as_given.start_from:
        raise InputError(f"{name} starts from moves made outside the budget. Drop start_from.")
    # Runs go side by side, so each takes one core, and no GPU unless the config names one.
    hardware = {"threads": 1, "device": "cpu" if as_given.device == "auto" else as_given.device}
    try:
        config = load(hardware, overrides, {"rules": _rule_options(task), "total_steps": budget})
    except InputError as error:
        raise _does_not_fit(name, task, error) from None
    for teacher in config.teachers():
        require_allowed(teacher.name, teacher.origin, PLANNING)
    if config.track is None:
        raise InputError(f"{name} trains on an answer key, which no track may. Choose another.")
    return config


def resumed_config(stored: Mapping[str, object], name: str, task: str, **own: str) -> Config:
    """The config of a run that an earlier release stored, under a task's rules."""
    try:
        return stored_config({**stored, "rules": _rule_options(task)}, OwnCode(**own))
    except ValueError as error:
        raise _does_not_fit(name, task, error) from None


def _rule_options(task: str) -> dict[str, object]:
    """The task's rules, with None for each unused option so that it overrides the config's."""
    rules = CURRENT.rules(task)
    return asdict(rules) | rules.options()


def _does_not_fit(name: str, task: str, error: Exception) -> InputError:
    return InputError(f"{name} does not fit {task}. {error} Or name other --tasks.")


def config_learner(config_json: str, **own: UserCode) -> Learn:
    """The benchmark's `learn(task)` for a resolved config, which takes its seed from the task.

    It yields the agent before each iteration. When it is stopped, it saves the agent that was
    scored in the task's folder.
    """
    loaded = {}
    for what, code in own.items():
        with code.loading(what, f"a {what}'s class") as attribute:
            loaded[what] = attribute
    torch.optim.SGD([torch.zeros(1)])  # the first optimizer imports for seconds: not on the clock

    def learn(task: Task) -> Iterator[Opponent]:
        config = stored_config(json.loads(config_json) | {"seed": task.seed}, OwnCode(**loaded))
        learner, provenance = make_learner(config), config.provenance()
        learner.move_budget = task.budget
        agent, steps = learner.agent(), 0
        try:
            while True:
                yield agent
                learner.play_round()
                # `agent` is a frozen copy, so a mark that this iteration passed gets the old one.
                task.count(learner.moves - task.steps)
                agent, steps, task.searched = learner.agent(), learner.steps, learner.searched
        finally:
            if task.folder and isinstance(agent, Exported) and isinstance(agent.export, Export):
                origin = {"steps": steps, "config": config.model_dump(), "version": __version__}
                replace(agent.export, origin=origin | provenance).save(task.folder / POLICY_FILE)

    return learn
