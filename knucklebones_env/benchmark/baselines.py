"""The baseline study: the methods whose finished runs ship with the package.

Each has a config in configs/baselines/, and a benchmark folder in study-1/.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..files import shipped
from .folder import Folder
from .protocol import CURRENT


class StudySize(NamedTuple):
    """How much of a baseline is run: the moves in each run, and the seeds on each task."""

    budget: int = CURRENT.budget
    seeds: int = CURRENT.seeds


STUDY = {
    "selfplay": StudySize(),
    "selfplay-flat": StudySize(),
    "q-lambda": StudySize(),
    "sb3": StudySize(),
    "ppo-mlp": StudySize(),
    "dqn-mlp": StudySize(),
    "piece-td-fast": StudySize(),
    "alphazero-rows": StudySize(),
    "selfplay-8x": StudySize(budget=8 * CURRENT.budget, seeds=3),
}


def baseline_config(name: str) -> Path:
    return shipped("configs") / "baselines" / f"{name}.yaml"


def shipped_baselines() -> list[Folder]:
    return [Folder.open(CURRENT.study / name) for name in STUDY]
