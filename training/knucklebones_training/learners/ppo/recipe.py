"""What a PPO config gets for the keys that it leaves out."""

from __future__ import annotations

import math

from knucklebones_env.networks.architecture import KINDS
from knucklebones_env.networks.kinds.model_free import Gated, ModelFree

from ...config.schema import Config

# Each `policy.kind` that PPO trains, with its default widths. The first is the default kind.
NETWORKS: dict[str, list[int]] = {"gated": []} | {
    name: list(kind.default_hidden)
    for name, kind in KINDS.items()
    if kind.default_hidden is not None
}

# The `selfplay` recipe, which docs/selfplay.md explains. It was tuned for the networks that value
# each action from the observation alone. The others take ordinary PPO's settings, which are the
# defaults of the config's fields.
_MODEL_FREE: dict[str, object] = {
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
_GATED: dict[str, object] = {
    "optimizer.learning_rate": 4e-3,
    "ppo.critic_epochs": 1,
    "ppo.consistency": 30,
    "ppo.shards": 32,
}


def settings(config: Config) -> dict[str, object]:
    """Dotted keys and their values, for a config whose network has been chosen."""
    defaults = sizes(config.total_steps)
    for kind, overrides in ((ModelFree, _MODEL_FREE), (Gated, _GATED)):
        if issubclass(config.network_class, kind):
            defaults |= overrides
    return defaults


def sizes(total_steps: int) -> dict[str, object]:
    """Rollout and minibatch sizes: a short run needs many small updates.

    A minibatch is the power of two nearest sqrt(total_steps) / 3, from 256 to 4,096. A rollout is
    16 minibatches. Where that would leave the run under 128 iterations the rollout shrinks, down to
    16 games, and a minibatch is at most a quarter of it.
    """
    batch_size = min(max(2 ** round(math.log2(math.sqrt(total_steps) / 3)), 256), 4096)
    n_envs = min(max(2 ** math.floor(math.log2(total_steps / 1024)), 16), 2 * batch_size)
    return {"ppo.n_envs": n_envs, "ppo.n_steps": 8, "ppo.batch_size": min(batch_size, 2 * n_envs)}
