import io
import re

import pytest

from knucklebones_env import State, analyze, review
from knucklebones_env.play import recap
from knucklebones_env.play.terminal import parse_move
from knucklebones_env.records.format import read_records

ROWS = "1\n2\n3\n" * 300
FACES_AND_ROWS = "".join(f"{face} {row}\n" for face in range(1, 7) for row in (1, 2, 3)) * 300


@pytest.fixture
def play(cli, monkeypatch, tmp_path):
    """Plays with `typed` piped in, and returns what was printed and the saved game."""

    def run(typed, *options):
        data = typed if isinstance(typed, bytes) else typed.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8"))
        (tmp_path / "game.jsonl").unlink(missing_ok=True)
        outcome = cli("play", "--seed", 1, "--save", tmp_path / "game.jsonl", *options)
        assert outcome.code == 0, outcome.err
        return outcome.out, next(read_records(tmp_path / "game.jsonl"))

    return run


@pytest.mark.parametrize("switches", ["", "lines", "open_hand", "betting", "open_hand betting"])
def test_a_whole_game_reads_in_80_plain_columns(play, switches):
    rules = [word for name in switches.split() for word in ("--rules", f"{name}=true")]
    out, record = play(FACES_AND_ROWS if "open_hand" in switches else ROWS, *rules)
    end, lines = record.replay()[-1], out.splitlines()[:-1]
    assert end.over
    assert lines[-1].startswith({1: "You win", -1: "greedy wins", 0: "A draw"}[end.rewards[0]])
    assert max(map(len, lines)) <= 80
    assert out.isascii() and "\x1b" not in out
    endings = re.findall(r"^Game \d of 3(?::| is drawn)", out, re.MULTILINE)
    assert len(endings) == (3 - end.games_left if "betting" in switches else 0)


def test_two_people_take_turns(play):
    out, record = play("1\n3\n", "--opponent", "human", "--first", "opponent")
    assert (record.first, record.actions) == (1, (0, 2))
    assert re.findall(r"(Player \d) puts", out) == ["Player 2", "Player 1"]


def test_a_seed_repeats_the_game(play):
    assert play(ROWS, "--opponent", "random") == play(ROWS, "--opponent", "random")


def test_a_mistyped_move_asks_again_and_the_end_of_input_leaves(play):
    out, record = play(b"x\n0\n4\n\n\xff\n\x1b[2J\n 2 \r\n", "--opponent", "human")
    assert record.actions == (1,)
    assert "'x' is not a move" in out
    assert "There is no row 4" in out
    assert "\x1b" not in out
    assert "Left the game unfinished." in out


def test_ctrl_c_leaves_cleanly(play, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    out, record = play("", "--first", "you")
    assert ("Left the game unfinished." in out, record.actions) == (True, ())


def test_a_hint_gives_the_movers_values_and_makes_no_move(play, small_tables):
    out, record = play(
        "1\nh\nq\n1\n", "--rules", "faces=3", "--opponent", "human", "--first", "you"
    )
    mine, die = record.dice
    values = analyze(f"-,-,-/{mine},-,-", die, faces=3).values
    assert re.findall(r"row \d +([\d.]+%)", out) == [f"{value:.1%}" for value in values]
    assert ("(exact)" in out, record.actions) == (True, (0,))


def test_a_hint_says_when_it_is_not_exact(play):
    assert "estimate" in play("h\n")[0]
    out = play("h\n", "--rules", "open_hand=true", "--rules", "faces=5")[0]
    assert ("expectimax:3 would put the" in out, "knucklebones judge" in out) == (True, True)


def test_the_review_gives_the_totals_and_the_worst_move(play, small_tables):
    out, record = play(ROWS, "--rules", "faces=3", "--review")
    judged = review(record)
    worst = max(range(len(judged)), key=lambda index: judged[index].regret)
    assert re.search(rf"Review \(exact\).*Your moves +{-100 * judged.regret[0]:+.1f}\n", out, re.S)
    assert re.search(rf"The worst moves:\n  \S+ move {worst + 1},", out)
    assert "So far" in play("1\nr\n", "--rules", "faces=3")[0]


@pytest.mark.parametrize("trusted", [True, False])
def test_the_review_says_when_its_split_cannot_be_trusted(play, monkeypatch, trusted):
    monkeypatch.setattr(recap.reviewing.Review, "trusted", trusted)
    assert ("luck and skill to be trusted" in play("1\nr\n")[0]) != trusted


def test_a_trained_opponent_brings_its_rules(play):
    assert play("", "--opponent", "lines")[1].rules.lines


def test_a_move_that_cannot_be_made_says_why():
    state = State.start("123,456,1/-,-,-", open_hand=True).roll(2, 6, *[1] * 9)
    assert [parse_move(text, state) for text in ("6 3", "63", "2, 3")] == [17, 17, 5]
    for text, cause in [("5 3", "You hold no 5"), ("6 1", "Row 1 is full"), ("3", "a face and")]:
        with pytest.raises(ValueError, match=cause):
            parse_move(text, state)


def test_an_opponent_for_other_rules_is_refused(cli):
    outcome = cli("play", "--opponent", "ppo", "--rules", "lines=true")
    assert (outcome.code, "lines=true" in outcome.err) == (2, True)


def test_saving_replaces_a_file_only_by_force(cli, tmp_path, monkeypatch):
    (tmp_path / "games.jsonl").write_text("a data set")
    assert "already exists" in cli("play", "--save", tmp_path / "games.jsonl").err
    assert (tmp_path / "games.jsonl").read_text() == "a data set"
    monkeypatch.setattr("sys.stdin", None)
    assert cli("play", "--save", tmp_path / "games.jsonl", "--force").code == 0
    assert len(list(read_records(tmp_path / "games.jsonl"))) == 1


def test_a_tilde_that_no_shell_expanded_still_means_home(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr("sys.stdin", None)
    assert cli("play", "--opponent", "human", "--save=~/game.jsonl").code == 0
    assert list(tmp_path.rglob("game.jsonl")) == [tmp_path / "home/game.jsonl"]


def test_a_skipped_turn_and_a_new_round_are_announced(play):
    out, record = play(FACES_AND_ROWS, "--rules", "open_hand=true", "--rules", "faces=3")
    played = zip(record.replay(), record.actions[:-1], strict=False)
    turns = [(state.mover, state.play(action)) for state, action in played]
    rounds = sum(after.roller is not None for _, after in turns)
    skips = sum(after.roller is None and after.mover == mover for mover, after in turns)
    assert (out.count("A new round begins"), out.count("turn skipped")) == (rounds, skips) != (0, 0)
