"""The package as a stranger meets it."""

import json
import os
import re
import shutil

import pytest

import knucklebones_env as kb
from knucklebones_env.cli import COMMANDS
from knucklebones_env.files import shipped
from knucklebones_env.networks.export import Export
from knucklebones_training.loading import load_config
from support import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_PAGES = ("README.md", "environments.md", "opponents.md", "evaluation.md", "rules.md")
RUN_PAGES += ("judges.md", "exact.md", "offline.md")


@pytest.mark.parametrize("page", [p for p in PAGES if p.name in RUN_PAGES], ids=lambda p: p.name)
def test_the_manuals_python_runs(page, tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for block in blocks:
        exec(block, names)
        printed = capsys.readouterr().out.splitlines()
        for promised in re.findall(r"print\(.*\)  # (.*)", block):
            assert promised in printed
    assert blocks


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], file


def test_help_imports_nothing_heavy_and_lists_every_command():
    heavy = ["numba", "torch", "PIL", "pygame", "matplotlib", "scipy", "pydantic", "starlette"]
    done = python("from knucklebones_env.cli import main; main(['--help'])", without=heavy)
    assert done.returncode == 0, done.stderr
    assert all(f"  {command} " in done.stdout for command in COMMANDS)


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
    folder, (recipe, _, variation) = shipped("checkpoints") / name, name.partition("-")
    recipe = "round-td" if name == "judge-rounds" else recipe
    config = load_config(recipe, {f"rules.{variation}": True} if recipe == "judge" else {})
    origin, card = Export.load(folder).origin, json.loads((folder / "card.json").read_text())
    stored = config.model_validate(origin["config"]), load_config(folder / "config.yaml")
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
