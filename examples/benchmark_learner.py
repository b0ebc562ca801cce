"""A learner from outside the package: Q(lambda) by self-play, with a small net in plain NumPy.

knucklebones benchmark examples/benchmark_learner.py:learn lam=0.8 --tasks classic-3 --out runs/q
"""

from itertools import pairwise

import numpy as np

GAMES, MOVES, BATCH = 256, 8, 512  # games at once, the moves of each in a rollout, and in an update


class Agent:
    """One net values the moves in each row, from an observation that shows that row first."""

    def __init__(self, views, *layers):  # views: [row, entry]. A layer's last row is its bias
        self.views, self.layers = views, layers

    def forward(self, observations):
        """What goes into each layer, and last the mover's expected rewards."""
        # A count is easier to learn from as "at least 1", "at least 2" and "at least 3".
        activations = [np.hstack([observations >= count for count in (1, 2, 3)], dtype=np.float32)]
        for layer in self.layers:
            out = activations[-1] @ layer[:-1] + layer[-1]
            activations.append(out if layer is self.layers[-1] else np.maximum(out, 0))
        return activations

    def q_values(self, observations, masks):
        by_row = [self.forward(observations[:, view])[-1] for view in self.views]
        return np.where(masks, np.stack(by_row, axis=2).reshape(masks.shape), -np.inf)

    def act_batch(self, observations, masks):
        return self.q_values(observations, masks).argmax(axis=1)

    def gradients(self, observations, actions, targets):
        """Of the squared error in the values of `actions`, each of which is 3 * face + row."""
        games, (faces, rows) = np.arange(len(actions)), np.divmod(actions, 3)
        *inputs, values = self.forward(observations[games[:, None], self.views[rows]])
        error, grads = np.zeros_like(values), []
        error[games, faces] = values[games, faces] - targets
        for layer, x in zip(self.layers[::-1], inputs[::-1], strict=True):
            grads.insert(0, np.vstack([x.T @ error, error.sum(axis=0)]))
            error = error @ layer[:-1].T * (x > 0)
        return grads


def play(envs, now, agent, lam, temperature, rng):
    """A rollout with Boltzmann exploration: its last step, and its moves with Q(lambda) targets."""
    moves, games, q_values = [], np.arange(GAMES), agent.q_values(now.observations, now.masks)
    for _ in range(MOVES):
        actions = (q_values + temperature * rng.gumbel(size=q_values.shape)).argmax(axis=1)
        before, q_taken, now = now, q_values[games, actions], envs.step(actions)
        q_values = agent.q_values(now.observations, now.masks)
        # The next value is the next mover's, and what is good for one player is bad for the other.
        sign = np.where(now.players == before.players, 1, -1) * ~now.terminated
        reward = now.rewards[games, before.players]
        moves.append((before.observations, actions, q_taken, reward, sign, q_values.max(axis=1)))
    samples, td_error = [], 0
    for observations, actions, q_taken, reward, sign, next_max_q in reversed(moves):
        target = reward + sign * (next_max_q + lam * td_error)
        td_error = target - q_taken
        samples.append((observations, actions, target))
    return now, [np.concatenate(column) for column in zip(*samples, strict=True)]


def learn(task, lam=0.6, rate=0.02, temperature=0.05, width=64):
    rng, envs = np.random.default_rng(task.seed), task.batch_env(GAMES)
    now, size = envs.reset(), envs.single_observation_space.shape[0]
    grids = np.arange(108 if task.rules.get("lines") else 36).reshape(2, 3, -1)  # [side, row, ...]
    views = [[*np.roll(grids, -row, 1).flat, *range(grids.size, size)] for row in range(3)]
    sizes = pairwise([3 * size, width, width // 2, envs.num_actions // 3])
    layers = [np.float32(rng.normal(0, 0.5 / ins**0.5, (ins + 1, outs))) for ins, outs in sizes]
    agent, momenta = Agent(np.array(views), *layers), [np.zeros_like(each) for each in layers]
    try:
        while True:  # the benchmark ends this at the budget
            yield agent
            now, samples = play(envs, now, agent, lam, temperature, rng)
            for batch in rng.permutation(GAMES * MOVES).reshape(-1, BATCH):
                grads = agent.gradients(*(column[batch] for column in samples))
                for layer, grad, momentum in zip(layers, grads, momenta, strict=True):
                    momentum += 0.1 * (grad - momentum)
                    # The Muon optimizer: an equal step in each of the momentum's directions.
                    u, singular, v = np.linalg.svd(momentum, full_matrices=False)
                    step = u * (singular > 1e-3 * singular[0]) @ v
                    layer -= rate * (1 - task.steps / task.budget) * step
    finally:
        np.savez(task.folder / "agent.npz", agent.views, *layers)


learn.track, learn.flat = "model-free", False


def load(folder):
    """The agent that a run saved, as in `load("runs/q/classic-3/seed-0")`."""
    with np.load(f"{folder}/agent.npz") as saved:
        return Agent(*saved.values())
