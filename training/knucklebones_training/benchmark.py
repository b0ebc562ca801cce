"""A config as one of the benchmark's learners."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from knucklebones_env.agents.base import Opponent
from knucklebones_env.benchmark.harness import Learn
from knucklebones_env.benchmark.task import Task
from knucklebones_env.errors import InputError
from knucklebones_env.game.options import Rules
from knucklebones_env.yaml_input import parse_assignment

from .config.loading import load_config
from .config.schema import Config
from .learners.base import make_learner

_SET_BY_THE_BENCHMARK = {"rules": "--tasks", "seed": "--seeds", "total_steps": "--budget"}


def task_config(
    name: str, overrides: Sequence[str], task: str, rules: Rules, budget: int
) -> Config:
    """The config under a task's rules, with its schedules spread over the budget."""
    changes = dict(parse_assignment(text, "ppo.epochs=2") for text in overrides)
    for key in changes:
        if flag := _SET_BY_THE_BENCHMARK.get(key.partition(".")[0]):
            raise InputError(f"The benchmark sets {key} itself. Use {flag}.")
    load_config(name, changes)  # so that a fault of its own is not blamed on the task
    options = asdict(rules) | rules.options()  # with None for what a config must not keep
    settings = {"threads": 1} | changes | {"rules": options, "total_steps": budget}
    try:
        config = load_config(name, settings)
    except InputError as error:
        raise InputError(f"{name} does not fit {task}. {error} Or name other --tasks.") from None
    if config.track is None:
        raise InputError(f"{name} trains on an answer key, which no track may. Choose another.")
    if config.start_from:
        raise InputError(f"{name} starts from moves made outside the budget. Drop start_from.")
    return config


def config_learner(config_json: str) -> Learn:
    def learn(task: Task) -> Iterator[Opponent]:
        learner = make_learner(Config.model_validate(json.loads(config_json) | {"seed": task.seed}))
        while True:
            yield learner.agent()
            learner.play_round()
            # An agent is a frozen copy, so a mark that this round passed gets the one before it.
            task.count(learner.moves - task.steps)
            task.searched = learner.searched

    return learn
