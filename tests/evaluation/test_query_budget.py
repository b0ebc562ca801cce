"""Agents that are slow or cost money."""

import json
import re

import pytest

import knucklebones_env as kb
from knucklebones_env.agents.external import meter
from knucklebones_env.errors import InputError


class Counting:
    """It takes `seconds` a question by the meter's clock, after a slow first one."""

    def __init__(self, seconds=0.0):
        self.asked, self.seconds = 0, seconds

    def act(self, observation):
        self.asked += 1
        return observation["action_mask"].argmax()

    def perf_counter(self):
        return self.asked * self.seconds + 60 * bool(self.asked)


class Batched(Counting):
    def act_batch(self, observations, masks):
        self.asked += len(masks)
        return masks.argmax(axis=1)


@pytest.mark.parametrize("kind", [Counting, Batched])
def test_the_test_positions_get_what_the_games_leave_of_the_cap(kind):
    card = kb.evaluate(agent := kind(), games=2, max_questions=400, adjust=False)
    left = card["suite"]["positions"]
    assert agent.asked == 400 > left == card["regret_by_stage"]["all"]["positions"] > 250
    assert f"room for {left} of the 100,002 test positions" in card["notes"][0]
    assert all(
        abs(part["positions"] - left / 3) < 2 for part in card["suite"]["by_source"].values()
    )


def test_a_cap_that_is_not_reached_changes_nothing():
    cards = [kb.evaluate(Batched(), games=2, max_questions=most) for most in (None, 10**6)]
    assert cards[0] == cards[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, r"about 2\d\d,\d\d\d questions.*fewer games"),
        ({"games": 1, "exact": True, "rules": {"faces": 2}}, "leave out exact"),
        ({"games": 1, "max_questions": 0}, "max_questions must be"),
    ],
)
def test_what_cannot_fit_is_refused_before_any_question(options, cause):
    with pytest.raises(InputError, match=cause):
        kb.evaluate(agent := Counting(), **{"max_questions": 1000} | options)
    assert agent.asked == 0


def test_the_cap_holds_when_the_forecast_misses(monkeypatch):
    monkeypatch.setattr("knucklebones_env.evaluation.query_budget.moves_per_game", lambda _: 1)
    with pytest.raises(InputError, match=r"^Stopped after 25 questions"):
        kb.evaluate(agent := Counting(), agent, games=10, max_questions=31)
    assert agent.asked == 25


@pytest.mark.parametrize("kind", [Counting, Batched])
def test_a_slow_agents_wait_is_foretold_after_three_calls(kind, monkeypatch):
    def interrupt(warning):
        raise KeyboardInterrupt(warning)

    monkeypatch.setattr(meter, "time", agent := kind(seconds=2))
    monkeypatch.setattr(meter.log, "warning", interrupt)
    with pytest.raises(KeyboardInterrupt) as stopped:
        kb.evaluate(agent, games=10)
    assert re.search(r"2 s a question .* about 100,5\d\d, .* 55\.\d hours", str(stopped.value))
    assert agent.asked <= 3 * (10 if kind is Batched else 1)


@pytest.mark.parametrize(("seconds", "most"), [(0, 10**6), (0.2, 300)])
def test_a_short_wait_or_a_slow_start_draws_no_warning(seconds, most, monkeypatch, caplog):
    monkeypatch.setattr(meter, "time", agent := Batched(seconds))
    kb.evaluate(agent, games=2, max_questions=most)
    assert agent.asked >= 300
    assert not caplog.text


def test_the_command_takes_the_cap(cli):
    card = json.loads(cli("evaluate", "greedy", "--games", 2, "--max-questions", 1, "--json").out)
    assert [part["positions"] for part in card["regret_by_stage"].values()].count(0) == 2
    assert "room for 1 of" in cli("evaluate", "greedy", "--games", 2, "--max-questions", 1).out
