"""mctx's stochastic search on the true rules, guided by the network that jax_ppo.py trains.

Needs the `jax` extra, and jax_ppo.py beside it. Usage: python mctx_search.py [SEED] [SIMULATIONS]
"""

import sys
from functools import partial

import jax.numpy as jnp
import mctx
from jax_ppo import Agent, env, network, report, taken, train

import jax

FACES = jnp.arange(1, env.rules.faces + 1)


def predict(weights, state):
    return network(weights, state.observation, state.legal_action_mask)


def decide(weights, key, actions, state):
    """A move. mctx wants the value of what follows it for the player who made it."""
    moved = jax.vmap(env.move)(state, actions)
    rolled = jax.vmap(jax.vmap(env.roll, (None, 0)), (0, None))(moved, FACES)
    next_value = -predict(weights, rolled)[1].mean(axis=1)
    value = jnp.where(moved.terminated, taken(moved.rewards, state.current_player), next_value)
    uniform = jnp.zeros((len(actions), len(FACES)))
    # mctx tries tied outcomes in order, so unshuffled, a node with few visits would see no 6.
    faces = jax.random.permutation(key, jnp.tile(FACES, (len(actions), 1)), 1, independent=True)
    return mctx.DecisionRecurrentFnOutput(chance_logits=uniform, afterstate_value=value), (
        moved,
        faces,
    )


def roll(weights, key, outcomes, afterstate):
    """A roll. The discount of -1 hands the turn over, and pays nothing after the end."""
    moved, faces = afterstate
    state = jax.vmap(env.roll)(moved, taken(faces, outcomes))
    log_probs, value = predict(weights, state)
    return mctx.ChanceRecurrentFnOutput(
        action_logits=log_probs,
        value=jnp.where(state.terminated, 0, value),
        reward=taken(state.rewards, state.current_player),  # at the end, whoever moved last
        discount=jnp.where(state.terminated, 0.0, -1.0),
    ), state


def search(weights, simulations, observations, masks):
    state = jax.vmap(env.from_observation)(observations)
    log_probs, value = predict(weights, state)
    output = mctx.stochastic_muzero_policy(
        weights,
        jax.random.key(0),
        mctx.RootFnOutput(prior_logits=log_probs, value=value, embedding=state),
        decide,
        roll,
        simulations,
        invalid_actions=~masks,
        dirichlet_fraction=0.0,
    )
    return output.action_weights.argmax(axis=-1)


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    simulations = int(sys.argv[2]) if len(sys.argv) > 2 else 32
    weights = train(seed)
    print("The network alone")
    report(Agent(lambda *inputs: network(weights, *inputs)[0].argmax(axis=-1)), seed, games=400)
    print(f"With {simulations} simulations a move")
    report(Agent(partial(search, weights, simulations), size=64), seed, games=400)
