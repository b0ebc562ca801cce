"""The JAX environment is the same game, and is what Pgx expects."""

import warnings
from functools import partial
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import pytest

import knucklebones_env as kb
from support import python, random_legal

jax = pytest.importorskip("jax")
pgx = pytest.importorskip("pgx")

from knucklebones_env.jax import Knucklebones  # noqa: E402

KEY, ENV = jax.random.PRNGKey(0), Knucklebones()
STEP, READ = jax.jit(ENV.step), jax.jit(ENV.from_observation)
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize("rules", [{}, slow({"lines": True, "faces": 4})], ids=str)
def test_it_passes_the_api_test_of_pgx(rules, monkeypatch):
    # The test's own random player takes batches alone, and so stops Pgx 2.6's own games too.
    choose = jax.jit(lambda key, masks: jax.random.categorical(key, jax.numpy.log(1.0 * masks)))
    monkeypatch.setitem(pgx.api_test.__globals__, "act_randomly", choose)
    # It also refuses an id that it does not list, and Pgx cannot register a game.
    monkeypatch.setitem(pgx.api_test.__globals__, "EnvId", Literal["knucklebones"])
    pgx.api_test(Knucklebones(**rules), 2)


@pytest.mark.parametrize(
    ("faces", "lines", "games"),
    [
        (6, False, 4000),
        (6, True, 4000),
        slow(2, True, 200),
        *(slow(n, False, 200) for n in range(2, 6)),
    ],
)
def test_it_agrees_with_the_batch_env_given_the_same_dice(faces, lines, games):
    """A million moves under each of the two full rules."""
    env, ours = Knucklebones(faces, lines), kb.BatchEnv(games, faces=faces, lines=lines)

    @jax.jit
    @jax.vmap
    def follow(state, action, player, face):
        moved = env.move(state, action)
        pick = lambda new, old: jax.numpy.where(moved.terminated, new, old)  # noqa: E731
        return moved, env.roll(jax.tree.map(pick, env.start(player), moved), face)

    def dice(step):
        return step.observations[:, -7:-1].argmax(axis=1) + 1

    batch, rng, ends = ours.reset(seed=0), np.random.default_rng(0), 0
    state = jax.jit(jax.vmap(lambda p, face: env.roll(env.start(p), face)))(
        batch.players, dice(batch)
    )
    for _ in range(250):
        actions = random_legal(batch.masks, rng)
        batch = ours.step(actions)
        moved, state = follow(state, actions, batch.players, dice(batch))
        seen = state.observation, state.legal_action_mask, state.current_player
        assert all(map(np.array_equal, (*seen, moved.rewards, moved.terminated), batch))
        ends += batch.terminated.sum()
    assert ends > games
    read = jax.jit(jax.vmap(env.from_observation))(batch.observations)
    assert np.array_equal(read.observation, batch.observations)
    assert np.array_equal(read.legal_action_mask, batch.masks)


@pytest.mark.slow
def test_a_step_is_a_move_and_then_a_fair_roll():
    env, count = Knucklebones(faces=5), 50_000
    # Keys made from consecutive seeds are the hardest case for the dice.
    for keys in (jax.vmap(jax.random.key)(np.arange(count)), jax.random.split(KEY, count)):
        begun = jax.jit(jax.vmap(env.init))(keys)
        actions = np.ones(count, int)
        stepped = jax.jit(jax.vmap(env.step))(begun, actions, keys[::-1])
        apart = jax.jit(jax.vmap(lambda s, a, face: env.roll(env.move(s, a), face)))
        same = jax.tree.map(np.array_equal, apart(begun, actions, stepped.die), stepped)
        assert jax.tree.all(same)
        cases = np.ravel_multi_index(
            (begun.current_player, begun.die - 1, stepped.die - 1), (2, 5, 5)
        )
        assert ((np.bincount(cases) - 1000) ** 2 / 1000).sum() < 100  # chi-squared, 49 degrees


def test_the_end_is_seen_as_state_sees_it_and_then_nothing_changes():
    last = kb.State.at("123,456,12/456,123,3", die=3)
    ended = STEP(READ(last.observation()["observation"]), 2, KEY)
    assert ended.rewards.tolist() == list(last.play(2).rewards) == [1, -1]
    assert np.array_equal(ended.observation, last.play(2).observation()["observation"])
    after = STEP(ended, 0, KEY)
    assert after.rewards.tolist() == [0, 0]
    assert jax.tree.all(jax.tree.map(np.array_equal, after.replace(rewards=ended.rewards), ended))


def test_the_game_after_an_auto_reset_is_observed_as_a_new_one():
    from pgx.experimental import auto_reset

    fresh = jax.jit(auto_reset(ENV.step, ENV.init))(ENV.start(), 0, KEY)  # which forfeits
    assert fresh.terminated and fresh.observation[-1] == 1
    assert np.array_equal(jax.jit(ENV.observe)(fresh), fresh.observation)


def test_an_illegal_move_forfeits():
    full = READ(kb.State.at("123,-,-/-,-,-", die=4).observation()["observation"])
    for state, action in ((full, 0), (full, 3), (full, -1), (ENV.start(1), 1)):
        ended = STEP(state, action, KEY)
        assert ended.terminated
        assert ended.legal_action_mask.all()
        assert ended.rewards[state.current_player] == -1 == -ended.rewards.max()


def test_a_roll_that_is_not_due_changes_nothing():
    env = Knucklebones(faces=3)
    assert env.roll(env.roll(env.start(), 2), 3).die == 2
    assert not env.roll(env.start(), 4).legal_action_mask.any()


def test_the_picture_shows_the_dice():
    state = jax.jit(lambda: ENV.roll(ENV.move(ENV.roll(ENV.start(), 5), 0), 2))()
    texts = ElementTree.fromstring(state.to_svg()).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts if text.text] == ["5", "2>"]


def test_bad_input_is_refused():
    env = Knucklebones()
    for call, cause in (
        (lambda: Knucklebones(open_hand=True), "kb.BatchEnv"),
        (lambda: Knucklebones(faces=7), "from 2 to 6"),
        (lambda: env.step(env.start(), 0), "key"),
        (lambda: env.from_observation(np.zeros((2, 43))), "vmap"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


def test_without_the_extra_importing_says_how_to_install_it():
    done = python("import knucklebones_env.jax", without=["pgx"])
    assert 'pip install "knucklebones-env[jax]"' in done.stderr


def test_the_first_forfeit_warns_from_compiled_code_and_the_state_tells_which():
    env, keys = Knucklebones(), jax.random.split(jax.random.key(0), 3)
    step, state = jax.jit(jax.vmap(env.step)), jax.vmap(env.init)(keys)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jax.block_until_ready(step(state, np.array([0, 1, 2]), keys))
        assert not caught
        for _ in range(2):
            forfeited = step(state, np.array([0, 3, 2]), keys).forfeited.tolist()
    assert forfeited == [False, True, False]
    assert ["masked action" in str(each.message) for each in caught] == [True]


def test_a_picture_replaces_a_file_only_by_force(tmp_path):
    state, file = Knucklebones().start(), tmp_path / "game.svg"
    file.write_text("mine")
    with pytest.raises(ValueError, match="force=True"):
        state.save_svg(file)
    state.save_svg(file, force=True)
    assert file.read_text() == state.to_svg()
