"""The examples that need only the `train` extra really learn. `make examples` runs the rest."""

import re
import runpy
import subprocess
import sys
from itertools import pairwise

import pytest

import knucklebones_env as kb
from support import ROOT


def output_of(name, folder):
    """An example leaves no file behind, so it can run again."""
    command = [sys.executable, ROOT / "examples" / f"{name}.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not list(folder.iterdir())
    return done.stdout


@pytest.mark.parametrize("name", ["maskable_ppo", "torch_ppo"])
@pytest.mark.slow
def test_the_example_beats_random(name, tmp_path):
    pattern = r"Against random: (\S+) \(95% interval (\S+) to (\S+)\)\n"
    score, low, high = map(float, re.fullmatch(pattern, output_of(name, tmp_path)).groups())
    # Well over 0.5, so that no agent passes by luck.
    assert 0.6 < low < score < high


@pytest.mark.slow
def test_the_offline_estimate_is_near_the_exact_score(tmp_path, small_tables):
    pattern = r"(?s)estimated: (\S+) \+/- (\S+) .*exact: (\S+)"
    estimate, margin, exact = map(
        float, re.search(pattern, output_of("offline", tmp_path)).groups()
    )
    assert abs(estimate - exact) < 2 * margin


def test_the_turn_based_page_pays_each_move_its_own_players_reward():
    """Under these rules a player may move twice running. At λ = 1 a return is the result."""
    import torch

    def uniform(observations, masks):
        return (masks / masks.sum()).log(), torch.zeros(1)

    program = runpy.run_path(str(ROOT / "benchmarks" / "turn_based.py"))["program"]
    right, wrong, env = program(True), program(False), kb.env(open_hand=True, betting=True)
    torch.manual_seed(0)
    env.reset(seed=0)
    games = [right["play"](env, uniform) for _ in range(5)]
    for moves, rewards in games:
        assert right["lambda_returns"](moves, rewards, 1) == [rewards[move[0]] for move in moves]
        assert len(set(wrong["lambda_returns"](moves, rewards, 1))) == 1
    assert any(a[0] == b[0] for moves, _ in games for a, b in pairwise(moves))
    assert any(rewards["player_0"] for _, rewards in games)
