"""Aggregates over tasks and seeds, from Agarwal et al. (2021), "Deep Reinforcement Learning at
the Edge of the Statistical Precipice", as in rliable.

Scores are one array [seed] for each task. The stratified bootstrap resamples each task's seeds and
never the tasks, so an interval says how a figure would vary with other seeds on the same tasks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Numbers: TypeAlias = NDArray[np.float64]
Scores: TypeAlias = Sequence[Numbers]  # [task][..., run]
_RESAMPLES = 10_000
_FEWER_RESAMPLES = 2000  # where each takes a comparison of every pair


class Interval(NamedTuple):
    """A 95% confidence interval. Each part is a number, or for a profile a list of them.

    One seed says nothing of the next, so with one there are no bounds.
    """

    value: Any
    low: Any
    high: Any


def iqm(scores: Scores) -> Interval:
    """The interquartile mean: the 25% trimmed mean of all runs of all tasks."""

    def middle(tasks: Scores) -> Any:
        pooled = np.sort(np.concatenate(tasks, axis=-1))
        cut = pooled.shape[-1] // 4
        return pooled[..., cut : pooled.shape[-1] - cut].mean(axis=-1)

    return _bootstrap(middle, [scores], _RESAMPLES)


def mean(scores: Scores) -> Interval:
    """The mean of the tasks' means. Unlike the IQM, it never trims away the hardest task."""
    return _bootstrap(lambda t: np.mean([r.mean(axis=-1) for r in t], axis=0), [scores], _RESAMPLES)


def profile(scores: Scores, thresholds: Numbers) -> Interval:
    """The performance profile, [threshold]: the mean over tasks of P(score > threshold)."""

    def above(tasks: Scores) -> Any:
        return np.mean([(runs[..., None] > thresholds).mean(axis=-2) for runs in tasks], axis=0)

    return _bootstrap(above, [scores], _FEWER_RESAMPLES)


def improvement(scores: Scores, rival: Scores | Numbers) -> Interval:
    """The probability of improvement: the mean over tasks of P(X > Y) + P(X = Y) / 2.

    X is one of our scores and Y one of the rival's, so each term is a Mann-Whitney U, normalised.
    A rival with no seeds, such as `greedy`, is one array with its score on each task.
    """

    def wins(ours: Scores, theirs: Any = None) -> Any:
        theirs = np.reshape(rival, (-1, 1)) if theirs is None else theirs
        pairs = zip(ours, theirs, strict=True)
        signs = [np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
        return (np.mean(signs, axis=0) + 1) / 2

    methods = [scores] if isinstance(rival, np.ndarray) else [scores, rival]
    return _bootstrap(wins, methods, _FEWER_RESAMPLES)


def task_mean(runs: Numbers) -> Interval:
    """Student's t interval over one task's n seeds: mean ± t(0.975, n - 1) * s / sqrt(n)."""
    middle, count = float(runs.mean()), len(runs)
    if count < 2:
        return Interval(middle, None, None)
    reach = float(stdtrit(count - 1, 0.975) * runs.std(ddof=1) / count**0.5)
    return Interval(middle, middle - reach, middle + reach)


def tail(seeds: int, tasks: int) -> float:
    """The expanded percentile interval's tail: Phi(t(0.025, df) * sqrt(n / (n - 1))), for n seeds.

    Resampling n runs gives only (n - 1)/n of their variance, and takes that as known, so plain
    percentiles cover too seldom. This widens them as Student's t widens the normal interval. Here
    df = (n - 1) * tasks / 2, since half of the tasks decide an interquartile mean.
    """
    df = (seeds - 1) * max(1, tasks / 2)
    return float(ndtr(stdtrit(df, 0.025) * (seeds / (seeds - 1)) ** 0.5))


def _bootstrap(statistic: Callable[..., Any], methods: list[Scores], resamples: int) -> Interval:
    value = statistic(*methods)
    seeds = min(len(runs) for scores in methods for runs in scores)
    if seeds < 2:
        return Interval(value.tolist(), None, None)
    rng = np.random.default_rng(0)
    drawn = [[rng.choice(r, (resamples, len(r))) for r in scores] for scores in methods]
    share = tail(seeds, len(methods[0]))
    low, high = np.quantile(statistic(*drawn), [share, 1 - share], axis=0)
    return Interval(*(x.tolist() for x in (value, np.minimum(low, value), np.maximum(high, value))))
