import numpy as np
import pytest
from PIL import Image, ImageSequence

from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord, write_records
from knucklebones_env.views import animation
from knucklebones_env.views.picture import draw_picture
from knucklebones_env.views.scene import scene_of

QUIET = GameRecord(Rules(), 0, (1, 2, 3), (0, 1))
REMOVAL = GameRecord(Rules(), 0, (5, 5, 3), (0, 0))
FORFEIT = GameRecord(Rules(), 0, (1,), (0,), position="234,-,-/-,-,-", forfeit=True)


def durations(file):
    with Image.open(file) as image:
        return [frame.info["duration"] for frame in ImageSequence.Iterator(image)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records("games.jsonl", [QUIET, REMOVAL, FORFEIT])
    return tmp_path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [500, 500, 2000]),
        (["--game", 2], [500, 500, 500, 2000]),  # a removal has a frame of its own
        (["--game", 2, "--games", 2], [500, 500, 500, 2000, 2000]),
    ],
)
def test_a_record_has_a_frame_for_each_move(cli, folder, options, expected):
    assert cli("gif", "games.jsonl", "--seconds", 0.5, *options).out == "knucklebones.gif\n"
    assert durations("knucklebones.gif") == expected


def test_a_frame_is_the_picture_of_its_state(cli, folder):
    cli("gif", "games.jsonl")
    drawn = np.array(draw_picture(scene_of(QUIET.replay()[0])), int)
    with Image.open("knucklebones.gif") as image:
        assert np.abs(np.array(image.convert("RGB")) - drawn).mean() < 1


def test_a_match_lingers_on_the_end_of_each_game(cli, folder):
    rules = ["--rules", "betting=true", "--rules", "games=2", "--rules", "stake=1"]
    assert cli("gif", "greedy", "--against", "random", *rules).code == 0
    assert durations("knucklebones.gif").count(3200) == 3  # two games, and the match


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["greedy"], "--against"),
        (["games.jsonl", "--game", 4], "has no game 4"),
        (["games.jsonl", "--out", "a.png"], "ends in .gif"),
        (["games.jsonl", "--seconds", "nan"], "--seconds"),
        (["games.jsonl", "--rules", "lines=true"], "its own rules"),
        (["games.jsonl", "--games", 3], "at most 4 moves"),
        (["greedy", "--against", "gredy"], "Did you mean 'greedy'"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, folder, monkeypatch, arguments, cause):
    monkeypatch.setattr(animation, "MAX_MOVES", 4)
    outcome = cli("gif", *arguments)
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert [file.name for file in folder.iterdir()] == ["games.jsonl"]
