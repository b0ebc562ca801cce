"""TorchRL's PPO with a masked distribution, on the Gymnasium vector environment.

Usage: python torchrl_ppo.py [SEED]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
GAMES, ROUND = 256, 4096
torch.manual_seed(SEED)
torch.set_num_threads(1)  # a net this small is no faster on more


class WithMasks(gymnasium.vector.VectorObservationWrapper):
    """Puts the masks in the observation, where the policy can read them."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.autoreset_mode = env.autoreset_mode  # TorchRL looks for it on the outermost wrapper
        mask = spaces.Box(0, 1, (int(env.single_action_space.n),), np.bool_)
        single = spaces.Dict(observation=env.single_observation_space, mask=mask)
        self.single_observation_space = single
        self.observation_space = gymnasium.vector.utils.batch_space(single, env.num_envs)

    def observations(self, observations: Any) -> Any:
        return {"observation": observations, "mask": self.unwrapped.action_masks()}


games = gymnasium.make_vec(
    "knucklebones_env:Knucklebones-v0",
    num_envs=GAMES,
    opponent="random",
    illegal="raise",
    autoreset_mode=AutoresetMode.DISABLED,  # TorchRL resets finished games itself
)
env = GymWrapper(WithMasks(games), categorical_action_encoding=True)
env.set_seed(SEED * GAMES)

inputs, actions = games.single_observation_space.shape[0], int(games.single_action_space.n)
net = MLP(inputs, actions, num_cells=[64, 64], activation_class=torch.nn.ReLU)
actor = ProbabilisticActor(
    TensorDictModule(net, in_keys=["observation"], out_keys=["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(
    MLP(inputs, 1, num_cells=[64, 64], activation_class=torch.nn.ReLU), in_keys=["observation"]
)
advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, average_gae=True)
objective = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(objective.parameters(), lr=3e-3)

collector = Collector(
    env,
    actor,
    frames_per_batch=ROUND,
    total_frames=50 * ROUND,
    auto_register_policy_transforms=True,
)
for rollout in collector:
    with torch.no_grad():
        moves = advantage(rollout).reshape(-1)
    for _ in range(2):
        for chosen in torch.randperm(ROUND).split(512):
            losses = objective(moves[chosen])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()


@torch.no_grad()
def agent(observation: dict[str, Any]) -> int:
    logits = net(torch.tensor(observation["observation"]))
    return int(logits.masked_fill(torch.tensor(observation["action_mask"]) == 0, -1e9).argmax())


result = kb.evaluate(agent, against="random", games=4000, seed=SEED, adjust=False)["results"][0]
print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
if result["low"] <= 0.5:
    raise SystemExit("That is not clearly better than random. Train for longer.")
