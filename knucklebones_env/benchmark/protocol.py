"""The frozen protocol: its tasks, budget, marks and score. docs/benchmark.md gives the reasons."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import filelock

from ..errors import InputError, brief, suggest, whole_number
from ..files import home
from ..game.options import Rules
from ..judges.base import Judge
from ..judges.find import find_judge, require_judge
from ..progress import progress_bar
from ..solver.solve import solve

# Papers compare results, so none of this changes. Another protocol gets another version.
VERSION = 1
SUITE = ("classic-2", "classic-3", "classic-4", "classic-6", "lines-3", "open_hand-2", "betting-2")
QUICK = tuple(name for name in SUITE if name != "classic-6")
TASKS = (*SUITE, "classic-5", "lines-2")  # all that were measured, and so can be scored
BUDGET = 2**20  # moves in a run
SEEDS = 5
MARK_GAMES = 500
FINAL_GAMES = 4000
_HALVINGS = 5  # of the budget, down to the first mark
_FIRST_DICE = 2**40  # the seed of the games that measure seed 0, far from any that trains

MODEL_FREE, PLANNING, UNDECLARED = TRACKS = ("model-free", "planning", "undeclared")
REFERENCES = ("random", "greedy", "expectimax:3")
MEASURED_FILE = Path(__file__).with_name("tasks-1.json")
MAX_SEEDS = 100


def task_rules(name: str) -> Rules:
    if name not in TASKS:
        raise InputError(f"{brief(name)} is not a task. {suggest(name, TASKS)}")
    kind, faces = name.split("-")
    return Rules.from_options({"faces": int(faces)} | ({} if kind == "classic" else {kind: True}))


def chosen_tasks(names: Sequence[str] | None) -> list[str]:
    """Each once, from names that may hold commas, `quick` and `all`. By default, the suite."""
    groups = {"all": SUITE, "quick": QUICK}
    words = [word.strip().lower() for name in names or ["all"] for word in name.split(",")]
    tasks = list(dict.fromkeys(task for word in words for task in groups.get(word, [word])))
    for task in tasks:
        task_rules(task)
    return tasks


def checked_budget(budget: Any) -> int:
    return whole_number("budget", budget, 2**_HALVINGS, 10**12)


def checked_track(track: Any) -> str:
    name = str(track).strip().lower().replace("_", "-")
    if name not in TRACKS:
        raise InputError(f"{brief(track)} is not a track. {suggest(name, TRACKS[:2])}")
    return name


def marks(budget: int) -> list[int]:
    """The numbers of moves at which the gap is measured. The last is the budget."""
    return [budget >> halvings for halvings in range(_HALVINGS, -1, -1)]


def measuring_seed(seed: int) -> int:
    return _FIRST_DICE + seed


@functools.cache
def reference_gaps() -> dict[str, dict[str, float]]:
    """[agent][task], as tools/measure_tasks.py found them."""
    tasks = json.loads(MEASURED_FILE.read_bytes())["tasks"]
    return {
        agent: {name: task["gaps"][agent]["points"] for name, task in tasks.items()}
        for agent in REFERENCES
    }


def score(task: str, gap: float) -> float:
    """The share of a random player's gap that is closed: 0 for random play, and 1 for perfect."""
    return 1 - gap / reference_gaps()["random"][task]


def answer_key(task: str) -> Judge:
    """The task's exact judge. Its table is solved on first use."""
    rules = task_rules(task)

    def solved() -> bool:
        judge = find_judge(rules)
        return judge is not None and judge.exact

    if not solved():
        home().mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(home() / "benchmark.lock"):  # runs that start together take turns
            if not solved():
                with progress_bar(f"Solving {task}, on first use only") as advance:
                    solve(rules, report=advance)
    return require_judge(rules, exact=True)
