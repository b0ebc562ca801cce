import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.base import RatingOpponent
from knucklebones_env.evaluation.gap import play_for_gap
from knucklebones_env.evaluation.intervals import mean_interval, score_interval
from knucklebones_env.evaluation.match import play_match


class Worst(RatingOpponent):
    def __init__(self, perfect):
        super().__init__("worst", perfect.rules)
        self.perfect = perfect

    def rate(self, games, index, masks=None):
        ratings = self.perfect.rate(games, index)
        return np.where(np.isinf(ratings), ratings, -ratings)


def players(*names):
    perfect = kb.load_opponent("perfect", faces=3)
    return [Worst(perfect) if n == "worst" else kb.load_opponent(n, faces=3) for n in names]


def test_with_exact_values_only_the_regrets_are_left(small_tables):
    perfect, greedy = players("perfect", "greedy")
    match = play_match(perfect, perfect, games=500, seed=0, judge=kb.load_judge(faces=3))
    np.testing.assert_allclose(match.scores - match.luck, 0.5, atol=1e-4)
    gap = play_for_gap(greedy, kb.load_judge(faces=3), 20_000, seed=1).regrets.mean()
    played = score_interval(play_match(greedy, perfect, games=40_000, seed=2).scores, paired=True)
    assert gap == pytest.approx(0.5 - played.score, abs=0.008)


@pytest.mark.parametrize("names", [("greedy", "random"), ("perfect", "worst")])
def test_intervals_cover_about_95_percent_of_the_time(small_tables, names):
    """600 matches of 200 games, against the figure from all of them. One pairing is lopsided."""
    match = play_match(*players(*names), games=120_000, seed=0, judge=kb.load_judge(faces=3))
    adjusted = match.scores - match.luck
    truth = adjusted.mean(dtype=np.float64)
    assert names[1] != "worst" or truth > 0.9
    for interval, samples in ((score_interval, match.scores), (mean_interval, adjusted)):
        found = np.array([interval(some, paired=True) for some in samples.reshape(-1, 200)])
        assert 0.925 <= np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) <= 0.985


@pytest.mark.parametrize("prob", [0.5, 0.9, 0.99])
def test_intervals_cover_for_independent_games(prob):
    wins = (np.random.default_rng(0).random((2000, 400)) < prob).astype(float)
    found = np.array([score_interval(some) for some in wins])
    assert 0.93 <= np.mean((found[:, 1] <= prob) & (prob <= found[:, 2])) <= 0.985


@pytest.mark.parametrize("games", [1, 2, 3, 50])
@pytest.mark.parametrize("paired", [False, True])
def test_a_clean_sweep_still_has_an_interval(games, paired):
    score, low, high = score_interval(np.ones(games), paired=paired)
    assert 0 <= low < 0.95
    assert score == high == 1


def test_the_champion_net_takes_most_of_the_luck_out():
    result = kb.evaluate("ppo", "expectimax:3", games=1500)["results"][0]
    adjusted = result["adjusted"]
    assert ((result["high"] - result["low"]) / (adjusted["high"] - adjusted["low"])) ** 2 > 15
    assert abs(adjusted["score"] - result["score"]) < 0.04
