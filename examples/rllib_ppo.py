"""Self-play with RLlib's PPO and its `PettingZooEnv`. One masked policy plays both seats.

RLlib keeps a trajectory for each agent, which runs from one of its turns to its next and ends with
its own reward. So no sign changes.

Usage: python rllib_ppo.py [SEED]
"""

import sys
from typing import Any

import row_net
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env import PettingZooEnv
from ray.tune import register_env
from torch import Tensor

import knucklebones_env as kb
from knucklebones_training.sweep.cluster import connected

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
GAMES, ROLLOUT, ITERATIONS = 16, 2048, 20
torch.set_num_threads(1)  # a net this small is no faster on more


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.actor, self.critic = row_net.Actor(), row_net.Critic()

    def _forward(self, batch: dict[str, Any], **_: object) -> dict[str, Tensor]:
        obs = batch["obs"]
        return {"action_dist_inputs": self.actor.logits(obs["observation"], obs["action_mask"])}

    def compute_values(self, batch: dict[str, Any], embeddings: object = None) -> Tensor:
        return self.critic(batch["obs"]["observation"])[..., 0]


config = (
    PPOConfig()
    .environment("knucklebones")
    .env_runners(num_env_runners=0, num_envs_per_env_runner=GAMES, batch_mode="complete_episodes")
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(
        train_batch_size_per_learner=ROLLOUT,
        minibatch_size=256,
        num_epochs=3,
        lr=5e-3,
        gamma=1.0,
        lambda_=0.5,
        use_kl_loss=False,
    )
    .debugging(seed=SEED)
)
# In place of ray.init(), which listens on the network and asks the clouds' metadata services where
# it is running. Ray has no option to stop that.
with connected(None):
    register_env("knucklebones", lambda _: PettingZooEnv(kb.raw_env()))
    algorithm = config.build_algo()
    for _ in range(ITERATIONS):
        algorithm.train()
    actor = algorithm.get_module("shared").actor

row_net.evaluate(actor, SEED)
