"""Self-play PPO wholly in JAX: games, network and updates compile into one program.

Needs the `jax` extra. Usage: python jax_ppo.py [SEED] [ITERATIONS]
"""

import sys

import jax.numpy as jnp
import numpy as np
import optax
from pgx.experimental import auto_reset

import jax
import knucklebones_env as kb
from knucklebones_env.jax import Knucklebones

GAMES, STEPS, ITERATIONS = 512, 16, 100
EPOCHS, BATCHES, GAE_LAMBDA, CLIP_RANGE = 2, 8, 0.7, 0.2
LAYERS = {"row": (42, 32), "board": (32, 32), "move": (32, 1), "value": (32, 1)}
env = Knucklebones()


def network(weights, observations, masks):
    """Log-probabilities of the moves, and the expected reward of the player to move."""
    *batch, _ = observations.shape
    grids = observations[..., :36].reshape(*batch, 2, 3, 6)  # [side, row, face]: counts
    mine, theirs = grids[..., 0, :, :], grids[..., 1, :, :]
    die = jnp.broadcast_to(observations[..., None, 36:42], mine.shape)
    # Every row goes through the same layers, which learns far sooner than a flat MLP does.
    rows = jnp.concatenate([mine, theirs, die, mine * die, theirs * die, mine**2, theirs**2], -1)
    rows = jax.nn.relu(layer(weights["row"], rows))
    board = jax.nn.relu(layer(weights["board"], rows.mean(axis=-2)))
    logits = layer(weights["move"], rows * (1 + board[..., None, :]))[..., 0]
    value = jnp.tanh(layer(weights["value"], board)[..., 0])
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), value


def layer(weights, x):
    return x @ weights[0] + weights[1]


def taken(log_probs, actions):
    return jnp.take_along_axis(log_probs, actions[..., None], axis=-1)[..., 0]


def play(weights, state, key):
    """Some moves of every game, as flat samples with their returns and advantages."""
    step = jax.vmap(auto_reset(env.step, env.init))

    def move(state, key):
        choice, dice = jax.random.split(key)
        log_probs, value = network(weights, state.observation, state.legal_action_mask)
        action = jax.random.categorical(choice, log_probs)
        after = step(state, action, jax.random.split(dice, GAMES))
        sample = state.observation, state.legal_action_mask, action, taken(log_probs, action)
        return after, (sample, value, taken(after.rewards, state.current_player), after.terminated)

    def lambda_return(bootstrap, now):
        value, reward, ended = now
        target = jnp.where(ended, reward, -bootstrap)  # the next position is the other player's
        return GAE_LAMBDA * target + (1 - GAE_LAMBDA) * value, target

    state, (samples, values, *outcomes) = jax.lax.scan(move, state, jax.random.split(key, STEPS))
    last = network(weights, state.observation, state.legal_action_mask)[1]
    returns = jax.lax.scan(lambda_return, last, (values, *outcomes), reverse=True)[1]
    samples = *samples, returns, (returns - values) / (returns - values).std()
    return state, [part.reshape(STEPS * GAMES, *part.shape[2:]) for part in samples]


def loss(weights, observations, masks, actions, old_log_probs, returns, advantages):
    """PPO's value loss, minus its clipped surrogate and an entropy bonus."""
    log_probs, values = network(weights, observations, masks)
    ratio = jnp.exp(taken(log_probs, actions) - old_log_probs)
    surrogate = jnp.minimum(
        ratio * advantages, ratio.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE) * advantages
    )
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=-1)
    return ((values - returns) ** 2 - surrogate - 0.01 * entropy).mean()


def train(seed, iterations=ITERATIONS):
    optimizer = optax.adam(optax.linear_schedule(1e-2, 0, iterations * EPOCHS * BATCHES))

    def iteration(carry, key):
        learner, state = carry
        playing, *shuffles = jax.random.split(key, 1 + EPOCHS)
        state, samples = play(learner[0], state, playing)

        def update(learner, minibatch):
            weights, opt_state = learner
            gradients = jax.grad(loss)(weights, *(part[minibatch] for part in samples))
            updates, opt_state = optimizer.update(gradients, opt_state)
            return (optax.apply_updates(weights, updates), opt_state), None

        order = jnp.stack([jax.random.permutation(key, STEPS * GAMES) for key in shuffles])
        return (jax.lax.scan(update, learner, order.reshape(EPOCHS * BATCHES, -1))[0], state), None

    @jax.jit
    def run(key):
        games, learning, *keys = jax.random.split(key, 2 + len(LAYERS))
        state = jax.vmap(env.init)(jax.random.split(games, GAMES))
        weights = {
            name: (0.5 * jax.random.normal(key, (m, n)) / m**0.5, jnp.zeros(n))
            for key, (name, (m, n)) in zip(keys, LAYERS.items(), strict=True)
        }
        start = (weights, optimizer.init(weights)), state
        ((weights, _), _), _ = jax.lax.scan(
            iteration, start, jax.random.split(learning, iterations)
        )
        return weights

    return run(jax.random.key(seed))


class Agent:
    """Seats a JAX function from observations and masks to moves, for `kb.evaluate`."""

    def __init__(self, choose, size=256):
        self.choose, self.size = jax.jit(choose), size

    def act_batch(self, observations, masks):
        # Batches shrink as games end, and each new shape would be compiled anew.
        count = len(masks)
        parts = np.resize(np.arange(count), (-(-count // self.size), self.size))
        return np.concatenate([self.choose(observations[p], masks[p] > 0) for p in parts])[:count]


def report(agent, seed, games):
    result = kb.evaluate(agent, against="greedy", games=games, seed=seed, adjust=False)["results"]
    print("Against greedy: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result[0]))
    gap = kb.gap(agent, games=games, seed=seed)
    kind = "by the table" if gap["exact"] else "estimated"
    print("Gap: {points:.2f} points (95% interval {low:.2f} to {high:.2f}),".format(**gap), kind)


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    weights = train(seed, int(sys.argv[2]) if len(sys.argv) > 2 else ITERATIONS)
    report(Agent(lambda *inputs: network(weights, *inputs)[0].argmax(axis=-1)), seed, games=1000)
