"""A learner from outside the package: self-play Q-learning, with a small net in plain NumPy.

Usage: knucklebones benchmark benchmark_learner:learn --tasks classic-3 --out runs/q
"""

from itertools import pairwise

import numpy as np

GAMES = 256  # played side by side. Each move of them all makes one update
HIDDEN = 128


class Agent:
    """Rates each action by the mover's final reward, and takes the best legal one."""

    def __init__(self, scale, actions, random):
        self.scale = scale
        self.layers = [  # the last row of each is its bias
            random.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
            for inputs, outputs in pairwise([len(scale), HIDDEN, HIDDEN, actions])
        ]
        self.layers[-1] *= 0.01

    def forward(self, observations):
        """What goes into each layer, and last the ratings."""
        flow = [observations / self.scale]
        for layer in self.layers:
            out = flow[-1] @ layer[:-1] + layer[-1]
            flow.append(out if layer is self.layers[-1] else np.maximum(out, 0))
        return flow

    def ratings(self, observations, masks):
        return np.where(masks, self.forward(observations)[-1], -np.inf)

    def act_batch(self, observations, masks):
        return self.ratings(observations, masks).argmax(axis=1)

    def gradients(self, observations, actions, targets):
        """Of the squared error in the ratings of `actions`."""
        *inputs, ratings = self.forward(observations)
        error, rows = np.zeros_like(ratings), np.arange(len(actions))
        error[rows, actions] = (ratings[rows, actions] - targets) / len(actions)
        found = []
        for layer, given in zip(self.layers[::-1], inputs[::-1], strict=True):
            found.insert(0, np.vstack([given.T @ error, error.sum(axis=0)]))
            error = error @ layer[:-1].T * (given > 0)
        return found


def learn(task):
    random = np.random.default_rng(task.seed)
    envs = task.batch_env(GAMES)
    agent = Agent(np.sqrt(envs.single_observation_space.high), envs.num_actions, random)
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in agent.layers]
    now = envs.reset()
    ratings = agent.ratings(now.observations, now.masks)
    while True:
        left = 1 - task.steps / task.budget
        explores = random.random((GAMES, 1)) < 0.05 + 0.3 * left
        actions = (ratings + 100 * explores * random.random(ratings.shape)).argmax(axis=1)
        after = envs.step(actions)

        # The next rating is the next mover's, and what is good for one player is bad for the other.
        ratings = agent.ratings(after.observations, after.masks)
        ahead = np.where(after.players == now.players, 1, -1) * ratings.max(axis=1).clip(-1, 1)
        targets = np.where(after.terminated, after.rewards[np.arange(GAMES), now.players], ahead)
        gradients = agent.gradients(now.observations, actions, targets)
        for layer, gradient, (mean, square) in zip(agent.layers, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)  # Adam
            square += 0.01 * (gradient**2 - square)
            layer -= 2e-3 * left * mean / (np.sqrt(square) + 1e-8)
        now = after
        yield agent


learn.track = "model-free"
