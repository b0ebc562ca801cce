"""How often the intervals of `report` and `sweep` hold the truth, in simulated experiments.

Usage: python benchmarks/setting_intervals.py [EXPERIMENTS]
"""

import sys

import numpy as np

from knucklebones_env.reports.seeds import compare_settings

# Each case has its settings' true means, their standard deviations, and whether runs are skewed.
CASES = {
    "2 equal": ([0, 0], [1, 1], False),
    "8 equal": ([0] * 8, [1] * 8, False),
    "4, one SD apart": ([0, 1, 2, 3], [1] * 4, False),
    "2 equal, SDs 1 and 3": ([0, 0], [1, 3], False),
    "4 equal, skewed": ([0] * 4, [1] * 4, True),
}


def coverage(case, seeds, experiments):
    """The shares that hold: of all means, of the best's mean, and of all differences together."""
    means, deviations, skewed = CASES[case]
    random, held = np.random.default_rng(0), []

    def holds(interval, truth):
        return interval["low"] <= truth <= interval["high"]

    for _ in range(experiments):
        shape = len(means), seeds
        noise = (random.gamma(4, size=shape) - 4) / 2 if skewed else random.normal(size=shape)
        runs = np.c_[means] + np.c_[deviations] * noise
        found = compare_settings(dict(enumerate(runs.tolist())))
        each = [holds(mean, means[mean["setting"]]) for mean in found["settings"]]
        apart = [holds(d, means[d["setting"]] - means[d["from"]]) for d in found["differences"]]
        held.append((np.mean(each), each[0], all(apart)))
    return np.mean(held, axis=0)


if __name__ == "__main__":
    experiments = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    print("| Settings | A mean | The best's mean | All differences together |\n|---|--:|--:|--:|")
    for case in CASES:
        pairs = zip(*(coverage(case, seeds, experiments) for seeds in (3, 5)), strict=True)
        print(f"| {case} |", *(f"{100 * three:.0f}, {100 * five:.0f} |" for three, five in pairs))
