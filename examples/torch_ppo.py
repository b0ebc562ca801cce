"""Self-play PPO in plain torch, on the batch API. One net plays both seats.

Usage: python torch_ppo.py [SEED]
"""

import sys

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.distributions import Categorical

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
GAMES, STEPS, ITERATIONS = 512, 16, 80
EPOCHS, BATCH, GAE_LAMBDA, CLIP_RANGE = 2, 1024, 0.8, 0.2
torch.manual_seed(SEED)
torch.set_num_threads(1)  # a net this small is no faster on more


class Agent(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        hidden = nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(64, actions + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        """The policy over legal moves, and the value for the player to move."""
        outputs = self.layers(observations)
        logits = outputs[..., :-1].masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), outputs[..., -1]

    @torch.no_grad()
    def act_batch(self, observations: NDArray[np.float32], masks: NDArray[np.int8]) -> Tensor:
        policy, _ = self(torch.tensor(observations), torch.tensor(masks))
        return torch.argmax(policy.logits, -1)


env = kb.BatchEnv(GAMES, illegal="raise")
agent = Agent(len(env.single_observation_space.low), env.num_actions)
optimizer = torch.optim.Adam(agent.parameters(), lr=3e-3)
now = env.reset(seed=SEED * GAMES)  # game i takes this seed + i

for _ in range(ITERATIONS):
    rollout = []
    with torch.no_grad():
        for _ in range(STEPS):
            observation, mask = torch.tensor(now.observations), torch.tensor(now.masks)
            policy, value = agent(observation, mask)
            action, movers = policy.sample(), now.players
            now = env.step(action.numpy())
            reward = torch.tensor(now.rewards[np.arange(GAMES), movers])
            # What the next position's value is worth to this mover: its negative if the turn has
            # passed, itself if not (as can happen in open hand), and nothing if the game is over.
            sign = torch.tensor(np.where(now.players == movers, 1, -1) * ~now.terminated)
            rollout.append(
                (observation, mask, action, policy.log_prob(action), value, reward, sign)
            )
        _, last_value = agent(torch.tensor(now.observations), torch.tensor(now.masks))
    observations, masks, actions, log_probs, values, rewards, signs = (
        torch.stack(column) for column in zip(*rollout, strict=True)
    )

    returns, bootstrap = torch.empty_like(values), last_value
    for t in reversed(range(STEPS)):
        returns[t] = rewards[t] + signs[t] * bootstrap
        bootstrap = GAE_LAMBDA * returns[t] + (1 - GAE_LAMBDA) * values[t]
    advantages = (returns - values) / (returns - values).std()

    for _ in range(EPOCHS):
        for minibatch in torch.split(torch.randperm(STEPS * GAMES), BATCH):
            at = minibatch // GAMES, minibatch % GAMES
            policy, value = agent(observations[at], masks[at])
            ratio = (policy.log_prob(actions[at]) - log_probs[at]).exp()
            clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
            surrogate = torch.min(ratio * advantages[at], clipped * advantages[at])
            loss = (value - returns[at]) ** 2 - surrogate - 0.01 * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            optimizer.step()

result = kb.evaluate(agent, against="random", games=4000, seed=SEED, adjust=False)["results"][0]
print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
if result["low"] <= 0.5:
    raise SystemExit("That is not clearly better than random. Train for longer.")
