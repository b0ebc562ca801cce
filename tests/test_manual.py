"""The manual's code and commands run, and its links lead somewhere."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
import typer
import uvicorn

from knucklebones_env.cli import app
from manual import Reader, pieces
from support import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL_FORM = {
    "train selfplay-short": "train selfplay-short total_steps=3e4",
    "evaluate first.safetensors": "evaluate first.safetensors --games 100",
    "--tasks classic-2": "--tasks classic-2 --seeds 1 --budget 16384",
}


def has_steps(page):
    return page != TUTORIAL and any(kind in ("python", "sh") for kind, _ in pieces(page))


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", list(filter(has_steps, PAGES)), ids=lambda page: page.name)
def test_a_reader_can_follow_the_page_from_top_to_bottom(page, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path / ".home"))  # `judge` adds to it
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_, **__: None)  # it would wait for Ctrl-C
    # Configuring logging closes every handler, and absl's takes pytest's own stream with it.
    monkeypatch.setattr(uvicorn.Config, "configure_logging", lambda _: None)
    Reader(cli, capsys, monkeypatch).follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_flag_script_and_target_that_a_page_names_exists(page):
    text, commands = page.read_text("utf-8"), typer.main.get_command(app).commands
    for name, rest in re.findall(r"(?m)(?:^|`)knucklebones (?!table)(\w+)([^`#\n]*)", text):
        flags = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= flags, name
    for script in re.findall(r"\b(?:examples|benchmarks|tools|tests)/[\w/]+\.py", text):
        assert (ROOT / script).is_file(), script
    recipes = "".join((ROOT / file).read_text() for file in ("Makefile", "examples/examples.mk"))
    targets = [rule.replace("%", ".+") for rule in re.findall(r"(?m)(?:^|: )([\w%-]+):", recipes)]
    for target in re.findall(r"(?m)(?:^|`)make ([\w-]+)", text):
        assert re.fullmatch("|".join(targets), target), target


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], file


def tutorial_notebook():
    return nbformat.read(TUTORIAL.with_suffix(".ipynb"), as_version=4)


def test_the_notebook_is_the_tutorial():
    make = runpy.run_path(str(ROOT / "tools" / "make_notebook.py"))["notebook"]
    assert tutorial_notebook().cells == make(TUTORIAL.read_text("utf-8")).cells


@pytest.mark.slow
def test_the_notebook_runs_in_a_small_form(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = tutorial_notebook()
    assert all(whole in TUTORIAL.read_text("utf-8") for whole in SMALL_FORM)
    for cell in notebook.cells:
        for whole, small in SMALL_FORM.items():
            cell.source = cell.source.replace(whole, small)
        cell.source = re.sub(r"(?m)^!.*", r"\g<0>\nassert _exit_code == 0", cell.source)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    assert 0 < float(re.search(r"([\d.]+) points", last.outputs[-1].text)[1]) <= 50
    assert list(tmp_path.rglob("*.tex")) and list(tmp_path.rglob("*.pdf"))
