"""The baseline study: what each row runs, and where its results are shipped."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .folder import Folder, folders_below
from .protocol import CURRENT


@dataclass(frozen=True)
class Baseline:
    """One config and its `changes`, on every task. `knucklebones benchmark NAME` runs it."""

    config: str
    changes: str = ""
    budget: int = CURRENT.budget
    seeds: int = CURRENT.seeds
    flat: bool | None = None  # for runs stored before folders said so
    stored_as: str | None = None  # its folder, where that has a name which a config has too


_SELFPLAY = (
    "policy.hidden=[128,64,64] ppo.batch_size=1024 optimizer.learning_rate=0.005 "
    "ppo.gae_lambda=0.95 ppo.entropy=0.1 ppo.value_weight=100 ppo.n_steps=8 ppo.n_envs=512"
)

STUDY = {
    "selfplay": Baseline("selfplay", _SELFPLAY),
    "selfplay-flat": Baseline(
        "selfplay-flat",
        "ppo.batch_size=1024 optimizer.learning_rate=0.0025 ppo.gae_lambda=0.8 ppo.entropy=0.03 "
        "ppo.value_weight=30 ppo.n_steps=8 ppo.n_envs=1024",
    ),
    "q-lambda": Baseline("q-lambda"),
    "sb3": Baseline("sb3"),
    "ppo-mlp": Baseline(
        "mlp",
        "opponents.latest=1 opponents.snapshots=0 ppo.n_envs=512 ppo.batch_size=1024 "
        "optimizer.learning_rate=0.012",
        flat=True,
    ),
    "dqn-mlp": Baseline(
        "dqn", "optimizer.name=adam optimizer.learning_rate=0.005", flat=True, stored_as="dqn"
    ),
    "piece-td-fast": Baseline(
        "fast", "judge.batch_size=1024 optimizer.learning_rate=0.012", flat=False, stored_as="td"
    ),
    "alphazero-rows": Baseline(
        "alphazero",
        "alphazero.updates=6 optimizer.learning_rate=0.005",
        flat=False,
        stored_as="alphazero",
    ),
    "selfplay-8x": Baseline("selfplay", _SELFPLAY, budget=8 * CURRENT.budget, seeds=3),
}


def config_for(config: str, task: str) -> str:
    """`ppo` and `td` fit the classic game alone, so on a variation a relative stands for each."""
    kind = task.partition("-")[0]
    return config if kind == "classic" else {"ppo": kind, "td": "piece-td"}.get(config, config)


def shipped_baselines() -> list[Folder]:
    """The study's runs at the protocol's budget."""
    return [folder for folder in _shipped() if folder.budget == CURRENT.budget]


def longer_baselines() -> list[Folder]:
    return [folder for folder in _shipped() if folder.budget > CURRENT.budget]


def _shipped() -> list[Folder]:
    return [
        replace(folder, method=name, flat=row.flat if folder.flat is None else folder.flat)
        for name, row in STUDY.items()
        for study in CURRENT.studies
        for folder in folders_below(study / (row.stored_as or name))
    ]
