"""The baseline study: the methods whose finished runs ship with the package.

Each has a config in configs/baselines/, and a benchmark folder in study-1/.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..files import shipped
from .folder import Folder
from .protocol import CURRENT


class Extent(NamedTuple):
    """How much of a baseline is run: the moves in each run, and the seeds on each task."""

    budget: int = CURRENT.budget
    seeds: int = CURRENT.seeds


STUDY = {
    "selfplay": Extent(),
    "selfplay-flat": Extent(),
    "q-lambda": Extent(),
    "sb3": Extent(),
    "ppo-mlp": Extent(),
    "dqn-mlp": Extent(),
    "piece-td-fast": Extent(),
    "alphazero-rows": Extent(),
    "selfplay-8x": Extent(budget=8 * CURRENT.budget, seeds=3),
}


def baseline_config(name: str) -> Path:
    return shipped("configs") / "baselines" / f"{name}.yaml"


def shipped_baselines() -> list[Folder]:
    return [Folder.open(CURRENT.study / name) for name in STUDY]
