"""How often the benchmark's 95% intervals hold the truth, beside plain bootstrap percentiles.

Each study draws a method's scores on made-up tasks, whose true aggregates are known from a
million runs. `noisy` has normal noise, and in `failing` one run in ten learns next to nothing.
"""

import argparse
from unittest import mock

import numpy as np

from knucklebones_env.benchmark import statistics

LEVELS = np.array([0.55, 0.7, 0.8, 0.85, 0.62, 0.35, 0.45])
CASES = [("noisy", 7, 3), ("noisy", 7, 5), ("noisy", 7, 10), ("noisy", 1, 5), ("failing", 7, 5)]
LEAD = 0.03  # of the method over its rival
THRESHOLD = np.array([0.6])


def draw(random, kind: str, tasks: int, seeds: int) -> np.ndarray:
    scores = LEVELS[:tasks, None] + 0.06 * random.standard_normal((tasks, seeds))
    fails = random.random(scores.shape) < (0.1 if kind == "failing" else 0)
    return np.where(fails, 0.1 * scores, scores)


def truths(random, kind: str, tasks: int) -> list[float]:
    ours, theirs = (draw(random, kind, tasks, 10**6 // tasks) for _ in range(2))
    middle = np.sort(ours, axis=None)[ours.size // 4 : -(ours.size // 4)]
    return [middle.mean(), ours.mean(), (ours > THRESHOLD).mean(), (ours > theirs - LEAD).mean()]


def coverage(kind: str, tasks: int, seeds: int, studies: int) -> np.ndarray:
    random = np.random.default_rng(0)
    truth, held = truths(random, kind, tasks), np.zeros(4)
    for _ in range(studies):
        ours, theirs = (list(draw(random, kind, tasks, seeds) - lag) for lag in (0, LEAD))
        found = (
            statistics.iqm(ours),
            statistics.mean(ours),
            statistics.profile(ours, THRESHOLD),
            statistics.improvement(ours, theirs),
        )
        held += [
            np.all(f.low <= t) and np.all(t <= f.high) for f, t in zip(found, truth, strict=True)
        ]
    return 100 * held / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    studies = parser.parse_args().studies
    print("Coverage in % of the IQM, mean, profile and probability of improvement: ours (plain)")
    for case in CASES:
        ours = coverage(*case, studies)
        with mock.patch.object(statistics, "tail", return_value=0.025):
            plain = coverage(*case, studies)
        figures = "  ".join(f"{a:.0f} ({b:.0f})" for a, b in zip(ours, plain, strict=True))
        print("{}, {} tasks, {} seeds:".format(*case), figures, flush=True)


if __name__ == "__main__":
    main()
