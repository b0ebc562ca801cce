"""The gap by a judge that is not exact, set against the table's."""

import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.valued import JudgePlayer, champion
from knucklebones_env.evaluation import referee
from knucklebones_env.evaluation.gap import gap_from_regrets, measure_gap, network_gap, play_for_gap
from knucklebones_env.evaluation.positions import SOURCES, suite
from knucklebones_env.evaluation.referee import extrapolated_regrets
from knucklebones_env.evaluation.review import regrets
from knucklebones_env.files import shipped
from knucklebones_env.game.state import structs_of
from knucklebones_env.judges.base import STAGES, Judge
from knucklebones_env.judges.find import find_estimate
from knucklebones_env.judges.search import SelectiveExpectimax, action_values_by_depth
from knucklebones_env.results import gap_name
from knucklebones_env.views.card import draw_card
from support import random_judge, solve_once


class Blurred(Judge):
    """A table, with an error of up to `size` that depends on the position alone."""

    exact, stages = False, STAGES

    def __init__(self, table, size):
        self.rules, self.table, self.size = table.rules, table, size

    def state_values(self, states):
        mixed = states["rows"].reshape(-1, 6) @ np.arange(1, 7) ** 3.1
        mixed += states["hands"].reshape(-1, 12) @ np.arange(1, 13) ** 2.1
        return self.table.state_values(states) + self.size * np.sin(mixed)

    def searching(self, depth=1):
        return SelectiveExpectimax(self, 2**depth)


@pytest.fixture
def table(small_tables):
    return kb.load_judge(faces=3)


def test_the_classic_estimate_of_a_strong_agents_regrets_is_near_the_truth():
    judge, positions = find_estimate(kb.Rules()), suite()
    some = np.flatnonzero(positions.sources == SOURCES.index("strong"))[:8000]
    actions = positions.actions(kb.load_opponent("td"))[some]
    estimates = extrapolated_regrets(
        action_values_by_depth(judge, positions.states[some], actions, 3), actions
    )
    assert estimates.mean() == pytest.approx(
        regrets(positions.values[some], actions).mean(), rel=0.07
    )


def test_an_estimate_does_not_depend_on_the_batch(table):
    agent, judge = JudgePlayer("perfect", table), Blurred(table, 0.01)
    assert measure_gap(agent, judge, 12, 0) == measure_gap(agent, judge, 12, 0, batch_size=5)


def test_a_move_is_searched_while_it_may_be_the_best_and_no_longer():
    judge = find_estimate(kb.Rules())
    states = structs_of([kb.State.at("111,2,-/-,666,1", die=6)] * 3, judge.rules)
    bare, first, *_, last = action_values_by_depth(judge, states, np.arange(3), 4)
    assert np.isnan(bare[0, 0]) and bare[0, 1] > bare[0, 2] + 0.2
    np.testing.assert_array_equal(last[0], bare[0])  # an illegal move gives up everything anyway
    assert (first[1:, 1:] != bare[1:, 1:]).all()
    np.testing.assert_array_equal(last, first)


def test_an_agent_that_beats_the_champion_has_a_negative_estimate(monkeypatch):
    monkeypatch.setattr(referee, "_NODES", 1)
    monkeypatch.setattr(referee, "_SHORT_NODES", 1)
    judge = random_judge({"faces": 2, "open_hand": True})
    gap = measure_gap(champion(judge), judge, 24, 0)
    assert gap["low"] < gap["points"] < 0 < gap["high"]


def test_an_estimates_interval_is_the_sampling_interval_and_the_judges_error(table):
    agent, judge = kb.load_opponent("greedy", faces=3), Blurred(table, 0.01)
    played, exact = play_for_gap(agent, judge, 100, 1), measure_gap(agent, table, 2000, 2)
    gap, sampling = played.gap(), gap_from_regrets(played.regrets, table)
    assert gap["low"] < exact["points"] < gap["high"]
    assert exact["judge_error"] == 0 < gap["judge_error"]
    assert gap["low"] == pytest.approx(sampling["low"] - gap["judge_error"])
    assert gap["high"] == pytest.approx(sampling["high"] + gap["judge_error"])


def test_a_rougher_judge_gives_a_wider_interval(table):
    assert network_gap(Blurred(table, 0.03)) > 2 * network_gap(Blurred(table, 0.003))


def test_the_classic_estimate_holds_the_exact_gap_of_the_champions_net_and_stays_narrow():
    card = json.loads((shipped("checkpoints") / "champion-net" / "card.json").read_text())
    gap = kb.gap("champion-net", games=100, seed=1)
    assert card["gap"]["exact"] and (gap["exact"], gap["reference"]) == (False, "perfect")
    assert gap["low"] < card["gap"]["points"] < gap["high"] < gap["low"] + 0.5


def test_a_gap_that_no_table_can_check_is_named_the_gap_to_the_champion(cli):
    card = kb.evaluate("lines", games=4)
    assert (card["gap"]["reference"], gap_name(card["gap"])) == ("champion", "gap to the champion")
    text = draw_card(card)
    assert "Gap to the champion: " in text and "Gap to perfect play" not in text


def test_no_gap_is_over_50(table):
    gap = gap_from_regrets(np.array([0.4, 0.7, 0.6, 0.55]), table)
    assert gap["low"] < gap["points"] == gap["high"] == 50
    assert kb.gap(lambda seen: 9, rules={"faces": 3}, games=3)["points"] == 50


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
    played, again = (play_for_gap(agent, judge, 4, 0, size) for size in (4, 3))
    assert (played.gap(), played.worst.moves()) == (again.gap(), again.worst.moves())
    for move in played.worst.moves():
        values, action, regret = (move.pop(key) for key in ("values", "action", "regret"))
        assert list(kb.analyze(**move, open_hand=True).values) == values
        top = max(value for value in values if value is not None)
        assert regret == pytest.approx(100 * (top - values[action]), abs=0.01)


@pytest.mark.parametrize("rules", [{"faces": 3}, {"open_hand": True}], ids=str)
def test_a_gap_counts_forfeits_and_says_so(rules, small_tables, caplog):
    assert kb.gap("greedy", rules=rules, games=2)["forfeits"] == 0
    assert "forfeited" not in caplog.text
    gap = kb.gap(lambda seen: 0, rules=rules, games=10)  # its row fills, or its 1s run out
    assert 5 < gap["forfeits"] <= 10 and gap["points"] > 30
    assert f"forfeited {gap['forfeits']} of 10 games" in caplog.text
