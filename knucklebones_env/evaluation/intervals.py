"""95% intervals for a mean over games, where games may come in pairs that share their dice."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..results import Score

Samples = NDArray[np.floating]
_Z = 1.959964


class Estimate(NamedTuple):
    score: float
    low: float
    high: float

    def as_score(self) -> Score:
        return {"score": self.score, "low": self.low, "high": self.high}


def _residuals(samples: Samples, paired: bool) -> tuple[float, NDArray[np.float64]]:
    """The mean, and the deviation from it of each independent unit: a game, or a pair."""
    mean = float(samples.mean(dtype=np.float64))
    size = 2 if paired else 1
    residuals = np.add.reduceat(samples.astype(np.float64) - mean, np.arange(0, len(samples), size))
    return mean, residuals * (len(residuals) / len(samples))


def score_interval(scores: Samples, *, paired: bool = False) -> Estimate:
    """Agresti and Coull's (1998) interval for results from 0 to 1, with the observed variance.

    It adds z^2 / 2, or about two, wins and as many losses to the sample, which keeps its coverage
    when one side wins nearly every game.
    """
    mean, residuals = _residuals(scores, paired)
    count, pseudo_count = len(residuals), _Z**2 / 2
    total = count + 2 * pseudo_count
    centre = (count * mean + pseudo_count) / total
    squares = np.square(residuals + mean - centre).sum() + pseudo_count * (
        centre**2 + (1 - centre) ** 2
    )
    half = _Z * float(np.sqrt(squares)) / total
    return Estimate(mean, max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def mean_interval(samples: Samples, *, paired: bool = False, minimum: float = 0.0) -> Estimate:
    """For luck-adjusted results and regrets, whose mean lies from `minimum` to 1.

    Rare blunders skew these, so Student's t interval gets Hall's (1992) correction for skewness.
    """
    mean, residuals = _residuals(samples, paired)
    if len(residuals) < 2:
        return Estimate(mean, min(minimum, mean), max(1.0, mean))
    return _student(mean, residuals, minimum, 1.0)


def _student(
    mean: float, residuals: NDArray[np.float64], minimum: float, maximum: float
) -> Estimate:
    """Student's t interval with Hall's transformation, clipped to `minimum` and `maximum`.

    With n residuals and k = skewness / (6 sqrt(n)), a quantile t of Student's distribution becomes
    (cbrt(1 + 6 k (t - k)) - 1) / (2 k).
    """
    from scipy.special import stdtrit

    count = len(residuals)
    deviation = float(residuals.std(ddof=1))
    skew = (
        float(np.mean(residuals**3)) / (6 * count**0.5 * deviation**3) if deviation > 1e-12 else 0.0
    )

    def bound(quantile: float) -> float:
        if abs(skew) > 1e-9:
            quantile = (float(np.cbrt(1 + 6 * skew * (quantile - skew))) - 1) / (2 * skew)
        return float(mean - quantile * deviation / count**0.5)

    critical_value = float(stdtrit(count - 1, 0.975))
    return Estimate(
        mean,
        min(mean, max(minimum, bound(critical_value))),
        max(mean, min(maximum, bound(-critical_value))),
    )


def ratio_interval(totals: Samples, counts: NDArray[np.integer]) -> Estimate:
    """For a mean over positions: the ratio sum(totals) / sum(counts), by the delta method.

    Both arrays are [game], since games are independent and their positions are not.
    """
    mean = float(totals.sum() / counts.sum())
    residuals = (totals - mean * counts) / counts.mean()
    if len(residuals) < 2:
        return Estimate(mean, 0.0, max(1.0, mean))
    return _student(mean, residuals, 0.0, np.inf)
