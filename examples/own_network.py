"""A network of your own, under our PPO.

knucklebones train selfplay --network examples/own_network.py:Net --out runs/mine
"""

from torch import nn


class Net(nn.Module):
    def __init__(self, observation_size, actions):
        super().__init__()
        self.embed = nn.Linear(observation_size, 128)
        self.block = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 128), nn.GELU())
        self.policy = nn.Linear(128, actions)
        self.value = nn.Linear(128, 1)

    def forward(self, observations):
        x = self.embed(observations).relu()
        x = x + self.block(x)
        return self.policy(x), self.value(x).tanh()
