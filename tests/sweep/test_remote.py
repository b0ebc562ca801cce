import pytest

from knucklebones_env.benchmark.driver import run_benchmark
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.cli._learners import find_learner

pytest.importorskip("ray")
pytestmark = pytest.mark.slow
LEARNER = """
def learn(task):
    print("seed", 1 // task.seed)
    (task.folder / "saved").write_text("weights")
    task.count(32)
    yield "random"
"""


def test_benchmark_runs_and_their_logs_come_back_from_ray(tmp_path, small_tables):
    from knucklebones_training.sweep.cluster import connected
    from knucklebones_training.sweep.remote import on_ray

    (tmp_path / "far_away.py").write_text(LEARNER)
    entries, track = find_learner(f"{tmp_path}/far_away.py:learn", [], ["classic-3"], 32, None)
    folder = Folder(tmp_path / "runs", "far", track, 32, "test")
    folder.begin()
    with connected(None):
        run_benchmark(
            folder, entries, [0, 1], patience=300, executor=on_ray, report=lambda *_: None
        )
    failed, finished = folder.runs()
    assert "ZeroDivisionError" in failed["error"]
    assert finished["marks"][-1]["gap"] == pytest.approx(36.5, abs=2)
    assert "seed 1" in (folder.path / "classic-3/seed-1.log").read_text()
    assert (folder.path / "classic-3/seed-1/saved").read_text() == "weights"
