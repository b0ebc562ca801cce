"""Compares settings over their seeds: each one's mean, and its difference from the best.

Runs are taken to be independent and roughly normal, and each setting may have its own variance.
The best is picked by the same data that measure it (the winner's curse), which `compare_settings`
corrects for. benchmarks/setting_intervals.py measures the intervals' coverage.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import comb
from statistics import fmean
from typing import TypedDict

import numpy as np
from scipy.special import stdtrit

_ALPHA = 0.05  # 1 - the confidence level


class Mean(TypedDict):
    """A setting's mean over its seeds, with a 95% interval where it can have one."""

    setting: str
    seeds: int
    mean: float
    low: float | None
    high: float | None


# The mean of `setting` minus that of the best, which `from` names.
Difference = TypedDict(
    "Difference",
    {"setting": str, "from": str, "mean": float, "low": float | None, "high": float | None},
)


class Statistics(TypedDict):
    """What report-statistics.json holds, in a report on training runs."""

    settings: list[Mean]  # the best first
    differences: list[Difference]  # of each of the others, minus the best


def compare_settings(
    samples: Mapping[str, Sequence[float]],
    *,
    lower_is_better: bool = True,
    incomplete: Collection[str] = (),
    errors: Mapping[str, float] = {},
) -> Statistics:
    """Rank settings by their means, with 95% intervals. `samples` has a value for each seed.

    A mean has Student's interval: mean ± t(1 - tail, n - 1) * s / sqrt(n), with tail = 0.025. Any
    of the k settings could have come first by luck, so the best one's takes a Bonferroni
    correction: tail = min(0.025, 0.05 / k).

    A difference from the best has Welch's interval, with Šidák's correction for all k(k - 1) / 2
    pairs: its level is 0.95 ** (1 / pairs). This is Tamhane's T2 procedure (1979). The intervals
    hold for all pairs together, and so whichever setting comes first.

    `errors` bounds a bias that all of a setting's seeds share, such as a learned judge's error. It
    is added to each end of the setting's intervals.

    A setting with one seed has no interval. Nor has an `incomplete` one, whose surviving runs may
    flatter it. Both rank after the others, and do not count in k.
    """
    sign = 1 if lower_is_better else -1
    names = sorted(
        samples,
        key=lambda name: (name in incomplete, len(samples[name]) < 2, sign * fmean(samples[name])),
    )
    eligible = {name for name in names if len(samples[name]) > 1 and name not in incomplete}
    means, differences = list[Mean](), list[Difference]()
    for name in names:
        best, sample, low, high = names[0], samples[name], None, None
        mean, error = fmean(sample), errors.get(name, 0)
        if name in eligible:
            tail = _ALPHA / max(2, len(eligible) if name == best else 2)
            margin = error + _margin(tail, sample)
            low, high = mean - margin, mean + margin
        means.append(Mean(setting=name, seeds=len(sample), mean=mean, low=low, high=high))
        if name != best:
            mean -= fmean(samples[best])
            if name in eligible:
                tail = (1 - (1 - _ALPHA) ** (1 / comb(len(eligible), 2))) / 2
                margin = error + errors.get(best, 0) + _margin(tail, sample, samples[best])
                low, high = mean - margin, mean + margin
            differences.append(
                {"setting": name, "from": best, "mean": mean, "low": low, "high": high}
            )
    return Statistics(settings=means, differences=differences)


def _margin(tail: float, *samples: Sequence[float]) -> float:
    """Half the width of Student's interval for one mean, or Welch's for the difference of two.

    With v = s² / n for each sample, that is t(1 - tail, df) * sqrt(sum(v)). The degrees of freedom
    are Welch-Satterthwaite's, df = sum(v)² / sum(v² / (n - 1)), which for one sample is n - 1.
    """
    variances = [np.var(sample, ddof=1) / len(sample) for sample in samples]  # of each mean
    if not (total := sum(variances)):
        return 0.0
    df = 1 / sum((v / total) ** 2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
    return float(stdtrit(df, 1 - tail) * total**0.5)


def statistics_table(statistics: Statistics, metric: str) -> list[list[str]]:
    """A head and a row for each setting, as a page or a terminal shows them."""
    differences = {each["setting"]: each for each in statistics["differences"]}
    rows = [["setting", "seeds", metric, "minus the best", "verdict"]]
    for mean in statistics["settings"]:
        difference = differences.get(mean["setting"])
        minus_best = _with_interval(difference, "+") if difference else ""
        cells = [mean["setting"], str(mean["seeds"]), _with_interval(mean), minus_best]
        rows.append([*cells, _verdict(mean, difference, statistics)])
    return rows


def _with_interval(estimate: Mean | Difference, sign: str = "") -> str:
    mean, low, high = estimate["mean"], estimate["low"], estimate["high"]
    return f"{mean:{sign}.3f}" + ("" if low is None else f" [{low:{sign}.3f}, {high:{sign}.3f}]")


def _verdict(mean: Mean, difference: Difference | None, statistics: Statistics) -> str:
    if mean["low"] is None:
        return "none: one seed" if mean["seeds"] == 1 else "none: a run is unfinished"
    if difference:
        return "worse" if _excludes_zero(difference) else "not told apart from the best"
    tested = [each for each in statistics["differences"] if each["low"] is not None]
    if not tested:
        return "none: nothing to compare"
    return (
        "better than the others"
        if all(map(_excludes_zero, tested))
        else "best mean, no clear winner"
    )


def _excludes_zero(difference: Difference) -> bool:
    low, high = difference["low"], difference["high"]
    return low is not None and high is not None and (low > 0 or high < 0)
