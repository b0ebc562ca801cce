"""The search of an open hand's round, set against plain minimax on the same net."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.traps import rated_with_traps
from knucklebones_env.game.branches import after_moves, dice_due
from knucklebones_env.game.state import openings, structs_of
from knucklebones_env.game.transitions import copied
from knucklebones_env.judges.base import best, for_player
from knucklebones_env.judges.rounds.rolls import after_stratified_rolls, weighted_rolls
from knucklebones_env.judges.rounds.search import in_round
from knucklebones_env.play.recap import MISTAKE
from support import random_judge, random_legal

RULES = [
    {"open_hand": True},
    {"open_hand": True, "faces": 2},
    {"open_hand": True, "faces": 3, "lines": True},
    {"open_hand": True, "faces": 3, "betting": True, "purse": [1] * 8 + [3], "games": 2},
]
each_open_hand = pytest.mark.parametrize("rules", RULES, ids=lambda rules: str(kb.Rules(**rules)))


def positions(rules, fewest, most, count):
    """From random play, with that many dice in both hands together."""
    env, rng, seen = kb.BatchEnv(12, **rules), np.random.default_rng(0), []
    step = env.reset(seed=0)
    for _ in range(50):
        step = env.step(random_legal(step.masks, rng))
        seen += map(env.snapshot, range(12))
    fit = [state for state in seen if fewest <= sum(map(len, state.hands)) <= most]
    return structs_of([fit[k] for k in rng.permutation(len(fit))[:count]], env.rules)


def minimax(judge, states, depth):
    """[game, action], for the mover. It tries every line, and knows no symmetry."""
    moved, slots = after_moves(states, np.ones((len(states), 18), bool))
    scores, live = judge.scores(moved), in_round(moved)
    if depth > 1 and len(live):
        below = copied(moved, live)
        scores[live] = for_player(below["turn"], best(minimax(judge, below, depth - 1)))
    values = np.full((len(states), 18), np.nan)
    values.ravel()[slots] = for_player(states["turn"][slots // 18], scores)
    return values


@each_open_hand
def test_a_search_to_the_rounds_end_is_minimax(rules):
    judge, states = random_judge(rules), positions(rules, 1, 6, 60)
    search, plain = judge.search(10**5), minimax(judge, states, 18)
    result = search.best(states)
    assert result.settled.all() and np.nanstd(plain) > 0.05
    np.testing.assert_allclose(search.action_values(states), plain, atol=1e-4)
    np.testing.assert_allclose(for_player(states["turn"], result.scores), best(plain), atol=1e-4)
    np.testing.assert_allclose(plain[np.arange(60), result.moves], best(plain), atol=1e-4)


@each_open_hand
def test_a_search_that_runs_out_of_nodes_is_minimax_to_some_depth(rules):
    judge, states = random_judge(rules), positions(rules, 16, 18, 10)
    plain = np.array([minimax(judge, states, depth) for depth in range(1, 5)])
    depths = []
    for nodes in (1, 500):
        search = judge.search(nodes)
        result, used, values = search.best(states), search.searched, search.action_values(states)
        errors = np.nanmax(abs(values - plain), axis=2)
        assert errors.min(axis=0).max() < 1e-4 and not result.settled.any()
        np.testing.assert_allclose(values[np.arange(10), result.moves], best(values), atol=1e-4)
        depths.append(errors.argmin(axis=0).mean() + 1)
    assert used <= 10 * 500
    assert depths[0] == 1 < depths[1]


@each_open_hand
def test_what_is_found_depends_on_neither_batch_nor_seat_nor_thread(rules):
    search, states = random_judge(rules).search(1000), positions(rules, 1, 18, 40)
    swapped = copied(states)
    for name in ("rows", "hands", "purses"):
        swapped[name] = states[name][:, ::-1]
    for name in ("turn", "starter"):
        swapped[name] = 1 - states[name]
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(search.action_values, np.split(swapped, 40)))
    np.testing.assert_array_equal(search.action_values(states), np.concatenate(alone))


def test_only_the_moves_asked_for_are_valued():
    search, states = random_judge(RULES[0]).search(1000), positions(RULES[0], 1, 18, 20)
    only = np.random.default_rng(0).random((20, 18)) < 0.3
    expected = np.where(only, search.action_values(states), np.nan)
    np.testing.assert_allclose(search.action_values(states, only), expected, atol=1e-4)
    assert np.isnan(search.action_values(openings(search.rules))).all()
    assert search.action_values(states[:0]).shape == (0, 18)


@each_open_hand
def test_a_margin_leaves_out_the_moves_that_give_up_more_and_no_others(rules):
    search, states = random_judge(rules).search(1000), positions(rules, 1, 18, 40)
    values, regrets = search.regrets(states)
    np.testing.assert_array_equal(values, for_player(states["turn"], search.best(states).scores))
    assert (np.nanmin(regrets, axis=1) == 0).all() and (regrets > 0.05).any()
    for margin in (0, 0.05):
        within = np.where(regrets > margin, np.nan, regrets)
        np.testing.assert_array_equal(search.regrets(states, margin=margin)[1], within)


def test_few_nodes_go_to_a_round_whose_end_is_out_of_reach():
    judge, near, far = random_judge(RULES[0]), *(positions(RULES[0], n, n, 5) for n in (6, 17))
    search, short = judge.search(10**5, 100), judge.search(100)
    assert search.best(near).settled.all() and not short.best(near).settled.any()
    np.testing.assert_array_equal(search.best(far).scores, short.best(far).scores)


def test_a_trap_gives_up_nothing_and_draws_larger_mistakes():
    judge, states = kb.load_judge(open_hand=True), positions(RULES[0], 4, 9, 150)
    search, games = judge.search(), np.arange(len(states))
    trapping = rated_with_traps(judge, states, None).argmax(axis=1)
    assert not search.regrets(states)[1][games, trapping].any()

    def drawn(actions):  # from a player who goes by the bare net
        moved = after_moves(states, actions[:, None] == np.arange(18))[0]
        passed = moved["turn"] != states["turn"]
        moved = copied(moved, np.intersect1d(in_round(moved), np.flatnonzero(passed)))
        replies = np.nanargmax(judge.action_values(moved), axis=1)
        return search.regrets(moved)[1][np.arange(len(moved)), replies].sum()

    assert drawn(trapping) > 1.1 * drawn(search.best(states).moves)


def test_the_champion_takes_the_best_move_that_a_mask_leaves():
    state = kb.State.at("125,3,64/3,45,21", hands=([1, 4], [2, 6, 6]), open_hand=True)
    values = np.array(kb.analyze(state.position, hands=state.hands, open_hand=True).values, float)
    seen = state.observation()
    seen["action_mask"] = poor = (values < np.nanmax(values) - MISTAKE).astype(np.int8)
    action = kb.load_opponent("champion", open_hand=True).act(seen)
    assert poor[action] and values[action] == values[poor == 1].max()


def test_stratified_rolls_show_each_face_equally_and_each_roll_is_fair():
    starts = copied(openings(kb.Rules(faces=3, open_hand=True)), np.zeros(3000, np.int64))
    rolled = after_stratified_rolls(starts, np.arange(3000, dtype=np.uint64), 6)
    hands = rolled["hands"].reshape(3000, 6, 2, 6)[..., :3]
    assert not dice_due(rolled).any() and (hands.sum(axis=1) == 18).all()
    assert hands[:, 0].var() == pytest.approx(9 * 1 / 3 * 2 / 3, rel=0.05)


def every_roll(start):
    """Die by die, so that each is as likely as any other."""
    rolled = [start]
    while rolled[0].roller is not None:
        rolled = [state.roll(face + 1) for state in rolled for face in range(start.rules.faces)]
    return structs_of(rolled, start.rules)


FEW_DICE = kb.State.at("111,13,22/22,222,1", faces=3, open_hand=True)


def test_few_rolls_are_listed_with_their_probabilities_and_many_are_sampled():
    starts = structs_of([kb.State.start(faces=3, open_hand=True), FEW_DICE], FEW_DICE.rules)
    rolled, probs = weighted_rolls(starts, 3, np.arange(2, dtype=np.uint64), 11)
    assert not dice_due(rolled).any() and (probs > 0).sum(axis=1).tolist() == [12, 6 * 10]
    np.testing.assert_allclose(probs.sum(axis=1), 1)
    counts = Counter(hands.tobytes() for hands in every_roll(FEW_DICE)["hands"])
    listed = [counts[hands.tobytes()] / 3**5 for hands in rolled["hands"][12:]]
    np.testing.assert_allclose(probs[1], listed)


@pytest.mark.parametrize(("hands", "nodes"), [(3, 1), (12, 1), (12, 2000)])
def test_the_value_before_a_roll_is_the_mean_of_the_searches_after_it(hands, nodes):
    search = random_judge(FEW_DICE.rules.options()).search()
    mean = search.scores(every_roll(FEW_DICE)).mean()
    starts = structs_of([FEW_DICE] * 1000, search.rules)
    means = search.before_rolls(starts, np.arange(1000, dtype=np.uint64), hands, nodes).means
    assert means.mean() == pytest.approx(mean, abs=3 * means.std() / 1000**0.5)
    assert search.scores(starts[:1])[0] == pytest.approx(mean, abs=1e-4)
