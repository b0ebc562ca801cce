"""The package as a stranger meets it."""

import json
import os
import shutil

import pytest

import knucklebones_env as kb
from knucklebones_env.cli import COMMANDS
from knucklebones_env.files import shipped
from knucklebones_env.networks.export import Export
from knucklebones_training.loading import load_config, stored_config
from support import ROOT, python

RECIPES = {"champion-net": "champion", "judge-rounds": "round-td"}  # the rest go by their names


def test_help_imports_nothing_heavy_and_lists_every_command():
    heavy = ["numba", "torch", "PIL", "pygame", "matplotlib", "scipy", "pydantic", "starlette"]
    done = python("from knucklebones_env.cli import main; main(['--help'])", without=heavy)
    assert done.returncode == 0, done.stderr
    assert all(f"  {command} " in done.stdout for command in COMMANDS)


def test_importing_turns_telemetry_off_unless_the_user_has_chosen():
    names = ["ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "RAY_USAGE_STATS_ENABLED"]
    code = "import os, knucklebones_env; print(*map(os.getenv, sys.argv[1:]))"
    plain = {name: value for name, value in os.environ.items() if name not in names}
    assert python(code, *names, env=plain).stdout == "1 1 0\n"
    assert python(code, *names, env=plain | {names[0]: "0"}).stdout == "0 1 0\n"


@pytest.mark.slow
def test_it_works_where_the_package_cannot_be_written(tmp_path):
    """A file stands where each cache folder would go, which stops even the root user."""
    package = shutil.copytree(
        ROOT / "knucklebones_env",
        tmp_path / "knucklebones_env",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in [package, *package.glob("*/")]:
        (folder / "__pycache__").touch()

    def first_move(user_folder):
        places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(user_folder))
        code = "import knucklebones_env as kb; print(kb.State.start().roll(4).play(1).position)"
        done = python(code, cwd=tmp_path, env=os.environ | places | {"NUMBA_CACHE_DIR": ""})
        assert done.stdout == "-,4,-/-,-,-\n", done.stderr
        return done.stderr

    assert first_move(tmp_path / "user").count("Compiling") == 1
    assert first_move(tmp_path / "user") == ""
    assert "Compiling" in first_move(package / "__pycache__")  # nowhere at all to write
    with (package / "game" / "rules.py").open("a") as rules:
        rules.write("# changed\n")
    assert "Compiling" in first_move(tmp_path / "user")  # no stale rules from the cache


@pytest.mark.parametrize("name", sorted(f.name for f in shipped("checkpoints").glob("*/")))
def test_a_shipped_checkpoint_comes_from_its_shipped_config(name):
    folder, recipe, overrides = shipped("checkpoints") / name, RECIPES.get(name, name), {}
    if recipe.startswith("judge-"):
        recipe, overrides = "piece-td", {f"rules.{name.removeprefix('judge-')}": True}
    config = load_config(recipe, overrides)
    origin, card = Export.load(folder).origin, json.loads((folder / "card.json").read_text())
    stored = stored_config(origin["config"]), load_config(folder / "config.yaml")
    for each in stored:  # no result depends on the threads
        assert each.model_dump(exclude={"threads"}) == config.model_dump(exclude={"threads"})
    assert (card["seed"], card["steps"]) == (config.seed, origin["steps"])
    assert origin["steps"] >= config.total_steps


@pytest.mark.parametrize("name", ["lines", "open_hand", "betting"])
def test_each_variations_checkpoint_beats_its_baselines(name):
    against = ["greedy", "expectimax:2"]
    greedy, search = kb.evaluate(name, against, games=4000, adjust=False)["results"]
    assert greedy["score"] >= 0.58
    assert search["low"] > 0.5


def test_the_ladder_rises():
    from knucklebones_env.evaluation.positions import suite

    ladder = ["random", "beginner", "mlp", "quick", "ppo", "champion-net"]
    regrets = [suite().regrets(kb.load_opponent(name)).mean() for name in ladder]
    assert regrets == sorted(regrets, reverse=True)
