import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from support import random_legal

SHORT_MATCH = {"faces": 2, "betting": True, "purse": [1] * 9, "stake": 9, "games": 1}


@pytest.fixture(scope="module")
def game():
    return kb.tabular(rules={"faces": 2})


def backed_up(game, state_values):
    ahead = (game.transitions @ state_values).reshape(game.masks.shape)
    moves = np.where(game.moves_again, ahead, 1 - ahead)
    return np.where(game.masks, np.where(np.isnan(game.results), moves, game.results), np.nan)


def check(game, rules):
    """The matrices are probabilities, the values solve them, and the environment moves by them."""
    goes_on = (game.masks == 1) & np.isnan(game.results)
    np.testing.assert_allclose(game.transitions.sum(axis=1).A1, goes_on.ravel())
    assert game.start.sum() == pytest.approx(1)
    best = np.fmax.reduce(game.values, axis=1)
    np.testing.assert_allclose(backed_up(game, best), game.values, atol=1e-6)

    env, rng = kb.env(**rules), np.random.default_rng(0)
    for seed in range(20):
        env.reset(seed=seed)
        probs = game.start
        while not any(env.terminations.values()):
            seen = env.observe(mover := env.agent_selection)
            (state,) = game.index([seen["observation"]])
            assert probs[state] > 0
            assert game.observations[state].tobytes() == seen["observation"].tobytes()
            assert (game.masks[state] == seen["action_mask"]).all()
            env.step(action := random_legal(seen["action_mask"], rng))
            probs = game.transitions[state * game.masks.shape[1] + action].toarray()[0]
            if not env.terminations[mover]:
                assert game.moves_again[state, action] == (env.agent_selection == mover)
        assert game.results[state, action] == (env.rewards[mover] + 1) / 2
    return game.start @ best


def test_the_smallest_game_has_the_states_and_value_that_another_solver_found(game):
    assert len(game) == 94_920
    assert check(game, {"faces": 2}) == pytest.approx(0.489865, abs=1e-6)
    assert (game.index(game.observations) == np.arange(len(game))).all()


@pytest.mark.slow
def test_lines_too():
    game = kb.tabular(rules := {"faces": 2, "lines": True})
    assert (len(game), check(game, rules)) == (188_966, pytest.approx(0.497316, abs=1e-6))


@pytest.mark.slow
def test_a_betting_match_too():
    check(kb.tabular(SHORT_MATCH), SHORT_MATCH)


def test_a_rounds_hands_come_with_their_probabilities():
    """Open hand takes 10 GB to list whole, so this tries the part that it alone needs."""
    from knucklebones_env.game.state import state_of, structs_of
    from knucklebones_env.records.tabular import _every_roll

    start = kb.State.start("111,222,1/222,111,22", first=1, faces=2, open_hand=True)
    ((_, rolled, probs),) = _every_roll(structs_of([start], start.rules), 2)
    hands = [state_of(start.rules, rolled, k).hands for k in range(len(rolled))]
    two_dice = {(1, 1): 1 / 4, (1, 2): 1 / 2, (2, 2): 1 / 4}
    expected = {(two, (one,)): p / 2 for two, p in two_dice.items() for one in (1, 2)}
    assert dict(zip(hands, probs, strict=True)) == expected


def test_what_is_no_state_has_no_index(game):
    def seen(position, player=0):
        return [kb.State.at(position, die=1, faces=2).observation(player)["observation"]]

    with pytest.raises(InputError, match="no move to make"):
        game.index(seen("-,-,-/1,-,-", player=1))
    with pytest.raises(InputError, match="no play from empty grids"):
        game.index(seen("1,-,-/-,-,-"))  # the other player's last die would still be there


@pytest.mark.parametrize(
    ("rules", "size"),
    [(None, "[0-9,]{14}"), ({"faces": 4}, "340,"), ({"faces": 3, "lines": True}, "52,")],
)
def test_a_large_game_is_refused_with_its_size(rules, size):
    with pytest.raises(InputError, match=f"up to ({size}).* states, .* GB"):
        kb.tabular(rules=rules)
