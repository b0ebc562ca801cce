"""Self-play with Tianshou's PPO and its `PettingZooEnv`. One masked policy plays both seats.

Tianshou's multi-agent algorithms give each agent the steps on which it moved. So the player who
did not move last never sees its reward, and the next value is the opponent's. Here one PPO takes
all the steps instead, and computes returns from player_0's side.

Usage: python tianshou_ppo.py [SEED]
"""

import logging
import sys

import numpy as np
import row_net
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import Tensor

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
GAMES, ROLLOUT, ITERATIONS = 32, 2048, 15
np.random.seed(SEED)  # noqa: NPY002 (Tianshou shuffles with the global generator)
torch.manual_seed(SEED)
torch.set_num_threads(1)  # a net this small is no faster on more
logging.getLogger("tianshou.data.stats").setLevel("ERROR")  # it warns of a return for each player


def sign(obs: Batch) -> Tensor:
    """Turns the observer's side into player_0's, and back."""
    return torch.where(torch.as_tensor(obs.agent_id == "player_0"), 1.0, -1.0)


class Actor(torch.nn.Module):
    """Tianshou's PPO reads no masks, so the actor applies them."""

    def __init__(self) -> None:
        super().__init__()
        self.net = row_net.Actor()

    def forward(self, obs: Batch, state: object = None, info: object = None) -> tuple[Tensor, None]:
        return self.net.logits(obs.obs, obs.mask), None


class Critic(row_net.Critic):
    def forward(self, obs: Batch) -> Tensor:
        return sign(obs)[:, None] * super().forward(torch.as_tensor(obs.obs))


class SelfPlayPPO(PPO):
    def _preprocess_batch(self, batch: Batch, buffer: ReplayBuffer, indices: np.ndarray) -> Batch:
        batch.rew = batch.rew[:, 0]  # there is a column for each player
        batch = super()._preprocess_batch(batch, buffer, indices)
        batch.adv *= sign(batch.obs)  # what is good for player_0 is bad for player_1
        return batch


envs = DummyVectorEnv([lambda: PettingZooEnv(kb.raw_env())] * GAMES)
envs.seed(SEED * GAMES)
actor = Actor()
policy = ProbabilisticActorPolicy(
    actor=actor,
    dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
    action_space=envs.action_space[0],
    action_scaling=False,
)
ppo = SelfPlayPPO(
    policy=policy, critic=Critic(), optim=AdamOptimizerFactory(lr=5e-3), gamma=1.0, gae_lambda=0.7
)
collector = Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, GAMES))
ppo.run_training(
    OnPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=ITERATIONS * ROLLOUT,
        collection_step_num_env_steps=ROLLOUT,
        update_step_num_repetitions=3,
        batch_size=256,
        show_progress=False,
        verbose=False,
    )
)
row_net.evaluate(actor.net, SEED)
