"""Settings' intervals are the textbook's, and hold the truth though the best is selected."""

import runpy

import pytest
from scipy import stats

from knucklebones_env.reports.seeds import compare_settings, statistics_table
from support import ROOT

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "setting_intervals.py"))
TWO = {"worse": [6.0, 7.5, 6.4, 7.0], "best": [4.0, 4.3, 3.9]}


def bounds(entry):
    return entry["low"], entry["high"]


def verdicts(statistics):
    return [row[-1] for row in statistics_table(statistics, "gap")[1:]]


def test_two_settings_have_students_and_welchs_intervals():
    statistics = compare_settings(TWO)
    for mean, name in zip(statistics["settings"], ("best", "worse"), strict=True):
        assert (mean["setting"], mean["seeds"]) == (name, len(TWO[name]))
        assert bounds(mean) == pytest.approx(stats.ttest_1samp(TWO[name], 0).confidence_interval())
    (difference,) = statistics["differences"]
    welch = stats.ttest_ind(TWO["worse"], TWO["best"], equal_var=False)
    assert (difference["setting"], difference["from"]) == ("worse", "best")
    assert bounds(difference) == pytest.approx(welch.confidence_interval())
    assert verdicts(statistics) == ["better than the others", "worse"]
    assert compare_settings(TWO, lower_is_better=False)["differences"][0]["from"] == "worse"


def test_a_judges_error_widens_the_intervals_and_can_undo_a_verdict():
    exact, rough = compare_settings(TWO), compare_settings(TWO, errors={"best": 1, "worse": 2})
    assert rough["settings"][0]["high"] == pytest.approx(exact["settings"][0]["high"] + 1)
    assert rough["differences"][0]["low"] == pytest.approx(exact["differences"][0]["low"] - 3)
    assert verdicts(rough) == ["best mean, no clear winner", "not told apart from the best"]


def test_one_seed_or_a_lost_seed_gets_no_verdict_and_cannot_win():
    statistics = compare_settings(
        TWO | {"lucky": [1.0], "survivors": [0, 0.1]}, incomplete={"survivors"}
    )
    assert [each["setting"] for each in statistics["settings"]][2:] == ["lucky", "survivors"]
    assert set(map(bounds, statistics["settings"][2:] + statistics["differences"][1:])) == {
        (None, None)
    }
    assert verdicts(statistics)[2:] == ["none: one seed", "none: a run is unfinished"]
    assert verdicts(compare_settings({"a": [1.0], "b": [9.0]})) == ["none: one seed"] * 2


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("case", ["2 equal, SDs 1 and 3", "8 equal", "4, one SD apart"])
def test_the_intervals_cover(case, seeds):
    shares = SIMULATION["coverage"](case, seeds, 600)
    assert 0.92 < shares.min() < 0.98  # three standard errors are 0.027
