import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env.game import rows
from knucklebones_env.game.batch import Games
from knucklebones_env.game.options import Rules
from knucklebones_env.game.position import Start, format_position
from knucklebones_env.game.state import snapshot
from oracle import Oracle
from support import every_combination, random_legal, shared_case


def started(position, dice, **rules):
    env = kb.raw_env(**rules)
    env.reset(seed=0, options={"position": position, "first": "player_0", "dice": dice})
    return env


@every_combination
@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    faces=st.integers(2, 6),
    purse=st.lists(st.integers(1, 9), min_size=9, max_size=18),
    stake=st.integers(0, 18),
    games=st.integers(1, 4),
)
def test_kernels_agree_with_the_oracle(rules, seed, faces, purse, stake, games):
    bet = {"purse": purse, "stake": stake, "games": games} if "betting" in rules else {}
    rng = np.random.default_rng(seed)
    dice, first = rng.integers(1, faces + 1, 3000).tolist(), seed % 2
    oracle = Oracle(iter(dice), first, faces=faces, **rules, **bet)
    env = kb.raw_env(faces=faces, **rules, **bet)
    env.reset(options={"first": f"player_{first}", "dice": dice})
    for _ in range(600):
        state = env.snapshot()
        assert env.position == format_position(oracle.grids)
        assert state.scores == oracle.scores()
        assert list(map(list, state.hands)) == [sorted(hand) for hand in oracle.hands]
        assert list(map(list, state.purses)) == oracle.purses
        assert sorted(sum(state.purses, ())) == sorted(2 * bet.get("purse", []))
        assert tuple(env.rewards.values()) == (oracle.rewards or (0, 0))
        assert sum(env.rewards.values()) == 0
        if oracle.rewards:
            assert all(env.terminations.values())
            break
        assert env.agent_selection == f"player_{oracle.mover}"
        observation = env.last()[0]
        assert env.observation_space("player_0").contains(observation)
        assert np.flatnonzero(observation["action_mask"]).tolist() == oracle.legal() != []
        action = rng.choice(oracle.legal())
        oracle.step(action)
        env.step(action)


def test_outside_cases():
    cases = json.loads(shared_case("rules.json").read_text())
    assert cases
    for case in cases:
        grids, expect = (case["mine"], case["theirs"]), case["expect"]
        if case.get("unreachable"):
            with pytest.raises(ValueError, match=r"both sides|full grid"):
                started(format_position(grids), [])
        die, row = case.get("die"), case.get("row")
        if sum(map(len, grids[0])) == 9:  # reach a full grid by playing its last die
            rooms = [r for r in range(3) if grids[0][r][-1] not in grids[1][r]]
            row = rooms[0]
            die = grids[0][row].pop()
        # Straight into the kernels, since the environment refuses some of these as starts.
        games = Games(Rules(), 1)
        games.reset(start=Start(0, grids, (die or 1,)))
        if row is not None:
            games.step(np.array([row]))
        state = snapshot(games)
        actual = {
            "mine": [sorted(each) for each in state.grids[0]],
            "theirs": [sorted(each) for each in state.grids[1]],
            "mine_score": state.scores[0],
            "theirs_score": state.scores[1],
            "over": state.over,
            "winner": {1: "mine", -1: "theirs", 0: None}[state.rewards[0]],
            "illegal": bool(games.tally(0)[2, 0]),
        }
        for key, value in expect.items():
            wanted = [sorted(each) for each in value] if isinstance(value, list) else value
            assert actual[key] == wanted, case


def test_a_pair_doubles_itself_and_not_its_row():
    assert [rows.row_score(row) for row in [(6, 6), (5, 5, 5), (5, 5, 1)]] == [24, 45, 21]


def test_dice_close_up_in_order_after_a_removal():
    env = started("-,-,-/142,-,-", [4])
    env.step(0)
    assert env.position == "4,-,-/12,-,-"


@pytest.mark.parametrize(
    ("position", "die", "rewards"),
    [
        ("123,123,12/-,-,-", 3, (1, -1)),
        ("123,123,12/666,-,-", 3, (-1, 1)),  # filling the grid does not win
        ("123,123,12/6,6,6", 3, (0, 0)),
        ("123,123,12/-,-,333", 3, (1, -1)),  # the removal counts before the end
    ],
)
@pytest.mark.parametrize("seat", [0, 1])
def test_either_grid_ends_the_game_and_the_score_decides(position, die, rewards, seat):
    order = 1 - 2 * seat
    state = kb.State.start("/".join(position.split("/")[::order]), first=seat).roll(die).play(2)
    assert state.over
    assert state.rewards == rewards[::order]


def test_nine_sixes_score_342_under_lines():
    env = started("666,666,66/-,-,-", [6], lines=True)
    env.step(2)
    assert env.infos["player_0"]["score"] == 342


def test_with_open_hand_the_mover_goes_again_while_the_other_has_no_dice():
    env = started("123,12,-/456,456,4", [4, 1, 1, 2, 3, 3], open_hand=True)
    assert env.snapshot().hands == ((1, 1, 2, 4), (3, 3))
    movers = []
    for action in (3 * 3 + 2, 3 * 2 + 2, 1, 3 * 2 + 2, 2):
        movers.append(env.agent_selection[-1])
        env.step(action)
    assert "".join([*movers, env.agent_selection[-1]]) == "010100"


def test_betting_takes_the_cheapest_dice_and_then_the_stake():
    purse = [1, 1, 2, 2, 3, 3, 4, 4, 9, 9]
    env = started("123,123,12/-,-,66", [6], betting=True, purse=purse, stake=3)
    env.step(2)
    assert env.snapshot().purses[1] == (3, 4, 4, 9, 9)
    assert (env.position, env.agent_selection) == ("-,-,-/-,-,-", "player_1")
    assert env.infos["player_0"]["worth"] == sum(purse) + 1 + 1 + 2 + 2 + 3


def random_episodes(rules, episodes):
    """Lengths, and the starter's rewards, of each game's first episode."""
    env, rng = kb.BatchEnv(episodes, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    starters, live = step.players, np.ones(episodes, bool)
    lengths, rewards = np.zeros(episodes), np.zeros(episodes)
    while live.any():
        step = env.step(random_legal(step.masks, rng))
        lengths += live
        rewards += live * step.rewards[np.arange(episodes), starters]
        live &= ~step.terminated
    return lengths, rewards


def test_random_play_has_its_known_length_and_edge():
    lengths, rewards = random_episodes({}, 200_000)
    assert lengths.mean() == pytest.approx(20.96, abs=0.04)
    assert (rewards.mean() + 1) / 2 == pytest.approx(0.547, abs=0.004)


@pytest.mark.parametrize(
    ("rules", "moves"),
    [
        ({"lines": True}, 21),
        ({"open_hand": True}, 21),
        ({"betting": True, "stake": 1}, 63),  # three whole games
        ({"betting": True}, 59.2),  # two lost stakes of 5 leave too few dice to fill a grid
    ],
)
def test_random_play_has_its_known_length_in_each_variation(rules, moves):
    assert random_episodes(rules, 5000)[0].mean() == pytest.approx(moves, rel=0.03)
