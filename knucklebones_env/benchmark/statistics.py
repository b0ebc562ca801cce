"""Aggregate scores over tasks and seeds, with stratified bootstrap confidence intervals.

The statistics are those of Agarwal et al. (2021), "Deep Reinforcement Learning at the Edge of the
Statistical Precipice", as in rliable. The intervals are wider than rliable's: see `tail`.

Scores are one array [seed] for each task, and tasks may differ in their number of seeds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Numbers: TypeAlias = NDArray[np.float64]
Scores: TypeAlias = Sequence[Numbers]  # [task][seed], or in a bootstrap [task][resample, seed]
Value = TypeVar("Value", float, list[float])
_RESAMPLES = 10_000
_FEWER_RESAMPLES = 2000  # where each resample compares every run with many values


class Interval(NamedTuple, Generic[Value]):
    """A point estimate and its 95% confidence interval: numbers, or for a profile lists of them.

    One seed gives no estimate of variance, so with one the bounds are None.
    """

    value: Value
    low: Value | None
    high: Value | None


def iqm(scores: Scores) -> Interval[float]:
    """The interquartile mean, which is the 25% trimmed mean of all N runs of all tasks.

    It drops the lowest and the highest floor(N / 4) scores, and averages the rest.
    """

    def trimmed_mean(tasks: Scores) -> Numbers:
        pooled = np.sort(np.concatenate(tasks, axis=-1))
        cut = pooled.shape[-1] // 4
        return np.asarray(pooled[..., cut : pooled.shape[-1] - cut].mean(axis=-1))

    return _scalar(_stratified_bootstrap(trimmed_mean, [scores], _RESAMPLES))


def mean(scores: Scores) -> Interval[float]:
    """The mean of the tasks' means. Unlike the IQM, it never trims away the hardest task."""

    def mean_of_means(tasks: Scores) -> Numbers:
        return np.asarray(np.mean([runs.mean(axis=-1) for runs in tasks], axis=0))

    return _scalar(_stratified_bootstrap(mean_of_means, [scores], _RESAMPLES))


def profile(scores: Scores, thresholds: Numbers) -> Interval[list[float]]:
    """The performance profile, [threshold]: the mean over tasks of P(score > threshold).

    This is the paper's run-score distribution. Its intervals hold at each threshold by itself.
    """

    def fraction_above(tasks: Scores) -> Numbers:
        by_task = [(runs[..., None] > thresholds).mean(axis=-2) for runs in tasks]
        return np.asarray(np.mean(by_task, axis=0))

    value, bounds = _stratified_bootstrap(fraction_above, [scores], _FEWER_RESAMPLES)
    low, high = (None, None) if bounds is None else bounds.tolist()
    return Interval(value.tolist(), low, high)


def improvement(scores: Scores, rival: Scores | Numbers) -> Interval[float]:
    """The probability of improvement: the mean over tasks of P(X > Y) + P(X = Y) / 2.

    X is one of `scores` and Y one of the rival's, so each term is the Mann-Whitney U statistic
    divided by the number of pairs. A rival with no seeds, such as `greedy`, is one array [task],
    and is not resampled.
    """

    def probability(ours: Scores, theirs: Scores | None = None) -> Numbers:
        pairs = zip(ours, np.reshape(rival, (-1, 1)) if theirs is None else theirs, strict=True)
        signs = [np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
        return np.asarray((np.mean(signs, axis=0) + 1) / 2)

    methods = [scores] if isinstance(rival, np.ndarray) else [scores, rival]
    return _scalar(_stratified_bootstrap(probability, methods, _FEWER_RESAMPLES))


def task_mean(runs: Numbers) -> Interval[float]:
    """Student's t interval over one task's n seeds: mean ± t(0.975, n - 1) * s / sqrt(n)."""
    value, n = float(runs.mean()), len(runs)
    if n < 2:
        return Interval(value, None, None)
    margin = float(stdtrit(n - 1, 0.975) * runs.std(ddof=1) / n**0.5)
    return Interval(value, value - margin, value + margin)


def tail(seeds: int, tasks: int) -> float:
    """The quantile that stands in for 0.025 in a bootstrap with n seeds a task.

        tail = Phi(t(0.025, df) * sqrt(n / (n - 1)))

    This is the expanded percentile interval of Hesterberg (2015), "What Teachers Should Know About
    the Bootstrap". Resampling n runs gives only (n - 1) / n of their variance, and treats that as
    known, so plain percentiles cover the truth too seldom.

    The degrees of freedom are our own choice, df = (n - 1) * max(1, tasks / 2), since about half
    of the tasks decide an interquartile mean. benchmarks/intervals.py measures the coverage.
    """
    df = (seeds - 1) * max(1, tasks / 2)
    return float(ndtr(stdtrit(df, 0.025) * (seeds / (seeds - 1)) ** 0.5))


def _stratified_bootstrap(
    statistic: Callable[..., Numbers], methods: list[Scores], resamples: int
) -> tuple[Numbers, Numbers | None]:
    """`statistic(*methods)`, and its bounds [2, ...], which are None if a task has one seed.

    Each resample draws every task's runs with replacement, for each method independently. Tasks are
    never resampled, so the interval says how the statistic would vary with other seeds on the same
    tasks. The bounds are the resamples' quantiles at `tail` and 1 - `tail`, stretched if need be to
    include the estimate. `statistic` must accept a leading axis [resample].
    """
    value = statistic(*methods)
    seeds = min(len(runs) for scores in methods for runs in scores)
    if seeds < 2:
        return value, None
    rng = np.random.default_rng(0)  # so that the same runs always give the same interval
    resampled = [[rng.choice(r, (resamples, len(r))) for r in scores] for scores in methods]
    quantile = tail(seeds, len(methods[0]))
    low, high = np.quantile(statistic(*resampled), [quantile, 1 - quantile], axis=0)
    return value, np.array([np.minimum(low, value), np.maximum(high, value)])


def _scalar(estimate: tuple[Numbers, Numbers | None]) -> Interval[float]:
    value, bounds = estimate
    low, high = (None, None) if bounds is None else bounds.tolist()
    return Interval(float(value), low, high)
