"""The batched model beside BatchEnv, and the share of a tree search that its network takes.

The bars are a ratio of 0.5, and a share of 50% with a 128 x 128 MLP. Everything runs on one thread.
Contenders take turns, and each figure is the median of its rounds.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

import knucklebones_env as kb

GAMES, WIDTH = 4096, 128
VARIATIONS = {"classic": {}} | {name: {name: True} for name in ("lines", "open_hand", "betting")}
RANDOM = np.random.default_rng(0)
Clock = Callable[[], float]


def legal(masks: np.ndarray) -> np.ndarray:
    return (masks * (1 + RANDOM.random(masks.shape, np.float32))).argmax(axis=-1)


def under_way(games: int, rules: dict) -> kb.BatchEnv:
    """Games at every stage of play."""
    env = kb.BatchEnv(games, **rules)
    masks = env.reset(seed=0).masks
    for _ in range(100):
        masks = env.step(legal(masks)).masks
    return env


def step_speeds(env: kb.BatchEnv, clock: Clock) -> tuple[float, float]:
    """Moves a second of the env, and of a model that makes the same moves, rolls and observes."""
    steps, spent = 100, np.zeros(2)
    for _ in range(steps):
        model = env.model()
        actions = legal(model.observe()[1])
        began = clock()
        env.step(actions)
        between = clock()
        model.play(actions)
        model.sample_rolls(RANDOM)
        model.observe()
        spent += between - began, clock() - between
    return tuple(steps * env.num_envs / spent)


def mlp_weights(inputs: int, actions: int) -> list[tuple[np.ndarray, np.ndarray]]:
    random, sizes = np.random.default_rng(0), (inputs, WIDTH, WIDTH, actions + 1)
    return [
        (random.normal(0, m**-0.5, (m, n)).astype(np.float32), np.zeros(n, np.float32))
        for m, n in pairwise(sizes)
    ]


def forward(weights: list, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    for weight, bias in weights[:-1]:
        x = x @ weight
        x += bias
        np.maximum(x, 0, out=x)
    x = x @ weights[-1][0] + weights[-1][1]
    return np.exp(x[:, :-1]), 0.5 + 0.5 * np.tanh(x[:, -1])


def search_share(env: kb.BatchEnv, simulations: int, clock: Clock) -> tuple[float, float]:
    """The network's share of a search's time, and simulations a second."""
    observations, masks = env.model().observe()
    weights, inside = mlp_weights(observations.shape[1], env.num_actions), 0.0

    def network(seen: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal inside
        began = clock()
        answer = forward(weights, seen)
        inside += clock() - began
        return answer

    search = kb.TreeSearch(network, simulations, **env.rules.options())
    began = clock()
    search.search(observations, masks)
    whole = clock() - began
    return inside / whole, simulations * env.num_envs / whole


def medians(measure: Callable[..., tuple], rounds: int, *arguments: object) -> list[float]:
    found = [measure(*arguments) for _ in range(1 + rounds)][1:]  # the first round compiles
    return [statistics.median(column) for column in zip(*found, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--simulations", type=int, default=32)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    for name, rules in VARIATIONS.items():
        env, model = medians(step_speeds, options.rounds, under_way(GAMES, rules), clock)
        print(f"model, {name:10}{model:12,.0f} moves/s        {model / env:.2f} x BatchEnv")
    for name, rules in VARIATIONS.items():
        env = under_way(GAMES // 4, rules)
        share, speed = medians(search_share, options.rounds, env, options.simulations, clock)
        print(f"search, {name:9}{speed:12,.0f} simulations/s  {share:.0%} in the network")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
