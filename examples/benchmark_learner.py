"""A learner from outside the package: self-play Q(lambda), with a small net in plain NumPy.

Usage: knucklebones benchmark benchmark_learner:learn --tasks classic-3 --out runs/q
"""

from itertools import pairwise

import numpy as np

GAMES, MOVES = 256, 8  # played side by side, and the moves of each between updates
HIDDEN, LAMBDA = 64, 0.7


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


def play(envs, now, agent, explore, random):
    """Some moves of every game. Gives where they stand, and the moves with their targets."""
    moves, ratings = [], agent.ratings(now.observations, now.masks)
    for _ in range(MOVES):
        explores = random.random((GAMES, 1)) < explore
        actions = (ratings + 100 * explores * random.random(ratings.shape)).argmax(axis=1)
        after = envs.step(actions)
        ratings = agent.ratings(after.observations, after.masks)
        moves.append((now, actions, after, ratings.max(axis=1).clip(-1, 1)))
        now = after

    samples, target = [], moves[-1][-1]
    for before, actions, after, best in reversed(moves):
        # What follows is seen by the next mover, and what is good for one is bad for the other.
        sign = np.where(after.players == before.players, 1, -1)
        ahead = sign * (LAMBDA * target + (1 - LAMBDA) * best)
        target = np.where(after.terminated, after.rewards[np.arange(GAMES), before.players], ahead)
        samples.append((before.observations, actions, target))
    return now, [np.concatenate(column) for column in zip(*samples, strict=True)]


def learn(task):
    random = np.random.default_rng(task.seed)
    envs = task.batch_env(GAMES)
    agent = Agent(np.sqrt(envs.single_observation_space.high), envs.num_actions, random)
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in agent.layers]
    now = envs.reset()
    while True:
        left = 1 - task.steps / task.budget
        now, samples = play(envs, now, agent, 0.1 + 0.4 * left, random)
        for batch in random.permutation(GAMES * MOVES).reshape(MOVES, -1):
            slopes = agent.gradients(*(column[batch] for column in samples))
            for layer, slope, (mean, square) in zip(agent.layers, slopes, moments, strict=True):
                mean += 0.1 * (slope - mean)  # Adam
                square += 0.01 * (slope**2 - square)
                layer -= 2e-3 * left * mean / (np.sqrt(square) + 1e-8)
        yield agent


learn.track = "model-free"
