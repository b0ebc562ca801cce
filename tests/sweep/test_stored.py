"""Sweep folders from earlier versions open and go on, though the defaults have moved."""

import json
import shutil

import numpy as np
import pytest

from knucklebones_env.errors import InputError
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import flattened
from knucklebones_training.runs.loop import run as train
from knucklebones_training.sweep.folder import SweepFolder
from knucklebones_training.sweep.plan import Plan
from knucklebones_training.sweep.schedule import Schedule
from knucklebones_training.sweep.summary import summarise
from support import FIXTURES


@pytest.fixture
def stopped(tmp_path):
    """A search of one setting by 0.2.0, with seed 0 finished and seed 1 halfway."""
    return shutil.copytree(FIXTURES / "sweep-v1-stopped", tmp_path / "sweep")


def test_a_stopped_sweep_ends_with_the_weights_of_an_unbroken_one(stopped, tmp_path):
    folder, before = SweepFolder(stopped / "out"), (stopped / "out/sweep.json").read_bytes()
    with folder.claimed():
        schedule = Schedule(Plan(stopped / "sweep.yaml"), folder)
        assert (schedule.already_finished, schedule.total) == (1, 2)
        run = schedule.take()
        scratch = shutil.copytree(folder.latest_checkpoint(run), tmp_path / "worker")
        train(run.config, scratch, resume=True)
        folder.store_checkpoint(
            run, lambda draft: shutil.copytree(scratch, draft, dirs_exist_ok=True)
        )
        assert summarise(schedule)["settings"][0]["runs"] == 2
    ours = Export.load(folder.path / run.name).weights
    for name, weights in Export.load(stopped / "unbroken-seed-1.safetensors").weights.items():
        np.testing.assert_allclose(ours[name], weights, atol=1e-5)
    assert (stopped / "out/sweep.json").read_bytes() == before


def test_its_new_settings_keep_the_old_defaults(stopped, tmp_path):
    file = stopped / "sweep.yaml"
    shared = file.read_text().partition("search:")[0]
    file.write_text(f"{shared}grid:\n  ppo.entropy: [0.09022, 0.5]\n  ppo.epochs: [1]\n")
    for out, old in ((stopped / "out", True), (stopped / "out", True), (tmp_path / "new", False)):
        folder = SweepFolder(out)
        with folder.claimed():
            assert Schedule(Plan(file), folder).total == 4
        for setting in folder.settings:
            assert (setting.config.policy.kind == "rows") == old
            assert setting.config.ppo.hindsight != old
    folder = SweepFolder(stopped / "out")
    with folder.claimed(), pytest.raises(InputError, match="choose another --out"):
        Schedule(Plan(file, ["ppo.gae_lambda=0.1"]), folder)


def test_a_version_2_folder_opens_with_its_configs_unchanged(tmp_path):
    folder = SweepFolder(shutil.copytree(FIXTURES / "sweep-v2", tmp_path / "sweep"))
    stored = json.loads((folder.path / "sweep.json").read_text())["settings"]
    with folder.claimed():
        assert [each.name for each in folder.settings] == ["001_snapshots=0.0", "002_snapshots=1.0"]
    for setting, before in zip(folder.settings, stored, strict=True):
        assert flattened(before["config"]).items() <= flattened(setting.config.model_dump()).items()
