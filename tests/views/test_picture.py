import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pygame
import pytest
from moviepy.video.io.VideoFileClip import VideoFileClip
from pettingzoo.test import render_test
from PIL import ImageColor
from scipy import ndimage

import knucklebones_env as kb
from knucklebones_env.views import picture

GYM_ID = "knucklebones_env:Knucklebones-v0"


@pytest.fixture(autouse=True)
def no_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame.time, "Clock", type("Clock", (), {"tick": lambda *_: None}))


def frame(position="-,-,-/-,-,-", dice=(1,), **rules):
    env = kb.env(render_mode="rgb_array", **rules)
    env.reset(seed=0, options={"position": position, "dice": list(dice)})
    return env.render()


def pips(image, match):
    """For each full-sized die of the colour of `match`, how many round holes it has."""
    coloured = (image == ImageColor.getrgb(picture.DIE_COLOURS[match])).all(axis=2)
    solid = ndimage.binary_fill_holes(coloured)
    counts = []
    for box in ndimage.find_objects(ndimage.label(solid)[0]):
        if solid[box].sum() > 1500:
            holes = ndimage.binary_erosion(solid[box] & ~coloured[box], iterations=3)
            counts.append(ndimage.label(holes)[1])
    return sorted(counts)


def test_dice_have_their_pips_and_matches_their_colour():
    image = frame("123,55,-/4,666,-", [6])
    assert (image.shape, image.dtype) == ((416, 640, 3), np.uint8)
    assert [pips(image, match) for match in (1, 2, 3)] == [[1, 2, 3, 4, 6], [5, 5], [6, 6, 6]]


def test_hands_and_purses_are_drawn():
    hands = [frame(dice=[1] * 17 + [last], open_hand=True) for last in (1, 2)]
    purses = [frame(betting=True, purse=[worth] * 9) for worth in (1, 2)]
    assert (hands[0] != hands[1]).any()
    assert (purses[0] != purses[1]).any()


@pytest.mark.parametrize("rules", [{}, {"lines": True, "open_hand": True, "betting": True}])
def test_pettingzoo_render_test(rules):
    render_test(lambda render_mode: kb.env(render_mode=render_mode, **rules))
    assert set(kb.env().metadata["render_modes"]) == {"ansi", "rgb_array", "human"}


def test_record_video_has_a_frame_for_each_step(tmp_path):
    env = gymnasium.make(GYM_ID, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"), disable_logger=True)
    info, steps, over = env.reset(seed=0)[1], 0, False
    while not over:
        _, _, over, _, info = env.step(int(info["action_mask"].argmax()))
        steps += 1
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(str(video)) as clip:
        assert (tuple(clip.size), round(clip.duration * clip.fps)) == (picture.SIZE, steps + 1)


def test_a_vector_env_draws_each_game():
    envs = gymnasium.make_vec(GYM_ID, num_envs=3, render_mode="rgb_array")
    envs.reset(seed=0)
    assert len({image.tobytes() for image in envs.render()}) == 3


def test_the_window_shows_the_picture_and_its_env_can_be_copied():
    env = kb.env(render_mode="human")
    env.reset(options={"position": "44,-,-/-,-,-", "dice": [3]})
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (shown == frame("44,-,-/-,-,-", [3])).all()
    assert copy.deepcopy(env).position == pickle.loads(pickle.dumps(env)).position == env.position
    env.close()
    assert not pygame.display.get_init()


def test_closing_the_window_lets_the_game_go_on():
    env = kb.env(render_mode="human")
    env.reset(seed=0)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(0)
    env.step(1)
    assert not pygame.display.get_init()


def test_without_a_screen_human_mode_suggests_another(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    with pytest.raises(ValueError, match="rgb_array"):
        kb.env(render_mode="human").reset()


def test_nothing_graphical_is_imported_until_it_is_used():
    program = """
import sys, knucklebones_env as kb, knucklebones_env.cli
def loaded(): print([m for m in ("PIL", "pygame", "reportlab", "starlette") if m in sys.modules])
kb.env(render_mode="human")
for mode in ("ansi", "rgb_array"):
    env = kb.env(render_mode=mode); env.reset(); env.render(); loaded()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[]", "['PIL']"], done.stderr
