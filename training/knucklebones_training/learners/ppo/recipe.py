"""What a PPO config gets for the keys that it leaves out."""

from __future__ import annotations

import math
from typing import Any

from knucklebones_env.networks.architecture import KINDS
from knucklebones_env.networks.kinds.model_free import ModelFree

from ...config.schema import Config

# Each `policy.kind` that PPO trains, with its default widths. The first is the default kind.
NETWORKS: dict[str, list[int]] = {"equivariant": []} | {
    name: list(kind.default_hidden)
    for name, kind in KINDS.items()
    if kind.default_hidden is not None
}

# The `selfplay` recipe. It was tuned for the networks that value each action from the observation
# alone. The others take ordinary PPO's settings, which are the defaults of the config's fields.
RECIPE: dict[str, Any] = {
    "threads": 0,
    "optimizer.learning_rate": 3e-3,
    "ppo.gae_lambda": 0.6,
    "ppo.hindsight": True,
    "ppo.return_weight": 0.5,
    "ppo.value_weight": 100,
    "ppo.entropy": 0.1,
    "opponents.latest": 1,
    "opponents.snapshots": 0,
}


def settings(config: Config) -> dict[str, Any]:
    """Dotted keys and their values, for a config whose network has been chosen."""
    chosen = sizes(config.total_steps)
    return chosen | RECIPE if issubclass(config.network_class, ModelFree) else chosen


def sizes(total_steps: int) -> dict[str, int]:
    """A short run needs many small updates, so it gets 128 to 256 iterations of four batches."""
    n_envs = min(max(2 ** math.floor(math.log2(total_steps / 1024)), 16), 2048)
    return {"ppo.n_envs": n_envs, "ppo.n_steps": 8, "ppo.batch_size": min(2 * n_envs, 2048)}
