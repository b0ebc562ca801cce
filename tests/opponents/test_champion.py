import csv
import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.suite import FILE, Suite, suite
from knucklebones_env.files import shipped
from support import shared_case


def test_the_champion_is_near_perfect_on_the_suite_and_better_than_its_net():
    whole = suite()
    part = Suite(*(array[::5] for array in vars(whole).values()))
    net, champion = (
        100 * part.regrets(kb.load_opponent(n)).mean() for n in ("champion-net", "champion")
    )
    assert champion < 0.005
    assert 1.5 * champion < net < 0.025


def test_the_shipped_files_are_within_their_sizes():
    assert FILE.stat().st_size < 2e6
    assert (shipped("checkpoints") / "champion-net" / "policy.safetensors").stat().st_size < 5e6
    assert sum(file.stat().st_size for file in shipped("checkpoints").rglob("*")) < 15e6


def test_estimates_are_near_the_outside_exact_values():
    with shared_case("values.tsv").open() as stream:
        cases = list(csv.reader(stream, delimiter="\t"))[1::10]
    found = np.array([kb.analyze(case[0], int(case[1])).values for case in cases], float)
    exact = np.array([[np.nan if v == "-" else float(v) for v in case[2:]] for case in cases])
    np.testing.assert_allclose(found, exact, atol=0.02)
    assert np.nanmean(abs(found - exact)) < 0.002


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
        (["-,-,-/-,-,-", "--die", 1, "--rules", "lines=true"], "lines=true"),
        (["-,-,-/-,-,-", "--die", 1, "--rules", "lines"], "key=value"),
        (["-,-,-/-,-,-", "--die", 1, "--rules", "faces=5"], "solve --faces 5"),
    ],
)
def test_analyze_refuses_bad_input(cli, arguments, cause):
    outcome = cli("analyze", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
