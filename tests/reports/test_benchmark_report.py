import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from knucklebones_env.benchmark import baselines
from knucklebones_env.benchmark.folder import NOT_ITS_OWN, Folder
from knucklebones_env.benchmark.protocol import CURRENT
from knucklebones_env.errors import InputError, NewerFormatError
from knucklebones_env.reports import comparison
from knucklebones_env.reports.comparison import compare
from knucklebones_env.reports.scores import latex, main_table
from support import FIXTURES

STORED = FIXTURES / "benchmark-v1"


def fake_folder(path, method, scores, budget=64, track="planning", **more):
    """A folder with a run for each of `scores` [task][seed]."""
    folder = Folder(path, method, track, budget, "test", **more)
    folder.begin()
    for task, by_seed in scores.items():
        for seed, score in enumerate(by_seed):
            gap = (1 - score) * CURRENT.reference_gaps()["random"][task]
            row = {"mark": budget, "steps": budget, "seconds": 1, "cpu_seconds": 1}
            row |= dict.fromkeys(("gap", "low", "high"), gap)
            folder.save({"task": task, "seed": seed, "status": "finished", "marks": [row]})
    return folder


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Adds a made-up baseline, in place of the shipped ones."""
    made = []
    monkeypatch.setattr(comparison, "shipped_baselines", lambda: made)
    return lambda name, *args, **more: made.append(
        fake_folder(tmp_path / name, name, *args, **more)
    )


def test_a_version_1_folder_opens():
    (method,) = compare([Folder.open(STORED)])["methods"]
    stored = [json.loads(file.read_text()) for file in sorted(STORED.glob("*/seed-*.json"))]
    assert [run["gap"] for run in method["runs"]] == [run["marks"][-1]["gap"] for run in stored]
    assert method["aggregate"]["iqm"] == pytest.approx(-0.0692, abs=1e-4)


def test_methods_are_compared_on_the_tasks_that_they_share(tmp_path):
    one = fake_folder(tmp_path / "a", "a", {"classic-3": [0.5, 0.7], "lines-3": [0, 0]})
    other = fake_folder(tmp_path / "b", "b", {"classic-3": [0.4, 0.6]})
    result = compare([one, other])
    assert (result["tasks"], result["aggregated"]) == (["classic-3", "lines-3"], ["classic-3"])
    assert [m["aggregate"]["iqm"] for m in result["methods"]] == pytest.approx([0.6, 0.5])
    probabilities = {(p["method"], p["over"]): p["probability"] for p in result["improvement"]}
    assert (probabilities["a", "b"], probabilities["a", "random"]) == (0.75, 1)
    assert result["references"][0] == {**result["references"][0], "label": "random", "iqm": 0}


def test_shipped_baselines_join_where_they_have_the_same_tasks_and_budget(tmp_path, study):
    mine = fake_folder(tmp_path / "mine", "ppo", {"classic-3": [0.5, 0.7]})
    study("ppo", {"classic-3": [0.8, 0.9], "lines-3": [0, 0]})
    study("dqn", {"classic-3": [0.1, 0.2]}, budget=128)
    result = compare([mine])
    assert {m["label"]: round(m["aggregate"]["iqm"], 6) for m in result["methods"]} == {
        "ppo": 0.6,
        "ppo (baseline)": 0.85,
    }
    assert "Baselines with no runs of these tasks and budget: dqn." in result["notes"]


def test_a_users_method_stands_beside_the_published_figures(tmp_path):
    scores = dict.fromkeys(CURRENT.suite, (0.5, 0.7))
    mine, *shipped = compare([fake_folder(tmp_path, "mine", scores, CURRENT.budget)])["methods"]
    assert not mine["baseline"]
    assert [each["name"] for each in shipped] == list(baselines.STUDY)[:-1]


def test_a_user_chooses_the_baselines(tmp_path, study):
    study("deep", {"classic-3": [0.8, 0.9]})
    study("plain", {"classic-3": [0.1, 0.2]}, track="model-free", flat=True)
    study("long", {"classic-3": [0.8, 0.9]}, budget=128)
    mine = fake_folder(tmp_path / "mine", "mine", {"classic-3": [0.5, 0.7]})

    def shown(*choices):
        return [m["name"] for m in compare([mine], baselines=choices)["methods"][1:]]

    assert shown() == ["deep", "plain"] and shown("none") == []
    assert shown("flat") == shown("model-free") == ["plain"]
    assert shown("long, deep", "plain", "deep") == ["long", "deep", "plain"]
    with pytest.raises(InputError, match="Did you mean 'plain'"):
        shown("plane")


def test_budgets_are_overlaid_and_never_ranked_against_each_other(tmp_path):
    short = fake_folder(tmp_path / "a", "a", {"classic-3": [0.5, 0.7]})
    result = compare(
        [short, fake_folder(tmp_path / "b", "a", {"classic-3": [0.8, 0.9]}, budget=128)]
    )
    assert [m["curve"][-1]["mark"] for m in result["methods"]] == [64, 128]
    assert [row[:3] for row in main_table(result)[:3]] == [
        ["method", "track", "moves"],
        ["a moves=64", "planning", "64"],
        ["a moves=128", "planning", "128"],
    ]
    assert {pair["over"] for pair in result["improvement"]} == set(CURRENT.references)
    assert any("Budgets differ" in note for note in result["notes"])


def test_no_two_methods_share_a_label(tmp_path, study):
    study("ppo", {"classic-3": [0.9]})
    names = ["a", "a", "greedy", "ppo (baseline)"]
    given = [
        fake_folder(tmp_path / str(k), name, {"classic-3": [k / 10]})
        for k, name in enumerate(names)
    ]
    scores = {m["label"]: m["aggregate"]["mean"] for m in compare(given)["methods"]}
    own = {f"{name} in {tmp_path / str(k)}": k / 10 for k, name in enumerate(names)}
    assert scores == pytest.approx(own | {"ppo (baseline)": 0.9})


def test_settings_and_a_runs_notes_reach_the_page_and_the_table(tmp_path):
    pytest.importorskip("matplotlib")
    from knucklebones_env.reports.benchmark import benchmark_report

    folder = fake_folder(tmp_path / "a", "mine", {"classic-3": [0.5]}, settings={"lam": 0.25})
    folder.save(folder.run("classic-3", 0) | {"notes": ["It peeked."]})
    report = replace(benchmark_report(compare([folder])), pictures=[])
    page = report.write(tmp_path / "out").read_text()
    for text in (page, report.files["table.tex"].decode()):
        shown = re.sub(r"(?m)^%.*", "", text)
        assert "0.25}" in text and "mine: It peeked" in shown and "One seed gives no" in shown
    assert all(b"It peeked" in data for data in report.files.values())
    _, _, figure = next(iter(benchmark_report(compare([folder])).pictures))
    assert "It peeked" in figure.get_suptitle()
    rows = list(csv.reader(io.StringIO(report.files["statistics.csv"].decode("utf-8-sig"))))
    assert ["mine", "mean at moves", "64", "0.5", "", ""] in rows
    assert {cell for row in rows[1:] for cell in row[4:]} == {""}


@pytest.mark.parametrize(
    ("tasks", "seeds", "noted"), [(1, 4, True), (7, 2, True), (7, 3, False), (1, 5, False)]
)
def test_too_few_runs_for_a_bootstrap_are_noted(tmp_path, tasks, seeds, noted):
    folder = fake_folder(tmp_path, "a", dict.fromkeys(CURRENT.suite[:tasks], (0.5,) * seeds))
    assert ("intervals are too narrow" in " ".join(compare([folder])["notes"])) == noted


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: {"status": "failed", "error": "It crashed."}, "It crashed"),
        (lambda run: {"status": "unfinished"}, "did not end"),
        (lambda run: {"source": "edited"}, "changed between runs"),
        # These two are as version 0.2 stored them.
        (lambda run: {"notes": [f"{NOT_ITS_OWN}: perfect draws on an answer key."]}, "answer key"),
        (lambda run: {"marks": [run["marks"][0] | {"steps": 90}]}, "past the budget"),
    ],
)
def test_a_method_with_a_failed_or_invalid_run_has_no_score(tmp_path, change, cause):
    bad = fake_folder(tmp_path / "a", "bad", {"classic-3": [0.9, 0.9]})
    run = bad.run("classic-3", 1)
    bad.save(run | change(run))
    for others in ([], [fake_folder(tmp_path / "b", "good", {"classic-3": [0.5]})]):
        result = compare([bad, *others])
        assert [m["label"] for m in result["methods"]] == [each.method for each in others]
        assert cause in result["unscored"][0]["reason"] and cause in latex(result)
        assert "0.900" not in latex(result) and "no score" in main_table(result)[len(others) + 1]


def test_a_report_with_no_score_is_written_and_exits_with_1(cli, tmp_path):
    pytest.importorskip("matplotlib")
    folder = fake_folder(tmp_path / "a", "bad", {"classic-3": [0.9]})
    folder.save(folder.run("classic-3", 0) | {"status": "failed", "error": "It crashed."})
    assert cli("report", folder.path, "--out", tmp_path / "out").code == 1
    assert "It crashed" in (tmp_path / "out/report.html").read_text()
    assert len(list(tmp_path.glob("out/*.pdf"))) == 5  # so none of an earlier report's can stay


def test_a_run_with_an_impossible_gap_is_refused(cli, tmp_path):
    pytest.importorskip("matplotlib")
    fake_folder(tmp_path, "a", {"classic-3": [0.5, -23.7]})  # a gap of 900
    done = cli("report", tmp_path, "--out", tmp_path / "out")
    assert done.code == 2 and "seed-1.json is damaged" in done.err


def test_two_settings_become_two_labelled_rows_and_curves(tmp_path):
    pytest.importorskip("matplotlib")
    from knucklebones_env.reports.benchmark import benchmark_report

    scores, free = {"classic-3": [0.1, 0.5, 0.5, 0.5]}, {"track": "model-free", "flat": True}
    result = compare(
        [
            fake_folder(tmp_path / "a", "td", scores, settings={"lam": 0.5, "rate": 1}, **free),
            fake_folder(
                tmp_path / "b", "td", {"classic-3": [0.3]}, settings={"lam": 0.8, "rate": 1}
            ),
        ]
    )
    _, one, other, *_ = main_table(result)
    assert one[:3] == ["td lam=0.5", "model-free, flat", "4"]
    assert (one[3][:7], one[4][:7]) == ("0.500 [", "0.400 [")
    assert other == ["td lam=0.8", "planning", "1", "0.300", "0.300", "1.0", "25.54"]  # no interval
    curves = next(
        figure for name, _, figure in benchmark_report(result).pictures if name == "curves"
    )
    (legend,) = curves.legends
    styles = {
        t.get_text(): h.get_ls() for t, h in zip(legend.texts, legend.get_lines(), strict=True)
    }
    assert (styles["td lam=0.5 (flat)"], styles["td lam=0.8"]) == ("-", "--")
    assert all(
        {t.get_text() for t in axes.texts} == set(CURRENT.references) for axes in curves.axes
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_the_table_compiles_under_any_name_and_fits_a_page(tmp_path):
    pypdf = pytest.importorskip("pypdf")
    names = ["TD(λ) --Ω", "[é_ř] 学 🎲", "*%&#$}{~^\\<|>\n\\end", "µ²\u0301ο→ß"]  # noqa: RUF001
    scores = dict.fromkeys(CURRENT.suite, (0.5, 0.7))
    result = compare([fake_folder(tmp_path / str(k), name, scores) for k, name in enumerate(names)])
    (tmp_path / "table.tex").write_text(latex(result), "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{6.5in}"
        r"\begin{document}\begin{table}\centering\input{table}\end{table}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"", timeout=120)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout[-800:]
    text = pypdf.PdfReader(tmp_path / "paper.pdf").pages[0].extract_text().replace(" ", "")
    assert "TD(λ)--" in text and "CPUs" in text and "[U+5B66]" in text


@pytest.mark.slow
def test_a_name_stays_text_in_every_file_of_the_report(cli, tmp_path):
    pytest.importorskip("matplotlib")
    name = "=<b>$a_b$ & 50%\n\\input{x}"
    fake_folder(tmp_path / "runs/a", name, {"classic-3": [0.5, 0.7]})
    shutil.copytree(FIXTURES / "run-v1", tmp_path / "runs/a/classic-3/seed-0")  # a saved agent
    done = cli("report", tmp_path / "runs", FIXTURES / "run-v1", "--out", tmp_path / "r.html")
    assert done.code == 0, done.err
    assert "A task has 2 seeds" in done.err and "seed-0" not in done.err
    assert (tmp_path / "r-curves.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "r.html").read_text()
    assert "<b>" not in page and "=&lt;b&gt;" in page and page.count("<img") == 5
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
        ("benchmark.json", {"format": 3}, NewerFormatError, "newer format"),
        ("benchmark.json", {"protocol": 2}, NewerFormatError, "protocol 2"),
        ("benchmark.json", {"budget": "1e6"}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"marks": []}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"marks": [{"gap": None}]}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"searched": float("nan")}, InputError, "damaged"),
        ("classic-3/seed-0.json", {"seed": 1}, InputError, "a copy"),
    ],
)
def test_a_changed_folder_is_refused(tmp_path, file, change, error, cause):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    with pytest.raises(error, match=cause):
        compare([Folder.open(folder)])
