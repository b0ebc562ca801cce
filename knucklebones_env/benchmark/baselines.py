"""The baseline study: which configs it runs, and where its results are shipped."""

from __future__ import annotations

from pathlib import Path

from .folder import Folder, folders_below

# Steps and moves are then the same, so the learning rate falls to its end just at the budget.
_SELF_PLAY = ("opponents.latest=1", "opponents.snapshots=0")

# Each method's shipped config and overrides. None of them is tuned on the suite.
STUDY: dict[str, tuple[str, tuple[str, ...]]] = {
    "ppo-mlp": ("mlp", _SELF_PLAY),
    "dqn": ("dqn", ()),
    "td": ("td", ()),
    "alphazero": ("alphazero", ()),
    "ppo": ("ppo", _SELF_PLAY),
}
SHIPPED = Path(__file__).with_name("study-1")  # a benchmark folder for each method


def config_for(config: str, task: str) -> str:
    """`ppo` and `td` fit the classic game alone, so on a variation a relative stands for each."""
    kind = task.partition("-")[0]
    return config if kind == "classic" else {"ppo": kind, "td": "judge"}.get(config, config)


def shipped_baselines() -> list[Folder]:
    return list(folders_below(SHIPPED))
