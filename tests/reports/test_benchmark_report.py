import csv
import io
import json
import shutil

import pytest

from knucklebones_env.benchmark import baselines, protocol
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.cli._learners import find_learner
from knucklebones_env.errors import InputError, NewerFormatError
from knucklebones_env.reports.benchmark_tables import main_table
from knucklebones_env.reports.comparison import compare
from support import FIXTURES, ROOT

STORED = FIXTURES / "benchmark-v1"


def made_up(path, method, scores, budget=64):
    """A folder with a run for each of `scores` [task][seed]."""
    folder = Folder(path, method, "planning", budget, "test")
    folder.begin()
    for task, by_seed in scores.items():
        for seed, score in enumerate(by_seed):
            gap = (1 - score) * protocol.reference_gaps()["random"][task]
            row = {"mark": budget, "steps": budget, "seconds": 1, "cpu_seconds": 1}
            row |= dict.fromkeys(("gap", "low", "high"), gap)
            folder.save({"task": task, "seed": seed, "status": "finished", "marks": [row]})
    return folder


def test_a_version_1_folder_opens():
    (method,) = compare([Folder.open(STORED)])["methods"]
    stored = [json.loads(file.read_text()) for file in sorted(STORED.glob("*/seed-*.json"))]
    assert [run["gap"] for run in method["runs"]] == [run["marks"][-1]["gap"] for run in stored]
    assert method["aggregate"]["iqm"] == pytest.approx(-0.0692, abs=1e-4)


def test_methods_are_compared_on_the_tasks_that_they_share(tmp_path):
    one = made_up(tmp_path / "a", "a", {"classic-3": [0.5, 0.7], "lines-3": [0, 0]})
    other = made_up(tmp_path / "b", "b", {"classic-3": [0.4, 0.6]})
    found = compare([one, other])
    assert (found["tasks"], found["aggregated"]) == (["classic-3", "lines-3"], ["classic-3"])
    assert [m["aggregate"]["iqm"] for m in found["methods"]] == pytest.approx([0.6, 0.5])
    chances = {(p["method"], p["over"]): p["probability"] for p in found["improvement"]}
    assert (chances["a", "b"], chances["a", "random"]) == (0.75, 1)
    assert found["references"][0] == {**found["references"][0], "label": "random", "iqm": 0}
    with pytest.raises(InputError, match="one report for each budget"):
        compare([one, made_up(tmp_path / "c", "c", {"classic-3": [0.1]}, budget=128)])


def test_shipped_baselines_join_where_they_have_the_same_tasks_and_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "SHIPPED", tmp_path / "study")
    mine = made_up(tmp_path / "mine", "ppo", {"classic-3": [0.5, 0.7]})
    made_up(tmp_path / "study/ppo", "ppo", {"classic-3": [0.8, 0.9], "lines-3": [0, 0]})
    made_up(tmp_path / "study/dqn", "dqn", {"classic-3": [0.1, 0.2]}, budget=128)
    found = compare([mine])
    assert {m["label"]: round(m["aggregate"]["iqm"], 6) for m in found["methods"]} == {
        "ppo": 0.6,
        "ppo (baseline)": 0.85,
    }
    assert "Baselines with no runs of these tasks and budget: dqn." in found["notes"]


def test_the_whole_study_ships_as_its_command_would_make_it():
    from knucklebones_training.config.schema import Config

    shipped = baselines.shipped_baselines()
    assert [folder.method for folder in shipped] == list(baselines.STUDY)
    assert [folder.track for folder in shipped] == 2 * ["model-free"] + 3 * ["planning"]
    wanted = [(task, seed, "finished") for task in protocol.SUITE for seed in range(protocol.SEEDS)]
    for folder in shipped:
        assert folder.budget == protocol.BUDGET
        assert [(run["task"], run["seed"], run["status"]) for run in folder.runs()] == wanted
        config, changes = baselines.STUDY[folder.method]
        entries, track = find_learner(config, changes, protocol.SUITE, protocol.BUDGET, None)
        assert (folder.learner, folder.track) == (" ".join([config, *changes]), track)
        for run in folder.runs():
            made = entries[run["task"]].about["config"]
            assert Config.model_validate(run["config"]) == Config.model_validate(made)


def test_a_users_method_stands_beside_the_published_figures(tmp_path):
    scores = dict.fromkeys(protocol.SUITE, (0.5, 0.7))
    found = compare([made_up(tmp_path, "mine", scores, budget=protocol.BUDGET)])
    mine, *shipped = found["methods"]
    assert not mine["baseline"] and len(shipped) == len(baselines.STUDY)
    page = (ROOT / "docs/benchmark.md").read_text("utf-8")
    for _, *cells in main_table(found)[2:]:
        assert " | ".join(cells) in page


def test_a_name_stays_text_in_every_file_of_the_report(cli, tmp_path):
    pytest.importorskip("matplotlib")
    name = "=<b>$a_b$ & 50%\n\\input{x}"
    made_up(tmp_path / "runs/a", name, {"classic-3": [0.5, 0.7]})
    done = cli("report", tmp_path / "runs", FIXTURES / "run-v1", "--out", tmp_path / "r.html")
    assert done.code == 0, done.err
    page = (tmp_path / "r.html").read_text()
    assert "<b>" not in page and "=&lt;b&gt;" in page and page.count("<img") == 4
    assert "run-v1 logged no exact gap" in page
    latex = (tmp_path / "r-table.tex").read_text()
    assert r"\$a\_b\$ \& 50\%" in latex and "0.600 [0.500, 0.700]" in latex
    assert all(line[0] == "%" for line in latex.splitlines() if r"\input" in line)
    for table in ("runs", "statistics"):
        rows = list(csv.reader(io.StringIO((tmp_path / f"r-{table}.csv").read_text("utf-8-sig"))))
        assert rows[1][0] == f"'{name}"
    assert json.loads((tmp_path / "r-statistics.json").read_text())["methods"][0]["label"] == name


@pytest.mark.parametrize(
    ("file", "change", "error", "cause"),
    [
        ("benchmark.json", {"format": 2}, NewerFormatError, "newer format"),
        ("benchmark.json", {"protocol": 2}, NewerFormatError, "protocol 2"),
        ("benchmark.json", {"budget": "1e6"}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"marks": []}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"marks": [{"gap": None}]}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"seed": 1}, InputError, "a copy"),
    ],
)
def test_a_changed_folder_is_refused(tmp_path, file, change, error, cause):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    with pytest.raises(error, match=cause):
        compare([Folder.open(folder)])
