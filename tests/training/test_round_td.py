"""The self-play learner that makes open hand's judges, from a search of the round."""

import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.game.branches import dice_due
from knucklebones_env.game.state import structs_of
from knucklebones_env.game.transitions import copied
from knucklebones_env.judges.base import for_player
from knucklebones_env.judges.learned import learned_judge
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.piece_net.pieces import PieceSplitter
from knucklebones_training import train
from knucklebones_training.learners.base import make_learner
from knucklebones_training.loading import load_config
from support import FIXTURES, solve_once

SMALL = ["policy.hidden=[32,16]", "rounds.batch_size=128", "rounds.move_nodes=100", "threads=1"]
QUIET = ["evaluation.games=2", "evaluation.gap_games=2"]


@pytest.mark.parametrize("others", [[], ["rules.lines=true", "rules.betting=true"]])
def test_the_judge_gives_a_rounds_end_the_value_that_it_was_trained_to(others):
    settings = [*SMALL, *others, "rounds.n_envs=32", "rounds.updates=1", "total_steps=1e4"]
    learner = make_learner(load_config("round-td", [*settings, "rounds.end_updates=3"]))
    learner.play_round()
    assert 32 * 17 <= learner.moves <= 32 * 18 < learner.searched
    learner.play_round()
    states, net = copied(learner.games.states), learner.network.ends
    rewards = net(PieceSplitter(net.rules)(states)).detach().numpy()
    assert dice_due(states).all() and rewards.std() > 0.001
    found = learned_judge(learner.export()).state_values(states)
    np.testing.assert_allclose(found, for_player(states["turn"], (1 + rewards) / 2), atol=2e-6)


@pytest.mark.slow
def test_it_learns_the_ends_of_rounds_without_the_table():
    settings = [*SMALL, "rules.faces=2", "rounds.n_envs=128", "total_steps=3e4"]
    learner = make_learner(load_config("round-td", settings))
    while learner.steps < 3e4:
        learner.play_round()
    solve_once(faces=2, open_hand=True)
    judges = learned_judge(learner.export()), kb.load_judge(faces=2, open_hand=True)
    found, exact = (judge.state_values(learner.games.states) for judge in judges)
    assert (found - exact).std() < 0.4 * exact.std()


@pytest.mark.slow
def test_threads_and_a_resume_change_nothing(tmp_path):
    steps = ["rounds.n_envs=260", "total_steps=7500", "checkpoint_every=2000", "rounds.hands=5"]
    settings = [*SMALL, *QUIET, *steps, "rules.faces=5", "rounds.effort=50"]
    whole = Export.load(train("round-td", tmp_path / "whole", settings)).weights
    broken = train("round-td", tmp_path / "broken", [*settings, "threads=2"])
    max((broken / "checkpoints").iterdir()).unlink()
    train("round-td", broken, [*settings, "threads=2"], resume=True)
    for name, weight in Export.load(broken).weights.items():
        np.testing.assert_array_equal(weight, whole[name])


def test_it_refuses_rules_without_open_hand():
    with pytest.raises(ValueError, match=r"open hand alone.*piece-td"):
        load_config("round-td", ["rules.open_hand=false"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "kind"),
    [([*SMALL, "rounds.n_envs=16"], "rounds"), (["judge.n_envs=16", SMALL[0]], "judge")],
)
def test_one_command_gives_a_champion_to_open_hand_with_other_rules(
    cli, tmp_path, monkeypatch, settings, kind
):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path))
    rules = {"open_hand": True, "lines": True, "betting": True, "games": 1, "faces": 3}
    flags = [word for key, value in rules.items() for word in ("--rules", f"{key}={value}")]
    assert cli("judge", *settings, *QUIET, "total_steps=200", *flags).code == 0
    judge = kb.load_judge(**rules)
    assert Export.load(judge.file).architecture.kind == kind
    match = ["champion", "--against", "greedy", "--games", 1, "--json", *flags]
    card = json.loads(cli("evaluate", *match).out)
    assert card["judge"] == judge.name and card["judge"].startswith("learned-")
    assert (card["results"][0]["forfeits"], card["results"][0]["opponent_forfeits"]) == (0, 0)


def test_a_stored_judge_keeps_its_values():
    judge = learned_judge(Export.load(FIXTURES / "rounds-v2.safetensors"))
    ended = kb.State.at("125,3,64/3,45,21", open_hand=True)
    within = kb.State.at("125,3,64/3,45,21", hands=([1, 4], [2, 6, 6]), open_hand=True)
    found = judge.state_values(structs_of([ended, within], judge.rules))
    np.testing.assert_allclose(found, [0.093326, 0.768242], atol=1e-5)
