from dataclasses import astuple, replace

import numpy as np
import pytest

from knucklebones_env import analyze, load_opponent
from knucklebones_env.play.recap import review
from knucklebones_env.records.datasets import play_records


def record_of(one, other, game=0, **rules):
    agents = load_opponent(one, **rules), load_opponent(other, **rules)
    return list(play_records(*agents, games=game + 1, seed=4))[game]


@pytest.mark.parametrize("first", [0, 1])
def test_exact_luck_and_skill_add_up_to_the_result(small_tables, first):
    record = record_of("random", "perfect", first, faces=3)
    recap = review(record)
    split, opening = recap.split, small_tables[3].first_player
    assert split.exact
    assert split.start == pytest.approx(1 - opening if first else opening, abs=1e-6)
    assert split.result == (record.rewards[0] + 1) / 2
    parts = split.start + split.luck[0] - split.luck[1] - split.regret[0] + split.regret[1]
    assert parts == pytest.approx(split.result, abs=1e-4)
    assert split.regret[1] == pytest.approx(0, abs=1e-6)
    assert {step.mover for step in recap.steps if step.judgement.mistake} == {0}


def test_each_move_is_judged_as_analyze_would(small_tables):
    record = record_of("random", "random", faces=3)
    for state, step in zip(record.replay(), review(record).steps[:8], strict=False):
        position = "/".join(state.position.split("/")[:: 1 - 2 * state.mover])
        rolls = np.array([analyze(position, die, faces=3).values for die in (1, 2, 3)], float)
        values = rolls[state.hands[state.mover][0] - 1]
        luck = np.nanmax(values) - np.nanmax(rolls, axis=1).mean()
        assert step.judgement.luck == pytest.approx(luck, abs=1e-5)
        assert step.judgement.regret == pytest.approx(
            np.nanmax(values) - values[step.row], abs=1e-5
        )


def test_an_estimate_says_so_and_still_ends_on_the_result():
    record = record_of("greedy", "random")
    split = review(record).split
    assert (split.exact, split.result) == (False, (record.rewards[0] + 1) / 2)


def test_an_unfinished_game_ends_on_an_expected_score(small_tables):
    whole = record_of("random", "random", faces=3)
    part = replace(whole, dice=whole.dice[:5], actions=whole.actions[:4], rewards=None)
    assert review(part).split.result == review(whole).steps[3].judgement.expected


def test_rules_without_a_judge_are_reviewed_by_their_lead():
    record = record_of("greedy", "random", lines=True, faces=5)
    recap, scores = review(record), record.replay()[-1].scores
    assert (recap.split, recap.steps[-1].lead) == (None, scores[0] - scores[1])


@pytest.mark.parametrize("game", range(4))
def test_a_matchs_lead_is_in_worth_and_so_ends_on_the_side_of_its_result(game):
    record = record_of("random", "random", game, betting=True, faces=5, purse=list(range(1, 10)))
    steps, end = review(record).steps, record.replay()[-1]
    assert steps[-1].lead == sum(end.purses[0]) - sum(end.purses[1])
    assert np.sign(steps[-1].lead) == end.rewards[0]
    assert sum(bool(step.reason) for step in steps) == 3 - end.games_left


def test_moves_that_are_as_good_are_all_the_best(small_tables):
    assert review(record_of("random", "random", faces=3)).steps[0].judgement.equal_best == (0, 1, 2)


@pytest.mark.parametrize("game", range(8))
def test_the_rounded_parts_add_up_and_perfect_play_costs_nothing(small_tables, game):
    split = review(record_of("random", "perfect", game, faces=3)).split
    start, luck, regret, unexplained, result = astuple(split.tenths)
    assert start + luck[0] - luck[1] - regret[0] == result == 1000 * split.result
    assert (regret[1], unexplained) == (0, 0)
    exact = [1000 * each for each in (*split.luck, *split.regret)]
    assert [*luck, *regret] == pytest.approx(exact, abs=1.5)
