"""The gap by a judge that is not exact, set against the table's."""

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.valued import Valued
from knucklebones_env.evaluation.gap import measure_gap, settled_regrets
from knucklebones_env.evaluation.positions import SOURCES, suite
from knucklebones_env.evaluation.review import regrets
from knucklebones_env.game.state import structs_of
from knucklebones_env.judges.base import STAGES, Judge
from knucklebones_env.judges.find import find_estimate
from knucklebones_env.judges.search import Searching, against_rivals
from knucklebones_env.solver.solve import solve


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


def test_an_agent_that_beats_the_champion_has_no_negative_gap(caplog):
    solve(kb.Rules(faces=2, open_hand=True))
    table = kb.load_judge(faces=2, open_hand=True)
    found = measure_gap(Valued("perfect", table), Blurred(table, 0.1), 100, 0)
    assert found["points"] == found["low"] == 0 < found["high"]
    assert "beats the champion" in caplog.text


@pytest.mark.parametrize("faces", [2, 6])
def test_the_card_calls_open_hands_gap_a_lower_bound_unless_it_is_exact(faces):
    solve(kb.Rules(faces=2, open_hand=True))
    card = kb.evaluate("greedy", rules={"faces": faces, "open_hand": True}, games=2)
    assert card["gap"]["exact"] == (faces == 2) != any("lower bound" in n for n in card["notes"])
