"""The benchmark's fixed rules: its tasks, budget, seeds and score. See docs/protocol.md."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from ..envs.common import training_seeds
from ..errors import InputError, brief, require_choice, suggest, whole_number
from ..game.options import Rules
from ..judges.base import Judge
from ..records.answer_key import answer_key

MODEL_FREE, PLANNING, UNDECLARED = "model-free", "planning", "undeclared"
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Protocol:
    """What every method is run and measured under. A task is a solved game, such as `classic-3`.

    Papers compare results, so a protocol never changes. A change is a new version, beside it.
    """

    version: int
    suite: tuple[str, ...]  # the tasks that are reported
    small: tuple[str, ...]  # those of them whose tables fit a laptop
    tuning: tuple[str, ...]  # the tasks to tune on
    budget: int  # moves in a run
    seeds: int  # reported on each task, counting from 0
    first_tuning_seed: int
    halvings: int  # the first mark is at budget / 2**halvings
    mark_games: int  # that measure the gap at each mark but the last
    final_games: int  # and at the last
    first_dice: int  # the seed of the games that measure seed 0
    tracks: tuple[str, ...]
    references: tuple[str, ...]  # agents that learn nothing. The first scores 0

    @property
    def tasks(self) -> tuple[str, ...]:
        """Every task that has reference gaps, and so can be scored."""
        return (*self.suite, *self.tuning)

    @property
    def measured_file(self) -> Path:
        """The references' gaps, as tools/measure_tasks.py found them."""
        return Path(__file__).with_name(f"tasks-{self.version}.json")

    @property
    def study(self) -> Path:
        """Its baselines' runs, with a benchmark folder for each."""
        return Path(__file__).with_name(f"study-{self.version}")

    def rules(self, task: str) -> Rules:
        require_choice("task", task, self.tasks)
        kind, faces = task.split("-")
        switch = {} if kind == "classic" else {kind: True}
        return Rules.from_options({"faces": int(faces), **switch})

    def chosen(self, names: Sequence[str] | None) -> list[str]:
        """The tasks that `--tasks` names, each once. By default, the suite.

        A name is a task or a group (`all`, `small` or `tuning`), or several with commas between.
        """
        groups = {"all": self.suite, "small": self.small, "tuning": self.tuning}
        words = [word.strip().lower() for name in names or ["all"] for word in name.split(",")]
        tasks = list(dict.fromkeys(task for word in words for task in groups.get(word, [word])))
        for task in tasks:
            require_choice("task", task, [*self.tasks, *groups])
        return tasks

    def checked_budget(self, budget: object) -> int:
        return whole_number("budget", budget, 2**self.halvings, 10**12)

    def checked_track(self, track: object) -> str:
        name = str(track).strip().lower().replace("_", "-")
        if name not in (*self.tracks, UNDECLARED):
            raise InputError(f"{brief(track)} is not a track. {suggest(name, self.tracks)}")
        return name

    def marks(self, budget: int) -> list[int]:
        """The numbers of moves at which the gap is measured. The last is the budget."""
        return [budget >> halvings for halvings in range(self.halvings, -1, -1)]

    def measuring_seed(self, seed: int) -> int:
        """The seed of the evaluation games for a run with this `seed`, the same at every mark."""
        return self.first_dice + seed

    def training_seeds(self, seed: int, stream: int, count: int = 1) -> NDArray[np.uint64]:
        """[count]: seeds for training games, independent of other streams and of evaluation."""
        return training_seeds(seed, count, stream)

    def reference_gaps(self) -> dict[str, dict[str, float]]:
        """[agent][task]: the gap of each of `references`, in points."""
        tasks = _measured(self.measured_file)
        return {
            agent: {name: task["gaps"][agent]["points"] for name, task in tasks.items()}
            for agent in self.references
        }

    def score(self, task: str, gap: float) -> float:
        """The normalised score, 1 - gap / random's gap: 0 for random play, and 1 for perfect."""
        return 1 - gap / _measured(self.measured_file)[task]["gaps"]["random"]["points"]

    def answer_key(self, task: str) -> Judge:
        """The task's exact judge. Its table is solved on first use."""
        return answer_key(self.rules(task), any_size=True)


class _MeasuredTask(TypedDict):
    moves: float  # in a game of perfect play, on average
    gaps: dict[str, dict[str, float]]  # by reference agent: `points`, `low`, `high` and `games`


@functools.cache
def _measured(file: Path) -> dict[str, _MeasuredTask]:
    tasks: dict[str, _MeasuredTask] = json.loads(file.read_bytes())["tasks"]
    return tasks


_SMALL = ("classic-2", "classic-3", "classic-4", "lines-3", "open_hand-2", "betting-2")
CURRENT = Protocol(
    version=1,
    suite=(*_SMALL[:3], "classic-6", *_SMALL[3:]),
    small=_SMALL,
    tuning=("classic-5", "lines-2"),
    budget=2**20,
    seeds=5,
    first_tuning_seed=100,
    halvings=5,
    mark_games=500,
    final_games=4000,
    first_dice=2**40,
    tracks=(MODEL_FREE, PLANNING),
    references=("random", "greedy", "expectimax:3"),
)
PROTOCOLS = {protocol.version: protocol for protocol in [CURRENT]}
