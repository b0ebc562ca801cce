import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.game.observation import Layout, moves_next, read_states
from knucklebones_env.game.options import Rules
from support import every_combination, random_legal


def moments(rules, rng):
    state = kb.State.start(first=rng.integers(2), **rules)
    yield state
    while not state.over:
        if state.roller is None:
            state = state.play(rng.choice(state.legal_actions))
        else:
            state = state.roll(rng.integers(1, state.rules.faces + 1))
        yield state


@every_combination
def test_all_that_a_state_shows_is_read(rules):
    rng = np.random.default_rng(0)
    for episode in range(12):
        stakes = {"purse": [1, 2, 3] * 3, "stake": episode, "games": 1 + episode % 3}
        options = rules | (stakes if "betting" in rules else {})
        states = list(moments(options, rng))
        for seat in range(2):
            seen = [state.observation(seat)["observation"] for state in states]
            read = read_states(seen, Rules(**options), "test")
            ready = moves_next(read)
            for state, moves in zip(states, ready, strict=True):
                if state.roller is None or not any(state.hands):
                    assert moves == (state.mover == seat and bool(state.legal_actions))
            if "betting" not in rules or "open_hand" not in rules:
                assert read["over"][-1]
                assert read["result"][-1] == states[-1].rewards[seat]


@every_combination
def test_what_a_forfeit_leaves_is_read(rules):
    rng, env = np.random.default_rng(1), kb.env(**rules)
    for seed in range(25):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, _, over, *_ = env.last()
            if over:
                break
            mask = seen["action_mask"]
            slip = rng.random() < 0.15 and not mask.all()
            env.step(mask.argmin() if slip else random_legal(mask, rng))
        last = [env.observe(agent)["observation"] for agent in env.possible_agents]
        assert not moves_next(read_states(last, Rules(**rules), "test")).any()


def test_dice_that_are_not_yet_rolled_come_back_unrolled():
    def unrolled(state):
        return read_states([state.observation()["observation"]], state.rules, "test")["unrolled"]

    assert unrolled(kb.State.start("455,-,12/-,66,3")).tolist() == [[1, 0]]
    assert unrolled(kb.State.start("455,-,12/-,66,3", open_hand=True)).tolist() == [[4, 6]]
    assert unrolled(kb.State.start(open_hand=True).roll(2, 2)).tolist() == [[7, 9]]


@pytest.mark.parametrize(
    ("rules", "changes", "cause"),
    [
        ({}, {3: 1 / 3}, "has 0.333333 in entry 3"),
        ({}, {0: np.nan}, "has nan in entry 0"),
        ({}, {0: np.inf}, "has inf in entry 0"),
        ({}, {7: -1}, "has -1 in entry 7"),
        ({"faces": 5}, {5: 1}, "has 1 in entry 5, where a game has 0"),
        ({}, {0: 1}, "more than three dice"),
        ({}, {18 + 4: 1}, "both sides"),
        ({}, {36: 1}, "more than one die"),
        ({}, {6: 3, 12: 2}, "goes on after"),
        ({"lines": True}, {18 + 6: 1}, "empty cell before"),
        ({"lines": True}, {0: 1}, "two dice in one cell"),
        ({"open_hand": True}, {36: 1}, "no room for"),
        ({"open_hand": True}, {37: 0}, "do not fit the player to move"),
        ({"betting": True}, {43: 19}, "do not add up"),
        ({"betting": True}, {43: 17, 44: 1}, "do not add up"),
        ({"betting": True}, {43: 5, 52: 31}, "goes on after"),
        ({"betting": True, "games": 1}, {61: 1}, "has 1 in entry 61"),
        ({"betting": True, "open_hand": True}, {49: 7, 58: 29}, "do not own"),
    ],
)
def test_what_no_game_can_show_is_refused(rules, changes, cause):
    state = kb.State.start("455,-,12/-,44,3", **rules)
    while state.roller is not None:
        state = state.roll(2)
    batch = np.tile(state.observation()["observation"], (3, 1))
    batch[2, list(changes)] = list(changes.values())
    with pytest.raises(ValueError, match=f"Observation 2 of the batch .*{cause}.*Give test"):
        read_states(batch, state.rules, "test")


@pytest.mark.parametrize("given", [None, "text", [[1], [1, 2]], {"a": 1}, np.zeros(43), [[0] * 9]])
def test_what_is_no_batch_is_refused(given):
    with pytest.raises(ValueError, match=r"^test "):
        read_states(given, Rules(), "test")


def test_a_batch_may_be_empty_or_of_any_kind_of_number():
    assert len(read_states(np.zeros((0, Layout.of(Rules()).size)), Rules(), "test")) == 0
    seen = kb.State.start().roll(4).observation()["observation"]
    for kind in (np.int8, np.float64, bool, object):
        batch = np.broadcast_to(seen.astype(kind), (2, len(seen)))
        assert read_states(batch, Rules(), "test")["die"].tolist() == [4, 4]
