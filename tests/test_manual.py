"""The manual's code runs, and its links lead somewhere."""

import os
import re
import runpy
import sys
from pathlib import Path

import nbformat
import pytest

from support import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL_FORM = {
    "train selfplay-short": "train selfplay-short total_steps=3e4",
    "evaluate first.safetensors": "evaluate first.safetensors --games 100",
    "--tasks classic-2": "--tasks classic-2 --seeds 1 --budget 16384",
}


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if python_blocks(p) and p != TUTORIAL], ids=lambda page: page.name
)
def test_the_manuals_python_runs(page, tmp_path, monkeypatch, capsys):
    """A comment after a `print` is a line that it must print."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for block in python_blocks(page):
        exec(block, names)
        printed = capsys.readouterr().out.splitlines()
        for promised in re.findall(r"print\(.*\)  # (.*)", block):
            assert promised in printed
    assert len(names) > 2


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
