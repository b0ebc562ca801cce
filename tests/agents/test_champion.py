import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.positions import FILE, suite
from knucklebones_env.files import shipped
from knucklebones_env.game.state import state_of


def test_the_champion_is_near_perfect_on_the_suite_and_better_than_its_net():
    part = suite().subsample(len(suite()) // 5)
    net, champion = (
        100 * part.regrets(kb.load_opponent(n)).mean() for n in ("champion-net", "champion")
    )
    assert champion < 0.005
    assert 1.5 * champion < net < 0.025


def test_the_shipped_files_are_within_their_sizes():
    assert FILE.stat().st_size < 2e6
    assert max(file.stat().st_size for file in shipped("checkpoints").rglob("*")) < 5e6
    assert sum(file.stat().st_size for file in shipped("checkpoints").rglob("*")) < 15e6


def test_estimates_are_near_the_exact_values_of_the_suite():
    part = suite().subsample(len(suite()) // 500)
    states = (state_of(kb.Rules(), part.states, k) for k in range(len(part.states)))
    found = [kb.analyze(state.position, state.hands[0][0]).values for state in states]
    np.testing.assert_allclose(np.array(found, float), part.values, atol=0.02)
    assert np.nanmean(abs(np.array(found, float) - part.values)) < 0.002


def test_there_is_one_champion_and_it_searches_fully():
    assert len(kb.load_opponent("champion")._stages) == 3
    assert kb.load_opponent("champion", open_hand=True).judge.name == "judge-rounds"
    with pytest.raises(ValueError, match="Did you mean 'champion'"):
        kb.load_opponent("champion-2")


def test_analyze_says_that_its_values_are_estimates(cli):
    assert "estimates" in cli("analyze", "455,-,12/-,66,3", "--die", 6).out
    result = json.loads(cli("analyze", "--json", "--die", 6, "-,455,12/66,-,3").out)
    assert not result["exact"]
    assert result["values"][1] is None
    assert result["values"][0] > result["values"][2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["1,2/3", "--die", 1], "three rows"),
        (["-,-,-/-,-,-", "--die", 7], "1 to 6"),
        (["-,-,-/-,-,-", "--die", 1, "--rules", "lines=true", "--rules", "faces=5"], "judge --ru"),
        (["-,-,-/-,-,-"], "Add --die"),
        (["-,-,-/-,-,-", "--rules", "open_hand=true"], "Add --hands"),
        (["1,-,-/2,-,-", "--hands", "12", "--rules", "open_hand=true"], "a slash"),
        (["1,-,-/2,-,-", "--die", 1, "--purses", "9x1/9x1", "--rules", "betting=true"], "36"),
        (["1,-,-/2,-,-", "--die", 1, "--starts-next", "me"], "mover or other"),
        (["-,-,-/-,-,-", "--die", 1, "--rules", "lines"], "key=value"),
        (["-,-,-/-,-,-", "--die", 1, "--rules", "faces=5"], "solve --faces 5"),
    ],
)
def test_analyze_refuses_bad_input(cli, arguments, cause):
    outcome = cli("analyze", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
