"""Which runs a sweep does, and what its folder keeps. Runs are made up here, so no Ray starts."""

import csv
import json
from contextlib import contextmanager
from importlib.util import find_spec
from statistics import fmean

import pytest

from knucklebones_env.errors import InputError, NewerFormatError
from knucklebones_env.runs import checkpoint_path
from knucklebones_training.sweep.folder import SweepFolder
from knucklebones_training.sweep.plan import Plan
from knucklebones_training.sweep.schedule import Schedule
from knucklebones_training.sweep.summary import summarise, summary_text

GRID = "seeds: [0, 1]\ngrid:\n  ppo.entropy: [0.5, 0.25]\n"
needs_optuna = pytest.mark.skipif(not find_spec("optuna"), reason="needs the ray extra")


@pytest.fixture
def opened(sweep_file, tmp_path):
    @contextmanager
    def open_sweep(text, out="out"):
        folder = SweepFolder(tmp_path / out)
        with folder.claimed():
            yield Schedule(Plan(sweep_file(text)), folder)

    return open_sweep


def deliver(schedule, run, steps=2048, exact=True):
    """A run whose regret is least, and whose score is most, at an entropy of 0.2."""

    def download(folder):
        regret = abs(run.config.ppo.entropy - 0.2) + run.seed
        (folder / "run.json").write_text('{"format": 1}')
        (folder / "metrics.csv").write_text(
            "steps,regret,score/random,gap,judge_exact\n"
            f"{steps},{regret},{-regret},{2 * regret},{int(exact)}"
        )
        checkpoint_path(folder, steps).parent.mkdir()
        checkpoint_path(folder, steps).touch()

    schedule.folder.store_checkpoint(run, download)


def drain(schedule):
    runs = []
    while schedule.has_next():
        runs.append(schedule.take())
        deliver(schedule, runs[-1])
    return runs


def search(trials, space="ppo.entropy: {low: 0, high: 1}", more=""):
    return f"{more}search:\n  trials: {trials}\n  space:\n    {space}\n"


def test_a_grid_that_grows_trains_only_what_is_new(opened):
    with opened(GRID) as schedule:
        assert len(drain(schedule)) == 4
    with opened("seeds: [2, 1, 0]\ngrid:\n  ppo.entropy: [1, 0.25, 5e-1, 0.5]\n") as schedule:
        assert (schedule.already_finished, schedule.total) == (4, 9)
        assert sorted(run.name for run in drain(schedule)) == [
            "001_entropy=0.5/seed-2",
            "002_entropy=0.25/seed-2",
            *(f"003_entropy=1.0/seed-{seed}" for seed in range(3)),
        ]


@pytest.mark.parametrize("change", [f"set: {{ppo.epochs: 2}}\n{GRID}", search(2, "ppo.epochs: 1")])
def test_another_sweep_is_not_mixed_in(change, opened, tmp_path):
    with opened(GRID):
        before = (tmp_path / "out/sweep.json").read_bytes()
    with pytest.raises(InputError, match="choose another --out"), opened(change):
        pass
    assert (tmp_path / "out/sweep.json").read_bytes() == before


def test_a_download_that_fails_leaves_the_checkpoint_before_it(opened):
    def cut_short(folder):
        (folder / "run.json").touch()
        raise OSError

    with opened(GRID) as schedule:
        run, folder = schedule.take(), schedule.folder
        deliver(schedule, run, 512)
        deliver(schedule, run, 1024)
        deliver(schedule, run, 512)  # an attempt that fell behind takes nothing away
        with pytest.raises(OSError):
            folder.store_checkpoint(run, cut_short)
        assert folder.latest_checkpoint(run).name == "1024" and not folder.is_finished(run)
        deliver(schedule, run)
        assert list(folder.path.rglob("run.json")) == [folder.path / run.name / "run.json"]


def test_the_summary_ranks_by_the_mean_over_seeds(opened, tmp_path):
    with opened(GRID) as schedule:
        drain(schedule)
        summary, text = summarise(schedule), summary_text(schedule)
    best, worst = summary["settings"]
    assert (best["values"], best["runs"]) == ({"ppo.entropy": 0.25}, 2)
    assert (best["mean"], best["sd"], worst["mean"]) == pytest.approx((0.55, 0.5**0.5, 0.8))
    rows = list(csv.DictReader((tmp_path / "out/summary.csv").read_text("utf-8-sig").splitlines()))
    assert [row["ppo.entropy"] for row in rows] == ["0.25", "0.5"]
    assert (best["low"], best["high"]) == pytest.approx((0.55 - 6.353, 0.55 + 6.353), abs=1e-3)
    (difference,) = summary["gap"]["differences"]
    assert (difference["from"], difference["mean"]) == (best["setting"], pytest.approx(0.5))
    assert float(rows[1]["gap minus best high"]) == pytest.approx(difference["high"])
    assert text.count("not told apart") == 2


def test_a_setting_that_lost_a_seed_cannot_win(opened):
    with opened(GRID.replace("[0, 1]", "[0, 1, 2]")) as schedule:
        for _ in range(5):
            deliver(schedule, schedule.take())
        whole, short = summarise(schedule)["settings"]
    assert short["mean"] < whole["mean"] and (short["runs"], short["low"]) == (2, None)


@pytest.mark.parametrize(("exact", "name"), [(True, "gap"), (False, "estimated gap")])
def test_every_summary_says_whether_a_ranked_gap_is_exact(opened, tmp_path, exact, name):
    with opened(GRID + "metric: gap\n") as schedule:
        while schedule.has_next():
            deliver(schedule, schedule.take(), exact=exact)
        assert summarise(schedule)["gap_name"] == name
    rows = csv.DictReader((tmp_path / "out/summary.csv").read_text("utf-8-sig").splitlines())
    assert [row.get("measure", "gap") for row in rows] == [name, name]


def test_a_folder_whose_learner_is_not_named_again_is_not_called_damaged(opened, tmp_path):
    with opened(GRID):
        pass
    state = json.loads((file := tmp_path / "out/sweep.json").read_text())
    state["settings"][0]["config"]["algorithm"] = "mine"
    file.write_text(json.dumps(state))
    with pytest.raises(InputError, match=r"(?s)cannot be used.*mine.*--learner"), opened(GRID):
        pass


def test_a_folder_that_is_in_use_foreign_damaged_or_newer_is_refused(opened, tmp_path):
    with opened(GRID), pytest.raises(InputError, match="Another sweep"), opened(GRID):
        pass
    with pytest.raises(InputError, match="is not a sweep"), opened(GRID, out="."):
        pass
    file = tmp_path / "out/sweep.json"
    state = json.loads(file.read_text())
    state["settings"][0]["name"] = "../elsewhere"
    for text in (json.dumps(state), "{", "[]"):
        file.write_text(text)
        with pytest.raises(InputError, match="damaged"), opened(GRID):
            pass
    file.write_text('{"format": 3}')
    with pytest.raises(NewerFormatError), opened(GRID):
        pass


@needs_optuna
@pytest.mark.parametrize("metric", ["regret", "score/random"])
def test_a_search_closes_in_on_the_best_value(metric, opened):
    with opened(search(40, more=f"metric: {metric}\n")) as schedule:
        misses = [abs(run.config.ppo.entropy - 0.2) for run in drain(schedule)]
        assert summarise(schedule)["settings"][0]["values"]["ppo.entropy"] == pytest.approx(
            0.2, abs=0.03
        )
    assert len(misses) == 40
    assert fmean(misses[20:]) < 0.2  # drawing at random misses by 0.34


@needs_optuna
def test_a_search_that_stopped_proposes_what_it_would_have(opened):
    seeds = "seeds: [0, 1]\n"
    with opened(search(12, more=seeds), out="whole") as schedule:
        whole = [run.name for run in drain(schedule)]
    with opened(search(10, more=seeds)) as schedule:
        first = [run.name for run in drain(schedule)]
    with opened(search(12, more=seeds)) as schedule:
        assert first + [run.name for run in drain(schedule)] == whole
    assert len(set(whole)) == 24


@needs_optuna
def test_a_search_goes_on_past_failed_and_running_settings(opened):
    with opened(search(14)) as schedule:
        for number in range(14):
            assert schedule.has_next()
            run = schedule.take()
            if number % 5 == 0:
                schedule.failures[run.name] = "Training diverged."
            elif number % 5 > 1:
                deliver(schedule, run)
        assert not schedule.has_next()
        assert [row["runs"] for row in summarise(schedule)["settings"]] == [1] * 8 + [0] * 6


@needs_optuna
def test_a_search_ends_when_its_space_is_used_up(opened):
    space = "ppo.epochs: {low: 1, high: 2}\n    policy.hidden: [[8], [8, 8]]"
    with opened(search(50, space)) as schedule:
        tried = [(run.config.ppo.epochs, run.config.policy.hidden) for run in drain(schedule)]
        assert sorted(tried) == [(1, [8]), (1, [8, 8]), (2, [8]), (2, [8, 8])]
        assert schedule.total == 4
