"""The two promises: programs keep working, and stored data keeps opening.

surface.json holds the last release's public names. The other files in fixtures/ are never made
again: a new format or environment adds one beside them.
"""

import gzip
import hashlib
import inspect
import json
import shutil
from typing import is_typeddict

import gymnasium
import numpy as np
import pytest
import typer

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.cli import app
from knucklebones_env.records.format import write_records
from knucklebones_env.runs import checkpoints, read_metrics
from knucklebones_training.sweep.folder import SweepFolder
from support import FIXTURES, python

# Parameters that have changed since surface.json was made. At a release, make it again.
CHANGED = {
    ("knucklebones_env.record_games", "if_exists"),  # now `force`
    ("knucklebones_training.make_vec_env", "opponent"),  # its default, None, still seats `random`
}
INTERNAL = ("choose", "file", "action_probs", "policy_probs", "priors_and_values")


def stored(name):
    return json.loads((FIXTURES / name).read_text())


def own_members(cls):
    return [m for base in cls.__mro__ if "knucklebones" in base.__module__ for m in vars(base)]


def public_surface():
    """Each public name with its parameters, and each command with its flags."""
    found = {}

    def add(name, value):
        parameters = inspect.signature(value).parameters.values() if callable(value) else ()
        found[name] = [
            f"{p.name}:{p.kind.name}" + ("" if p.default is p.empty else f"={p.default!r}")
            for p in parameters
            if p.name != "self"
        ]

    for package in (kb, training):
        for name in package.__all__:
            value = getattr(package, name)
            made_by_us = name in ("State", "Opponent") or is_typeddict(value)
            add(f"{package.__name__}.{name}", None if made_by_us else value)
            for member in own_members(value) if inspect.isclass(value) else ():
                if not member.startswith("_") and member not in INTERNAL:
                    add(f"{package.__name__}.{name}.{member}", getattr(value, member))
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
        found[f"knucklebones {name}"] = flags
    return found


def playthrough(options):
    """Seeded episodes of the AEC and Gymnasium views, by a policy that needs no generator."""
    digest, lines = hashlib.sha256(), []

    def choose(observation, mask, turn):
        digest.update(observation.tobytes() + mask.tobytes())
        legal = np.flatnonzero(mask)
        return int(legal[turn % len(legal)]) if len(legal) else None

    env = kb.env(**options)
    env.reset(seed=2026)
    for turn, agent in enumerate(env.agent_iter()):
        seen, reward, _, _, info = env.last()
        action = choose(*seen.values(), turn)
        lines.append(f"{agent} {env.position} {list(info.values())} {reward} {action}")
        env.step(action)

    solo = gymnasium.make("Knucklebones-v0", opponent="greedy", **options)
    observation, info = solo.reset(seed=2026)
    while (action := choose(observation, info["action_mask"], len(lines))) is not None:
        observation, reward, _, _, info = solo.step(action)
        lines.append(f"learner {action} {solo.unwrapped.position} {reward}")
    return {"options": options, "steps": lines, "observations": digest.hexdigest()}


def test_no_public_name_parameter_or_flag_of_the_last_release_is_lost():
    now = public_surface()
    for name, pinned in stored("surface.json").items():
        pinned = [entry for entry in pinned if (name, entry.partition(":")[0]) not in CHANGED]
        entries = [entry.replace("'shipped:", "'") for entry in now[name]]  # the same default
        # A parameter that had no default may gain one.
        entries = [entry if entry in pinned else entry.partition("=")[0] for entry in entries]
        assert [entry for entry in entries if entry in pinned] == pinned, name


@pytest.mark.parametrize("pinned", stored("playthroughs-v0.json"), ids=lambda p: str(p["options"]))
def test_each_environment_plays_as_it_did(pinned):
    assert playthrough(pinned["options"]) == pinned


def test_exports_load_without_torch_and_repeat_their_moves():
    code = """
import json, pathlib, knucklebones_env as kb
for name, case in json.loads(pathlib.Path("export-moves.json").read_text()).items():
    env, agent = kb.BatchEnv(1, **case["rules"]), kb.load_opponent(name, **case["rules"])
    step = env.reset(seed=0)
    for stored in case["moves"]:
        assert agent.act_batch(step.observations, step.masks).tolist() == [stored], name
        step = env.step([stored])
    print(name)
"""
    done = python(code, without=["torch"], cwd=FIXTURES)
    assert done.stdout.split() == list(stored("export-moves.json")), done.stderr


def test_a_run_folder_opens_and_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    before = read_metrics(run)
    assert kb.load_opponent(run).export.origin["steps"] == before[-1]["steps"] == 256
    training.train(run / "config.yaml", run, {"total_steps": 384}, resume=True)
    assert read_metrics(run)[:-1] == before
    assert list(checkpoints(run)) == [0, 256, 384]


def test_a_sweep_folder_opens(tmp_path):
    folder = SweepFolder(shutil.copytree(FIXTURES / "sweep-v1", tmp_path / "sweep"))
    with folder.claimed():
        (setting,) = folder.settings
    assert (setting.name, setting.config.ppo.epochs) == ("001_epochs=2", 2)


def test_records_open_whole_and_one_lasts_over_100_moves(tmp_path):
    records = list(kb.read_records(FIXTURES / "records-v1.jsonl"))
    write_records(tmp_path / "again.jsonl", records)
    assert (tmp_path / "again.jsonl").read_text() == (FIXTURES / "records-v1.jsonl").read_text()

    long, env = records[0], kb.raw_env()
    env.reset(options={"first": f"player_{long.first}", "dice": long.dice})
    for action in long.actions:
        assert not any([*env.terminations.values(), *env.truncations.values()])
        env.step(action)
    assert len(long.actions) > 100
    assert tuple(env.rewards.values()) == long.rewards


def test_version_2_records_open_whole(tmp_path):
    records = list(kb.read_records(FIXTURES / "records-v2.jsonl"))
    write_records(tmp_path / "again.jsonl", records)
    assert (tmp_path / "again.jsonl").read_text() == (FIXTURES / "records-v2.jsonl").read_text()
    arrays = kb.load_arrays(FIXTURES / "records-v2.jsonl")
    assert arrays["values"].shape == arrays["probabilities"].shape == arrays["masks"].shape
    assert (np.isnan(arrays["values"]) == (arrays["masks"] == 0)).all()


def test_a_table_opens_with_the_values_of_a_new_solve(small_tables, tmp_path, monkeypatch):
    from knucklebones_env.solver.classic.table import Table

    data = gzip.decompress((FIXTURES / "faces-2-v1.table.gz").read_bytes())
    (tmp_path / "faces-2.table").write_bytes(data)
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path))
    old, new = Table.open(2), small_tables[2]
    everywhere = np.indices((len(new.duels),) * 3, np.int16).reshape(3, -1).T
    np.testing.assert_allclose(old.after_move(everywhere), new.after_move(everywhere), atol=1e-6)
    assert old.first_player == pytest.approx(0.48987, abs=1e-5)


@pytest.mark.parametrize("faces", [5, 6])
def test_the_large_tables_keep_their_layout(faces):
    """They are too large to store here, so their index stands in for them."""
    from knucklebones_env.solver.classic.index import index

    layout = index(faces).slot.astype("<i8").tobytes() + index(faces).brick.astype("<i4").tobytes()
    assert hashlib.sha256(layout).hexdigest() == stored("table-layout-v1.json")[str(faces)]
