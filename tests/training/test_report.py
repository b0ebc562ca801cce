import csv
import shutil

import pytest

import knucklebones_training as training


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.slow
def test_a_report_groups_seeds_and_keeps_names_as_text(cli, tiny_run, tiny, tmp_path):
    name = "=<img src=x>$a_$"
    shutil.copytree(tiny_run, tmp_path / "runs" / f"{name}-0")
    training.train("quick", tmp_path / "runs" / f"{name}-1", [*tiny, "seed=1"])
    assert cli("report", tmp_path / "runs", "--out", tmp_path / "out", "--games", 20).code == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("<img") == page.count("data:image/png") == 4
    assert len(list((tmp_path / "out").glob("*.png"))) == 4
    assert page.count("<td>=&lt;img src=x&gt;$a_$</td>") == 3  # two runs, and one rating
    row = table(tmp_path / "out" / "report-runs.csv")[1]
    assert list(row.values())[:4] == [f"'{name}", f"'{name}-1", "1", "4096"]
    assert float(row["estimated critic error"]) > 5  # it has hardly been trained
    assert "no run in" in cli("report", tmp_path / "out").err


@pytest.mark.slow
def test_a_report_on_other_rules_has_the_gap(cli, tiny_run, tiny, tmp_path, small_tables):
    run = training.train("quick", tmp_path / "small", [*tiny, "rules.faces=2"])
    cli("report", run, "--out", tmp_path / "page.html", "--games", 10)
    (row,) = table(tmp_path / "page-runs.csv")
    assert 0 < float(row["gap low"]) < float(row["gap"]) < float(row["gap high"])
    assert float(row["critic error"]) > 0
    assert "one report for each" in cli("report", run, tiny_run, "--games", 10).err
