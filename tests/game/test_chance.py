import numpy as np
from scipy.stats import chisquare

import knucklebones_env as kb
from support import play_aec


def uniform(values, size):
    return chisquare(np.bincount(np.ravel(values), minlength=size)).pvalue > 1e-4


def test_faces_and_starters_are_uniform_and_independent():
    env = kb.BatchEnv(60_000)
    step = env.reset(seed=0)
    starters, faces = step.players, []
    for _ in range(8):
        faces.append(step.observations[:, 36:42].argmax(axis=1))
        step = env.step(step.masks.argmax(axis=1))
    faces = np.array(faces)
    assert uniform(starters, 2)
    assert uniform(faces, 6)
    assert uniform(6 * starters + faces[0], 12)
    assert uniform(6 * faces[::2] + faces[1::2], 36)  # one turn and the next
    assert uniform(6 * faces[:, ::2] + faces[:, 1::2], 36)  # one game and its neighbour
    assert uniform(6 * faces[::2, 1:] + faces[1::2, :-1], 36)  # and the neighbour a turn later
    assert uniform(2 * starters[::2] + starters[1::2], 4)


def test_a_game_does_not_depend_on_the_size_of_its_batch():
    small, large = kb.BatchEnv(3), kb.BatchEnv(500)
    few, many = small.reset(seed=9), large.reset(seed=9)
    for _ in range(100):
        few, many = small.step(few.masks.argmax(axis=1)), large.step(many.masks.argmax(axis=1))
        np.testing.assert_array_equal(few.observations, many.observations[:3])


def test_listed_dice_come_first_and_last_one_episode():
    env = kb.env()
    env.reset(seed=1, options={"dice": [5, 2] + [6] * 500, "unknown": 1})
    assert sum(env.snapshot().hands, ()) == (5,)
    env.step(0)
    assert sum(env.snapshot().hands, ()) == (2,)
    env.reset()
    rolls = {tuple(seen[1][36:42]) for seen in play_aec(env, np.random.default_rng(0))}
    assert len(rolls) > 3
