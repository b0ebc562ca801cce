"""Tianshou's PPO on the Gymnasium view. That PPO reads no masks, so the actor applies them.

Usage: python tianshou_ppo.py [SEED]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP
from torch import Tensor, nn

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
GAMES, ROUND = 64, 4096
np.random.seed(SEED)  # noqa: NPY002 (Tianshou shuffles with the global generator)
torch.manual_seed(SEED)
torch.set_num_threads(1)  # a net this small is no faster on more


def make_env() -> gymnasium.Env[Any, Any]:
    env = gymnasium.make("knucklebones_env:Knucklebones-v0", opponent="random", illegal="raise")
    space = spaces.Dict(obs=env.observation_space, mask=spaces.MultiBinary(int(env.action_space.n)))
    masks = env.get_wrapper_attr("action_masks")
    return gymnasium.wrappers.TransformObservation(
        env, lambda o: {"obs": o, "mask": masks()}, space
    )


class Actor(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.net = MLP(input_dim=inputs, output_dim=actions, hidden_sizes=[64, 64])

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, None]:
        return self.net(obs.obs).masked_fill(torch.as_tensor(obs.mask) == 0, -1e9), None

    @torch.no_grad()
    def act_batch(self, observations: Any, masks: Any) -> Tensor:
        logits, _ = self(Batch(obs=observations, mask=masks))
        return logits.argmax(-1)


class Critic(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.net = MLP(input_dim=inputs, output_dim=1, hidden_sizes=[64, 64])

    def forward(self, obs: Batch) -> Tensor:
        return self.net(obs.obs)


sample = make_env()
inputs = sample.observation_space["obs"].shape[0]
agent = Actor(inputs, int(sample.action_space.n))
policy = ProbabilisticActorPolicy(
    actor=agent,
    dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
    action_space=sample.action_space,
    action_scaling=False,
)
ppo = PPO(
    policy=policy,
    critic=Critic(inputs),
    optim=AdamOptimizerFactory(lr=3e-3),
    gamma=1.0,
    gae_lambda=0.8,
)
envs = DummyVectorEnv([make_env] * GAMES)
envs.seed(SEED * GAMES)
ppo.run_training(
    OnPolicyTrainerParams(
        training_collector=Collector(ppo, envs, VectorReplayBuffer(ROUND, GAMES)),
        max_epochs=1,
        epoch_num_steps=200_000,
        collection_step_num_env_steps=ROUND,
        update_step_num_repetitions=2,
        batch_size=512,
        show_progress=False,
        verbose=False,
    )
)

result = kb.evaluate(agent, against="random", games=4000, seed=SEED, adjust=False)["results"][0]
print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
if result["low"] <= 0.5:
    raise SystemExit("That is not clearly better than random. Train for longer.")
