"""How well the `selfplay` config uses the machine: its second core, and its multipliers.

    python benchmarks/training_efficiency.py [KEY=VALUE ...]

Two learners, on one thread and on two, take turns with NumPy's product of two large matrices, so
that all meet the same load. Each figure is a median over the turns.
"""

import argparse
import itertools
import time

import numpy as np
from threadpoolctl import threadpool_limits

from knucklebones_training.learners.base import make_learner
from knucklebones_training.loading import load_config

SIDE, ROUNDS = 1536, 4  # of the matrices, and of training in a turn


def product_rate(threads: int) -> float:
    a, b, out = np.ones((3, SIDE, SIDE), np.float32)
    with threadpool_limits(threads):
        began = time.perf_counter()
        np.matmul(a, b, out=out)
        seconds = time.perf_counter() - began
    time.sleep(0.15)  # BLAS's threads spin for a while before they sleep
    return 2 * SIDE**3 / seconds


def step_rate(learner) -> float:
    steps, began = learner.steps, time.perf_counter()
    for _ in range(ROUNDS):
        learner.play_round()
    return (learner.steps - steps) / (time.perf_counter() - began)


def operations_per_step(learner) -> float:
    """Those of the dense layers alone, and of legal moves alone.

    The first layer, which adds rows of a table, and the optimizer's products count for nothing.
    """
    config, weights = learner.config, learner.export().weights
    widths = [*config.policy.hidden, len(weights["out.bias"])]
    forward = 2 * sum(a * b for a, b in itertools.pairwise(widths))
    if config.policy.kind == "equivariant":
        forward *= learner.games.observe()[1].sum(axis=1).mean()
    return forward * (1 + 3 * config.ppo.epochs)  # to play, and then forward and back to learn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--config", default="selfplay", choices=["selfplay", "selfplay-flat"])
    parser.add_argument("--turns", type=int, default=15)
    given = parser.parse_args()
    one, two = learners = [
        make_learner(load_config(given.config, [*given.overrides, "device=cpu", f"threads={n}"]))
        for n in (1, 2)
    ]
    for learner in learners:
        step_rate(learner)  # compiles
    turns = [
        (step_rate(one), step_rate(two), product_rate(1), product_rate(2))
        for _ in range(given.turns)
    ]
    steps, products = np.median(turns, axis=0).reshape(2, 2)
    operations = operations_per_step(one)
    print(f"A step takes {operations:,.0f} floating-point operations.")
    for threads, rate, peak in zip((1, 2), steps, products, strict=True):
        print(
            f"{threads} thread(s): {rate:,.0f} steps/s, {rate * operations / 1e9:.1f} GFLOP/s, "
            f"{rate * operations / peak:.0%} of the product's {peak / 1e9:.1f}"
        )
    same = one.export().to_bytes() == two.export().to_bytes()
    print(f"Two threads: {steps[1] / steps[0]:.2f} x one. The same weights: {same}")
    print(f"The product on two threads: {products[1] / products[0]:.2f} x one")


if __name__ == "__main__":
    main()
