"""The self-play learner that makes judges."""

import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.game.state import structs_of
from knucklebones_env.judges.learned import LearnedJudge
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.piece_net.pieces import PieceSplitter
from knucklebones_training import train
from knucklebones_training.learners.base import make_learner
from knucklebones_training.loading import load_config
from support import FIXTURES, every_combination, random_legal

SMALL = ["policy.hidden=[48,20]", "judge.n_envs=256", "judge.batch_size=512", "threads=1"]
QUIET = ["evaluation.games=2", "evaluation.gap_games=2"]


def some_games(rules, moves):
    env, rng = kb.BatchEnv(200, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(moves):
        step = env.step(random_legal(step.masks, rng))
    return structs_of(map(env.snapshot, range(200)), env.rules)


@every_combination
def test_the_judge_gives_the_values_that_it_was_trained_to(rules):
    switches = [f"rules.{name}=true" for name in rules]
    learner = make_learner(load_config("piece-td", [*SMALL, *switches, "total_steps=1e4"]))
    for _ in range(3):
        learner.play_round()
    states, judge = some_games(rules, 40), LearnedJudge(learner.export())
    rewards = learner.network(PieceSplitter(learner.rules)(states)).detach().numpy()
    assert rewards.std() > 0.001
    expected = (1 + rewards * (1 - 2 * states["turn"])) / 2
    np.testing.assert_allclose(judge.state_values(states), expected, atol=2e-6)
    assert judge.state_values(states[7:8]) == judge.state_values(states)[7]


def test_a_roll_of_both_hands_is_no_move():
    settings = [*SMALL, "rules.open_hand=true", "judge.n_steps=3"]
    learner = make_learner(load_config("piece-td", settings))
    learner.play_round()
    assert (learner.name, learner.steps, learner.moves) == ("piece-td", 3 * 256, 2 * 256)


@pytest.mark.slow
def test_it_learns_a_small_game_without_its_table(small_tables, tmp_path):
    train("piece-td", tmp_path, [*SMALL, *QUIET, "rules.faces=2", "total_steps=3e5"])
    assert kb.gap(tmp_path, games=500)["points"] < 15  # greedy has 44


def test_threads_and_a_resume_change_nothing(tmp_path):
    steps = ["judge.n_envs=1100", "judge.n_steps=2", "total_steps=8800", "checkpoint_every=2200"]
    settings = [*SMALL, *QUIET, *steps, "rules.open_hand=true", "rules.faces=5"]
    whole = Export.load(train("piece-td", tmp_path / "whole", settings)).weights
    broken = train("piece-td", tmp_path / "broken", [*settings, "threads=2"])
    max((broken / "checkpoints").iterdir()).unlink()
    train("piece-td", broken, [*settings, "threads=2"], resume=True)
    for name, weight in Export.load(broken).weights.items():
        np.testing.assert_array_equal(weight, whole[name])


def test_one_command_makes_a_judge_that_the_others_find(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path))
    rules = ("--rules", "lines=true", "--rules", "betting=true", "--rules", "games=1")
    assert cli("judge", *SMALL, *QUIET, "total_steps=1e4", *rules).code == 0
    card = json.loads(cli("evaluate", "greedy", "--games", 4, "--json", *rules).out)
    assert (card["values"], card["gap"]["exact"]) == ("champion", False)
    assert "estimates" in cli("analyze", "1,-,-/-,-,2", "--die", 3, *rules).out
    assert kb.load_opponent("champion", lines=True, betting=True, games=1).rules.games == 1
    with pytest.raises(ValueError, match="no judge"):
        kb.load_judge(lines=True, betting=True)
    (judge,) = (tmp_path / "judges").glob("*.safetensors")
    first, again = judge.read_bytes(), ["judge", *SMALL, *QUIET, *rules]
    assert "--force" in cli(*again, "total_steps=1e4", "seed=1", "--out", tmp_path / "other").err
    assert judge.read_bytes() == first
    assert cli(*again, "total_steps=12e3").code == 0  # its own run goes on, and still holds it
    assert judge.read_bytes() != first
    assert "never replaced" in cli("judge", "--rules", "lines=true").err


def test_a_stored_judge_keeps_its_values():
    judge = LearnedJudge(Export.load(FIXTURES / "judge-v2.safetensors"))
    found = judge.state_values(some_games(judge.rules.options(), 30))
    pinned = json.loads((FIXTURES / "judge-values.json").read_text())
    np.testing.assert_allclose(found, pinned, atol=1e-5)
