"""Compares settings over their seeds: each one's mean, and its difference from the best.

Runs are taken to be independent and roughly normal, with a variance for each setting. The best is
chosen by the same figures, which `compare_settings` allows for. benchmarks/setting_intervals.py
measures how often the intervals hold the truth.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import comb
from statistics import fmean
from typing import TypedDict

import numpy as np
from scipy.special import stdtrit

_ALPHA = 0.05  # the share of intervals that may miss


class Mean(TypedDict):
    setting: str
    seeds: int
    mean: float
    low: float | None
    high: float | None


Difference = TypedDict(
    "Difference",
    {"setting": str, "from": str, "mean": float, "low": float | None, "high": float | None},
)


class Statistics(TypedDict):
    settings: list[Mean]  # the best first
    differences: list[Difference]  # of each of the others, minus the best


def compare_settings(
    figures: Mapping[str, Sequence[float]],
    *,
    lower_is_better: bool = True,
    incomplete: Collection[str] = (),
    errors: Mapping[str, float] = {},
) -> Statistics:
    """95% intervals from each setting's `figures`, which has one for each seed.

    A mean has Student's interval. Any of the k settings could have come first by luck, so the
    best one's leaves out 5% / k at each end, where that is less than 2.5%.

    A difference has Welch's interval at the level 0.95 ** (1 / pairs), which is Tamhane's T2
    (1979). Those hold for all pairs of settings together, and so whichever comes first.

    `errors` bounds what is wrong in all of a setting's seeds alike, as a learned judge's error is.
    It widens both kinds of interval.

    A setting with one seed has no interval. Nor has an `incomplete` one, whose surviving runs may
    flatter it. Both rank after the others.
    """
    sign = 1 if lower_is_better else -1
    names = sorted(
        figures,
        key=lambda name: (name in incomplete, len(figures[name]) < 2, sign * fmean(figures[name])),
    )
    rivals = {name for name in names if len(figures[name]) > 1 and name not in incomplete}
    found = Statistics(settings=[], differences=[])
    for name in names:
        best, runs, low, high = names[0], figures[name], None, None
        mean, error = fmean(runs), errors.get(name, 0)
        if name in rivals:
            margin = error + _margin(_ALPHA / max(2, len(rivals) if name == best else 2), runs)
            low, high = mean - margin, mean + margin
        found["settings"].append(Mean(setting=name, seeds=len(runs), mean=mean, low=low, high=high))
        if name != best:
            mean -= fmean(figures[best])
            if name in rivals:
                level = (1 - _ALPHA) ** (1 / comb(len(rivals), 2))
                margin = error + errors.get(best, 0) + _margin((1 - level) / 2, runs, figures[best])
                low, high = mean - margin, mean + margin
            found["differences"].append(
                {"setting": name, "from": best, "mean": mean, "low": low, "high": high}
            )
    return found


def _margin(tail: float, *samples: Sequence[float]) -> float:
    """Half the width of Student's interval for one mean, or Welch's for the difference of two.

    That is t(1 - tail, df) * sqrt(sum(s² / n)), with the Welch-Satterthwaite degrees of freedom.
    """
    variances = [np.var(sample, ddof=1) / len(sample) for sample in samples]  # of each mean
    if not (total := sum(variances)):
        return 0.0
    df = 1 / sum((v / total) ** 2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
    return float(stdtrit(df, 1 - tail) * total**0.5)


def statistics_table(found: Statistics, figure: str) -> list[list[str]]:
    """A head and a row for each setting, as a page or a terminal shows them."""
    differences = {each["setting"]: each for each in found["differences"]}
    rows = [["setting", "seeds", figure, "minus the best", "verdict"]]
    for mean in found["settings"]:
        difference = differences.get(mean["setting"])
        apart = _with_interval(difference, "+") if difference else ""
        cells = [mean["setting"], str(mean["seeds"]), _with_interval(mean), apart]
        rows.append([*cells, _verdict(mean, difference, found)])
    return rows


def _with_interval(figures: Mean | Difference, sign: str = "") -> str:
    mean, low, high = figures["mean"], figures["low"], figures["high"]
    return f"{mean:{sign}.3f}" + ("" if low is None else f" [{low:{sign}.3f}, {high:{sign}.3f}]")


def _verdict(mean: Mean, difference: Difference | None, found: Statistics) -> str:
    if mean["low"] is None:
        return "none: one seed" if mean["seeds"] == 1 else "none: a run is unfinished"
    if difference:
        return "worse" if _excludes_zero(difference) else "not told apart from the best"
    tested = [each for each in found["differences"] if each["low"] is not None]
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
