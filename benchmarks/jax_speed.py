"""Steps a second of the JAX environment, as a ratio to Pgx's Connect Four. The bar is 2.

Both are jitted and vmapped, and play at random. Only their own calls are timed, with observations
and masks. Contenders take turns, and each figure is the median of its rounds.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import pgx
from pgx.experimental import act_randomly, auto_reset

import jax
from knucklebones_env.jax import Knucklebones

MOVES = 16  # too few for a game of ours to end, so that bare steps do real work


def contender(env: pgx.Env, games: int, clock: Callable[[], float], *, resets: bool) -> Callable:
    init, choose = jax.jit(jax.vmap(env.init)), jax.jit(act_randomly)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init) if resets else env.step))
    keys = list(jax.random.split(jax.random.PRNGKey(0), (MOVES + 1, games)))

    def play() -> float:
        state, seconds = init(keys[-1]), 0.0
        for turn in range(8 * MOVES):
            if turn % MOVES == 0 and not resets:
                state = init(keys[-1])
            key = keys[turn % MOVES]
            actions = jax.block_until_ready(choose(key[0], state.legal_action_mask))
            began = clock()
            state = jax.block_until_ready(step(state, actions, key))
            seconds += clock() - began
        return 8 * MOVES * games / seconds

    return play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    envs = {
        "Connect Four": pgx.make("connect_four"),
        "classic": Knucklebones(),
        "lines": Knucklebones(lines=True),
    }
    for resets in (False, True):
        field = {n: contender(env, options.games, clock, resets=resets) for n, env in envs.items()}
        rounds = [[play() for play in field.values()] for _ in range(1 + options.rounds)]
        speeds = [statistics.median(found) for found in zip(*rounds[1:], strict=True)]
        for name, speed in zip(field, speeds, strict=True):
            label = f"{name}, {'with auto_reset' if resets else 'step alone'}"
            print(f"{label:32}{speed:12,.0f}/s  {speed / speeds[0]:.2f} x Connect Four")


if __name__ == "__main__":
    main()
