"""The gap by a judge that is not exact, set against the table's."""

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.valued import Valued, champion_2
from knucklebones_env.evaluation import referee
from knucklebones_env.evaluation.gap import measure_gap
from knucklebones_env.evaluation.positions import SOURCES, suite
from knucklebones_env.evaluation.referee import settled_regrets
from knucklebones_env.evaluation.review import regrets
from knucklebones_env.game.state import structs_of
from knucklebones_env.judges.base import STAGES, Judge
from knucklebones_env.judges.find import find_estimate
from knucklebones_env.judges.search import Searching, against_rivals
from support import random_judge, solve_once


class Blurred(Judge):
    """A table, with an error of up to `size` that depends on the position alone."""

    exact, stages = False, STAGES

    def __init__(self, table, size):
        self.rules, self.table, self.size = table.rules, table, size

    def expected(self, states):
        mixed = states["rows"].reshape(-1, 6) @ np.arange(1, 7) ** 3.1
        mixed += states["hands"].reshape(-1, 12) @ np.arange(1, 13) ** 2.1
        return self.table.expected(states) + self.size * np.sin(mixed)

    def searching(self, depth=1):
        return Searching(self, 2**depth)


@pytest.fixture
def table(small_tables):
    return kb.load_judge(faces=3)


def test_the_classic_estimate_of_a_strong_agents_regrets_is_near_the_truth():
    judge, positions = find_estimate(kb.Rules()), suite()
    some = np.flatnonzero(positions.sources == SOURCES.index("strong"))[:8000]
    actions = positions.actions(kb.load_opponent("td"))[some]
    found = settled_regrets(against_rivals(judge, positions.states[some], actions, 3), actions)
    assert found.mean() == pytest.approx(regrets(positions.values[some], actions).mean(), rel=0.07)


def test_an_estimate_does_not_depend_on_the_batch(table):
    agent, judge = Valued("perfect", table), Blurred(table, 0.01)
    assert measure_gap(agent, judge, 12, 0) == measure_gap(agent, judge, 12, 0, batch_size=5)


def test_a_move_is_searched_while_it_may_be_the_best_and_no_longer():
    judge = find_estimate(kb.Rules())
    states = structs_of([kb.State.at("111,2,-/-,666,1", die=6)] * 3, judge.rules)
    bare, first, *_, last = against_rivals(judge, states, np.arange(3), 4)
    assert np.isnan(bare[0, 0]) and bare[0, 1] > bare[0, 2] + 0.2
    np.testing.assert_array_equal(last[0], bare[0])  # an illegal move gives up everything anyway
    assert (first[1:, 1:] != bare[1:, 1:]).all()
    np.testing.assert_array_equal(last, first)


def test_an_agent_that_beats_the_champion_has_no_negative_gap(caplog, monkeypatch):
    monkeypatch.setattr(referee, "_NODES", 1)
    monkeypatch.setattr(referee, "_SHORT", 1)
    judge = random_judge({"faces": 2, "open_hand": True})
    found = measure_gap(champion_2(judge), judge, 24, 0)
    assert found["points"] == found["low"] == 0 < found["high"]
    assert "beats its judge's own play" in caplog.text


@pytest.mark.parametrize("faces", [2, 6])
def test_the_card_names_open_hands_judge_and_calls_no_gap_a_lower_bound(faces):
    solve_once(faces=2, open_hand=True)
    card = kb.evaluate("greedy", rules={"faces": faces, "open_hand": True}, games=2)
    assert card["gap"]["exact"] == (faces == 2)
    assert card["judge"] == card["gap"]["judge"] == kb.load_judge(**card["rules"]).name
    assert (card["judge"] == "table") == (faces == 2)
    assert not any("lower bound" in note for note in card["notes"])


def test_open_hands_estimate_does_not_depend_on_the_batch_and_its_worst_moves_are_analyzes():
    agent, judge = kb.load_opponent("random", open_hand=True), kb.load_judge(open_hand=True)
    found = measure_gap(agent, judge, 4, 0)
    assert found == measure_gap(agent, judge, 4, 0, batch_size=3)
    for move in found["worst_moves"]:
        values, action, regret = (move.pop(key) for key in ("values", "action", "regret"))
        assert list(kb.analyze(**move, open_hand=True).values) == values
        top = max(value for value in values if value is not None)
        assert regret == pytest.approx(100 * (top - values[action]), abs=0.01)


@pytest.mark.parametrize("rules", [{"faces": 3}, {"open_hand": True}], ids=str)
def test_a_gap_counts_forfeits_and_says_so(rules, small_tables, caplog):
    assert kb.gap("greedy", rules=rules, games=2)["forfeits"] == 0
    assert "forfeited" not in caplog.text
    found = kb.gap(lambda seen: 0, rules=rules, games=10)  # its row fills, or its 1s run out
    assert 5 < found["forfeits"] <= 10 and found["points"] > 30
    assert f"forfeited {found['forfeits']} of 10 games" in caplog.text
