import numpy as np
import pytest
from scipy import stats

from knucklebones_env.benchmark import statistics

OURS, THEIRS = np.random.default_rng(0).random((2, 7, 5)).round(1)  # with ties


def test_figures_agree_with_scipy():
    assert statistics.iqm(list(OURS)).value == pytest.approx(stats.trim_mean(OURS.ravel(), 0.25))
    wins = [stats.mannwhitneyu(x, y).statistic / 25 for x, y in zip(OURS, THEIRS, strict=True)]
    assert statistics.improvement(list(OURS), list(THEIRS)).value == pytest.approx(np.mean(wins))
    bounds = stats.ttest_1samp(OURS[0], 0).confidence_interval()
    assert statistics.task_mean(OURS[0])[1:] == pytest.approx(tuple(bounds))


def test_figures_and_plain_percentiles_are_rliables(monkeypatch):
    """As benchmarks/against_rliable.py prints them for rliable 1.2."""
    monkeypatch.setattr(statistics, "tail", lambda *_: 0.025)
    for result, (value, *bounds) in (
        (statistics.iqm(list(OURS)), (0.557895, 0.432, 0.663)),
        (statistics.profile(list(OURS), np.array([0.5])), (0.542857, 0.400, 0.686)),
        (statistics.improvement(list(OURS), list(THEIRS)), (0.588571, 0.471, 0.717)),
    ):
        assert np.ravel(result)[0] == pytest.approx(value, abs=1e-6)
        assert np.ravel(result)[1:] == pytest.approx(bounds, abs=0.015)


def test_tasks_count_the_same_in_a_profile_and_against_a_fixed_rival():
    scores = [np.array([0.2, 0.6]), np.array([0.5, 0.7, 0.9, 0.9])]
    assert statistics.profile(scores, np.array([0.1, 0.5, 0.9])).value == [1, 0.625, 0]
    assert statistics.improvement(scores, np.array([0.2, 0.8])).value == 0.625


def test_the_mean_keeps_the_hardest_task_and_weighs_tasks_alike():
    scores = [np.zeros(2), np.full(2, 0.8), np.full(4, 0.7)]
    assert statistics.iqm(scores).value == pytest.approx(0.7)
    assert statistics.mean(scores) == pytest.approx((0.5, 0.5, 0.5))


def test_tasks_are_never_drawn_again():
    assert statistics.iqm([np.full(5, level) for level in (0.0, 0.5, 0.5, 1.0)]) == (0.5, 0.5, 0.5)


def test_one_seed_claims_no_certainty():
    assert statistics.iqm([np.array([0.4]), np.array([0.6])]) == (0.5, None, None)


def test_the_interval_covers_the_truth(monkeypatch):
    monkeypatch.setattr(statistics, "_RESAMPLES", 500)
    studies = np.linspace(0.3, 0.7, 7)[:, None] + np.random.default_rng(0).normal(
        0, 0.1, (400, 7, 5)
    )
    result = [statistics.iqm(list(scores)) for scores in studies]
    assert 0.93 <= np.mean([each.low <= 0.5 <= each.high for each in result]) <= 0.98
