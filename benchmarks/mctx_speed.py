"""Our tree search beside mctx's stochastic search, with the same 128 x 128 MLP and positions.

mctx runs jitted on the JAX environment, in its cheapest form: one pass of the network after a move,
and one after a roll. A simulation there adds one node to a tree, where ours adds the six that can
follow a move, so both are counted.
Both may use every core. They take turns, and each figure is the median of its rounds.
"""

import argparse
import statistics
import time
from functools import partial

import jax.numpy as jnp
import mctx
import numpy as np
from search import forward, mlp_weights, under_way

import jax
import knucklebones_env as kb
from knucklebones_env.jax import Knucklebones

ENV = Knucklebones()


def network(weights, state):
    x = state.observation
    for weight, bias in weights[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    x = x @ weights[-1][0] + weights[-1][1]
    return jnp.where(state.legal_action_mask, x[:, :-1], -1e9), jnp.tanh(x[:, -1])


def decide(weights, key, actions, state):
    moved = jax.vmap(ENV.move)(state, actions)
    even, value = jnp.zeros((len(actions), ENV.rules.faces)), -network(weights, moved)[1]
    return mctx.DecisionRecurrentFnOutput(chance_logits=even, afterstate_value=value), moved


def roll(weights, key, outcomes, moved):
    state = jax.vmap(ENV.roll)(moved, outcomes + 1)
    logits, value = network(weights, state)
    reward = jnp.where(state.current_player, state.rewards[:, 1], state.rewards[:, 0])
    return mctx.ChanceRecurrentFnOutput(
        action_logits=logits, value=value, reward=reward, discount=state.terminated - 1.0
    ), state


@partial(jax.jit, static_argnums=1)
def theirs(weights, simulations, state):
    logits, value = network(weights, state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    return mctx.stochastic_muzero_policy(
        weights, jax.random.key(0), root, decide, roll, simulations, ~state.legal_action_mask
    ).action_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--simulations", type=int, default=32)
    parser.add_argument("--games", type=int, nargs="+", default=[64, 1024])
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    for games in options.games:
        observations, masks = under_way(games, {}).model().observe()
        weights = mlp_weights(observations.shape[1], masks.shape[1])
        state = jax.jit(jax.vmap(ENV.from_observation))(observations)
        ours = kb.TreeSearch(lambda seen, _, w=weights: forward(w, seen), options.simulations)
        field = {
            "mctx": partial(theirs, jax.device_put(weights), options.simulations, state),
            "ours": partial(ours.search, observations, masks),
        }
        seconds = np.zeros((1 + options.rounds, len(field)))  # the first round compiles
        for times in seconds:
            for k, search in enumerate(field.values()):
                began = clock()
                jax.block_until_ready(search())
                times[k] = clock() - began
        speeds = [games * options.simulations / statistics.median(t) for t in seconds[1:].T]
        grown = (ours.positions_valued / len(seconds) - games) / (games * options.simulations)
        for name, speed, nodes in zip(field, speeds, (1, grown), strict=True):
            print(
                f"{name}, {games:5} games {speed:10,.0f} simulations/s ({speed / speeds[0]:.2f} x)"
                f"{speed * nodes:12,.0f} nodes/s ({speed * nodes / speeds[0]:.2f} x mctx)"
            )


if __name__ == "__main__":
    main()
