"""The baseline study: which configs it runs, and where its results are shipped."""

from __future__ import annotations

from pathlib import Path

from .folder import Folder, folders_below

# Against itself alone, steps and moves are the same, so the rate falls to its end at the budget.
_PPO = ("opponents.latest=1", "opponents.snapshots=0", "ppo.n_envs=512", "ppo.batch_size=1024")

# Each method's shipped config, and what fits it to the budget. docs/benchmark.md has the reasons.
UNTUNED: dict[str, tuple[str, tuple[str, ...]]] = {
    "ppo-mlp": ("mlp", _PPO),
    "dqn": ("dqn", ("optimizer.name=adam",)),
    "td": ("fast", ("judge.batch_size=1024",)),
    "alphazero": ("alphazero", ("alphazero.updates=6",)),
    "ppo": ("ppo", _PPO),
}
# As tools/tune_baselines.py chose them, on a task outside the suite.
_RATES = {"ppo-mlp": 0.012, "dqn": 0.005, "td": 0.012, "alphazero": 0.005, "ppo": 0.012}
STUDY = {
    method: (config, (*changes, f"optimizer.learning_rate={_RATES[method]}"))
    for method, (config, changes) in UNTUNED.items()
}
SHIPPED = Path(__file__).with_name("study-1")  # a benchmark folder for each method


def config_for(config: str, task: str) -> str:
    """`ppo` and `td` fit the classic game alone, so on a variation a relative stands for each."""
    kind = task.partition("-")[0]
    return config if kind == "classic" else {"ppo": kind, "td": "judge"}.get(config, config)


def shipped_baselines() -> list[Folder]:
    return [folder for method in STUDY for folder in folders_below(SHIPPED / method)]


def longer_baselines() -> list[Folder]:
    """The shipped runs that had more than the protocol's budget."""
    return [folder for folder in folders_below(SHIPPED) if folder.budget > 2**20]
