"""Small games are solved when exact values are first wanted."""

import json

import pytest

import knucklebones_env as kb
from knucklebones_env.judges.find import is_quick_to_solve


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize("agent", ["greedy", "perfect"])
def test_evaluate_solves_a_small_game_once_and_says_so(cli, caplog, agent):
    command = ("evaluate", agent, "--rules", "faces=3", "--games", 4, "--json")
    first = cli(*command)
    assert json.loads(first.out)["gap"]["exact"]
    assert "Solving 'classic faces=3'" in first.err + caplog.text
    caplog.clear()
    again = cli(*command)
    assert again.out == first.out and "Solving" not in again.err + caplog.text


def test_a_match_that_needs_no_values_solves_nothing(tmp_path):
    kb.evaluate("greedy", "random", rules={"faces": 3}, games=2, adjust=False)
    assert not (tmp_path / "home").exists()


def test_a_home_that_cannot_be_written_costs_the_gap_and_no_more(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path / "file" / "home"))
    assert kb.evaluate("greedy", rules={"faces": 3}, games=2)["gap"] is None
    assert "KNUCKLEBONES_HOME" in caplog.text


def test_a_game_that_takes_minutes_is_never_solved_unasked():
    quick = [{"faces": 4}, {"faces": 3, "lines": True}, {"faces": 2, "betting": True}]
    slow = [{}, {"faces": 3, "open_hand": True}, {"faces": 2, "betting": True, "games": 20}]
    assert all(is_quick_to_solve(kb.Rules(**rules)) for rules in quick)
    assert not any(is_quick_to_solve(kb.Rules(**rules)) for rules in slow)
