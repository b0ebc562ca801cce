"""The batched model follows `State`, and a batch of games can begin from states."""

import numpy as np
import pytest

import knucklebones_env as kb
from support import every_combination, random_legal

LATE = "123,456,12/456,123,3"


@every_combination
def test_the_model_follows_state_to_the_end(rules):
    rng = np.random.default_rng(0)
    states = [kb.State.start(first=k % 2, **rules) for k in range(3)]
    model = kb.BatchModel(states)
    while not model.over.all():
        while (model.rollers >= 0).any():
            assert not model.observe()[1][model.rollers >= 0].any()
            faces = rng.integers(1, 7, len(model))
            model.roll(faces)
            pairs = zip(states, faces, strict=True)
            states = [s if s.roller is None else s.roll(face) for s, face in pairs]
        observations, masks = model.observe()
        np.testing.assert_equal(observations, [s.observation()["observation"] for s in states])
        actions = random_legal(masks, rng)
        model.play(actions)
        states = [s if s.over else s.play(a) for s, a in zip(states, actions, strict=True)]
        assert list(model) == states
        assert model.movers.tolist() == [state.mover for state in states]
    np.testing.assert_equal(model.rewards, [state.rewards for state in states])


def test_listed_rolls_cover_each_games_outcomes():
    waiting, ready = kb.State.start(LATE), kb.State.at(LATE, die=2)
    ended = ready.play(2)
    rolls = kb.BatchModel([ready, waiting, ended]).list_rolls()
    assert list(rolls.outcomes) == [ready, *map(waiting.roll, range(1, 7)), ended]
    assert rolls.games.tolist() == [0, *[1] * 6, 2]
    assert rolls.faces.tolist() == [0, 1, 2, 3, 4, 5, 6, 0]
    np.testing.assert_allclose(np.bincount(rolls.games, rolls.probabilities), 1)


def test_copies_are_apart_and_roll_dice_of_their_own():
    start = kb.BatchModel([kb.State.start(faces=4)])
    many = start[np.zeros(8000, int)]
    kept = many.copy()
    many.sample_rolls(np.random.default_rng(0))
    assert kept[5] == start[0] == kb.State.start(faces=4)
    np.testing.assert_allclose(many.observe()[0][:, 36:42].mean(0), [0.25] * 4 + [0] * 2, atol=0.02)


def test_a_games_own_seed_gives_its_dice_in_any_batch():
    batch = kb.BatchModel([kb.State.start(open_hand=True)] * 3)
    alone = batch[:1]
    batch.sample_rolls([7, 8, 9])
    alone.sample_rolls([9])
    assert alone[0] == batch[2] != batch[1]


def test_a_refused_call_changes_no_game():
    states = [kb.State.at(LATE, die=1), kb.State.at(LATE, die=2), kb.State.start(LATE)]
    model = kb.BatchModel(states)
    for call, argument, cause in (
        (model.play, [2, 0, 2], r"illegal in game 1. The legal actions are \[2\]"),
        (model.play, [2, 99, 2], "illegal in game 1"),
        (model.play, [2, 2, 2], "Game 2 waits for a die"),
        (model.play, [2.0, 2, 2], "3 whole numbers"),
        (model.play, [2, [2, 2], 2], "actions as an array of numbers"),
        (model.roll, [1, 1, 7], "game 2 cannot show 7"),
        (model.sample_rolls, [1, 2], "3 whole numbers"),
        (kb.BatchModel, [states[0], kb.State.start(lines=True)], "same rule options"),
        (kb.BatchModel, np.zeros((2, 43)), "from_observations"),
    ):
        with pytest.raises(ValueError, match=cause):
            call(argument)
    assert list(model) == states


@every_combination
def test_a_batch_of_games_goes_to_a_model_and_back(rules):
    env, other, rng = kb.BatchEnv(8, **rules), kb.BatchEnv(8, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(30):
        step = env.step(random_legal(step.masks, rng))
    np.testing.assert_equal(
        other.reset(states=env.model()),
        step._replace(rewards=np.zeros((8, 2)), terminated=np.zeros(8, bool)),
    )
    read = kb.BatchModel.from_observations(step.observations, **rules)
    np.testing.assert_equal(read.observe(), step[:2])


def test_each_game_begins_at_its_own_state_with_its_own_dice():
    states = [kb.State.at(LATE, die=2), *[kb.State.start("1,-,-/-,-,-", first=1)] * 40]
    env = kb.BatchEnv(len(states))
    first = env.reset(seed=3, states=states)
    assert env.snapshot(0) == states[0]
    assert first.players.tolist() == [0] + [1] * 40
    assert len({env.snapshot(game).hands for game in range(1, 41)}) == 6
    np.testing.assert_equal(env.reset(seed=3, states=states), first)
    assert env.step([2] * 41).terminated.tolist() == [True] + [False] * 40


def test_states_that_cannot_begin_a_batch_are_refused():
    live = kb.State.at(LATE, die=2)
    for given, cause in (
        ({"states": [live]}, "1 states for 2 games"),
        ({"states": [live, live.play(2)]}, "State 1 is over"),
        ({"states": live}, "list of States"),
        ({"states": kb.BatchModel([kb.State.start(faces=3)] * 2)}, "same rule options"),
        ({"states": [live] * 2, "options": {"first": "player_0"}}, "not both"),
    ):
        with pytest.raises(ValueError, match=cause):
            kb.BatchEnv(2).reset(**given)
