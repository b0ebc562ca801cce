import os
import sys
import types

import numpy as np
import pytest

import knucklebones_env as kb
from benchmarking import BUDGET, FEW_GAMES, FixedRowAgent, batch_steps, env_steps, notes, run
from knucklebones_env.benchmark import logger
from knucklebones_env.benchmark.code import script_watch
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.envs.single import KnucklebonesGymEnv
from knucklebones_env.errors import InputError

pytestmark = pytest.mark.usefixtures("small_tables")


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    monkeypatch.setattr(logger, "CURRENT", FEW_GAMES)


def logged(folder, calls):
    with kb.RunLogger(folder, "classic-3", budget=BUDGET) as logger:
        for steps in calls:
            logger.log(FixedRowAgent(), steps)
    return logger._folder.run("classic-3", 0)


def test_a_logger_writes_what_the_harness_would(tmp_path):
    with kb.RunLogger(tmp_path / "mine", "classic-3", 2, budget=BUDGET) as logger:
        gaps = [logger.log(FixedRowAgent(), steps) for steps in range(20, BUDGET + 1, 20)]
        assert logger.done and kb.BatchEnv(1, **logger.rules).rules.faces == 3
    stored = logger._folder.run("classic-3", 2)
    driven = run(lambda task: (FixedRowAgent() for _ in batch_steps(task, 20)), seed=2)
    assert stored["status"] == "finished"
    for rows in (stored["marks"], driven["marks"]):
        assert [row["gap"] for row in rows] == [gap for gap in gaps if gap is not None]
    with pytest.raises(InputError, match="finished run"):
        kb.RunLogger(tmp_path / "mine", "classic-3", 2, budget=BUDGET)
    with pytest.raises(InputError, match="budget is 640, not 64"):
        kb.RunLogger(tmp_path / "mine", "classic-3", 3, budget=64)


def test_a_logged_run_that_crashes_is_not_taken_for_finished(tmp_path):
    logger = kb.RunLogger(tmp_path, "classic-3", budget=BUDGET)
    with pytest.raises(ZeroDivisionError), logger:
        logger.log(FixedRowAgent(), 100)
        logger.log(1 / 0, 200)
    assert logger._folder.run("classic-3", 0)["status"] == "failed"


@pytest.mark.parametrize(
    ("calls", "marks"),
    [
        ([320, 640], {320: 320, 640: 640}),
        ([330, 640], {640: 640}),
        ([200, 400, 700], {320: 200, 640: 400}),
        (range(30, 700, 30), {40: 30, 80: 60, 160: 150, 320: 300, 640: 630}),
        ([10, 20, 500], {20: 20, 40: 20, 80: 20, 160: 20, 320: 20, 640: 500}),
    ],
)
def test_no_agent_stands_at_a_mark_that_it_has_passed(tmp_path, calls, marks):
    assert {row["mark"]: row["steps"] for row in logged(tmp_path, calls)["marks"]} == marks


def test_a_run_that_ends_far_short_of_the_budget_says_so(tmp_path, caplog):
    note = "had only 10 moves of the 640"
    assert note in notes(logged(tmp_path, [10])) and note in caplog.text


@pytest.mark.parametrize(
    ("agent", "steps", "cause"),
    [
        (FixedRowAgent(), 900, "passed the budget"),
        ("perfect", 640, "perfect draws on an answer key"),
    ],
)
def test_an_invalid_run_is_stored_as_failed(tmp_path, agent, steps, cause):
    logger = kb.RunLogger(tmp_path, "classic-3", budget=BUDGET)
    with pytest.raises(InputError, match=cause):
        logger.log(agent, steps)
    (stored,) = Folder.open(tmp_path).runs()
    assert (stored["status"], stored["marks"]) == ("failed", []) and cause in stored["error"]


def test_a_run_that_begins_again_keeps_what_it_saved_before(tmp_path):
    for attempt in "abc":
        with kb.RunLogger(tmp_path, "classic-3", budget=BUDGET) as logger:
            (logger.folder / "agent").write_text(attempt)
    assert sorted(file.read_text() for file in tmp_path.glob("*/*/agent")) == list("abc")


def test_a_logger_hears_of_moves_left_out_and_of_a_forbidden_opponent(tmp_path):
    with kb.RunLogger(tmp_path, "classic-3", budget=BUDGET) as logger:
        KnucklebonesGymEnv(opponent="perfect", **logger.rules).reset(seed=0)
        for updates, _ in enumerate(env_steps(kb.BatchEnv(40, **logger.rules)), 1):
            logger.log(FixedRowAgent(), 20 * updates)
            if logger.done:
                break
    note_text = notes(logger._folder.run("classic-3", 0))
    assert "only 640 were counted" in note_text and "perfect draws on an answer key" in note_text


@pytest.mark.parametrize("faces", [3, 6])
def test_a_loop_that_forgot_the_loggers_rules_is_noted(tmp_path, faces):
    with kb.RunLogger(tmp_path, "classic-3", budget=BUDGET) as logger:
        next(env_steps(kb.BatchEnv(BUDGET, faces=faces)))
        logger.log(FixedRowAgent(), BUDGET)
    note_text = notes(logger._folder.run("classic-3", 0))
    assert (
        not note_text if faces == 3 else "played the rules 'classic', and its task has" in note_text
    )


def test_a_second_logger_for_one_run_is_refused(tmp_path):
    with kb.RunLogger(tmp_path, "classic-3", budget=BUDGET) as first:
        with pytest.raises(InputError, match="Another logger is writing"):
            kb.RunLogger(tmp_path, "classic-3", budget=BUDGET)
        kb.RunLogger(tmp_path, "classic-3", 1, budget=BUDGET).close()
        first.log(FixedRowAgent(), BUDGET)
    assert [each["status"] for each in first._folder.runs()] == ["finished", "unfinished"]


def test_a_loggers_paths_are_fixed_when_they_are_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with kb.RunLogger("mine", "classic-3", budget=BUDGET) as logger:
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        logger.log(FixedRowAgent(), BUDGET)
    assert logger.folder == tmp_path / "mine/classic-3/seed-0" and not os.listdir()
    assert logger._folder.run("classic-3", 0)["status"] == "finished"


def test_a_loggers_settings_are_stored_and_checked(tmp_path):
    settings = {"lam": np.float64(0.8), "widths": (8, 8)}
    for seed in range(2):
        with kb.RunLogger(tmp_path, "classic-3", seed, settings=settings, flat=True) as logger:
            pass
    assert logger._folder.run("classic-3", 1)["settings"] == {"lam": 0.8, "widths": [8, 8]}
    with pytest.raises(InputError, match=r"settings are lam=0.8 widths=.*, not lam=0.5"):
        kb.RunLogger(tmp_path, "classic-3", 2, settings={"lam": 0.5}, flat=True)
    with pytest.raises(InputError, match="settings must be a dict of finite numbers"):
        kb.RunLogger(tmp_path, "classic-3", 2, settings={"lam": FixedRowAgent()})


def test_a_script_that_is_edited_between_its_runs_is_refused(tmp_path, monkeypatch, request):
    script = types.ModuleType("__main__")
    script.__file__ = str(file := tmp_path / "train.py")
    monkeypatch.setitem(sys.modules, "__main__", script)
    request.addfinalizer(script_watch.cache_clear)

    def log(seed, source, *, new_process):
        file.write_text(source)
        if new_process:
            script_watch.cache_clear()
        with kb.RunLogger(tmp_path / "out", "classic-3", seed, budget=BUDGET) as logger:
            logger.log(FixedRowAgent(), BUDGET)

    log(0, "RATE = 1", new_process=True)
    log(1, "RATE = 2", new_process=False)  # which still runs the first version
    with pytest.raises(InputError, match=r"has changed \(__main__\)"):
        log(2, "RATE = 2", new_process=True)
