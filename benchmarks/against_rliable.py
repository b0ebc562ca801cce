"""The benchmark's statistics beside rliable's, on the same made-up scores.

    pip install rliable "pandas<3"

rliable's intervals are plain percentiles, so ours are shown both so and as they are reported.
"""

from unittest import mock

import numpy as np
from rliable import library, metrics

from knucklebones_env.benchmark import statistics

OURS, THEIRS = np.random.default_rng(0).random((2, 7, 5)).round(1)  # [task, seed], with ties
THRESHOLD = np.array([0.5])


def by_us() -> list[statistics.Interval]:
    return [
        statistics.iqm(list(OURS)),
        statistics.profile(list(OURS), THRESHOLD),
        statistics.improvement(list(OURS), list(THEIRS)),
    ]


def by_rliable() -> list[np.ndarray]:
    np.random.seed(0)  # noqa: NPY002
    one, pair = {"": OURS.T}, {"": (OURS.T, THEIRS.T)}
    found = [
        library.get_interval_estimates(one, lambda x: np.array([metrics.aggregate_iqm(x)])),
        library.create_performance_profile(one, THRESHOLD),
        library.get_interval_estimates(pair, metrics.probability_of_improvement, reps=2000),
    ]
    return [np.append(value[""], bounds[""]) for value, bounds in found]


def main() -> None:
    with mock.patch.object(statistics, "tail", return_value=0.025):
        plain = by_us()
    names = ("IQM", "Share above 0.5", "Probability of improvement")
    print("| Figure | rliable | Ours, with plain percentiles | Ours |")
    for name, *figures in zip(names, by_rliable(), plain, by_us(), strict=True):
        cells = ("{:.6f} [{:.3f}, {:.3f}]".format(*np.ravel(each)) for each in figures)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
