import csv
import json
import shutil
from dataclasses import replace
from statistics import fmean

import pytest

import knucklebones_training as training
from knucklebones_env.networks.export import Export

SMALL = {
    "rules.faces": 3,
    "total_steps": 256,
    "policy.hidden": [4],
    "policy.kind": "mlp",
    "ppo.n_envs": 16,
    "ppo.batch_size": 128,
    "evaluation.games": 2,
    "evaluation.gap_games": 2,
}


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
    assert page.count("<td>=&lt;img src=x&gt;$a_$</td>") == 3  # the setting, and its two runs
    assert "Settings by estimated gap" in page
    row = table(tmp_path / "out" / "report-runs.csv")[1]
    assert list(row.values())[:4] == [f"'{name}", f"'{name}-1", "1", "4096"]
    assert float(row["estimated critic error"]) > 5  # it has hardly been trained
    assert "no run in" in cli("report", tmp_path / "out").err


@pytest.mark.slow
def test_a_report_compares_settings_over_all_their_seeds(cli, tiny_run, tmp_path, small_tables):
    runs, out = tmp_path / "runs", ("--out", tmp_path / "page.html", "--games", 20)
    for entropy, seeds in ((0.1, 3), (0.3, 3), (0.5, 1), (0.7, 2)):
        for seed in range(seeds):
            changes = SMALL | {"ppo.entropy": entropy, "seed": seed}
            training.train("quick", runs / f"{entropy}-{seed}", changes)
    shutil.copytree(runs / "0.5-0", runs / "copy")
    stopped = Export.load(file := runs / "0.7-1" / "policy.safetensors")
    file.write_bytes(replace(stopped, origin=stopped.origin | {"steps": 128}).to_bytes())

    done = cli("report", runs, *out)
    assert done.code == 0 and "copy is left out" in done.err
    result = json.loads((tmp_path / "page-statistics.json").read_text())
    rows = table(tmp_path / "page-runs.csv")
    best, second, single, unfinished = result["settings"]
    assert list(result) == ["settings", "differences"]
    assert list(best) == ["setting", "seeds", "mean", "low", "high"]
    assert list(result["differences"][0]) == ["setting", "from", "mean", "low", "high"]
    assert {best["setting"], second["setting"]} == {"ppo.entropy=0.1", "ppo.entropy=0.3"}
    for each in (best, second):
        gaps = [float(row["gap"]) for row in rows if row["setting"] == each["setting"]]
        assert each["seeds"] == len(set(gaps)) == 3
        assert each["low"] < each["mean"] == pytest.approx(fmean(gaps), abs=1e-3)
        assert f"[{each['low']:.3f}, {each['high']:.3f}]" in (tmp_path / "page.html").read_text()
    assert result["differences"][0]["mean"] == pytest.approx(second["mean"] - best["mean"])
    assert (single["seeds"], single["low"], unfinished["low"]) == (1, None, None)
    assert "none: one seed" in done.out and "none: a run is unfinished" in done.out
    assert "one report for each" in cli("report", runs, tiny_run, *out, "--force").err


@pytest.mark.slow
@pytest.mark.parametrize("mine", ["report.html", "report-runs.csv"])
def test_a_report_replaces_a_file_only_by_force(mine, cli, tmp_path, small_tables):
    run, out = training.train("quick", tmp_path / "run", SMALL), tmp_path / "out"
    out.mkdir()
    (out / mine).write_text("mine")
    refused = cli("report", run, "--out", out, "--games", 2)
    assert refused.code == 2 and "--force" in refused.err
    assert [file.read_text() for file in out.iterdir()] == ["mine"]
    if mine == "report.html":
        assert cli("report", run, "--out", out, "--games", 2, "--force").code == 0
        assert "Settings by gap" in (out / mine).read_text()
