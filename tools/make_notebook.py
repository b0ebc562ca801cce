"""Writes docs/tutorial.ipynb from docs/tutorial.md. Run it after each change to that page.

A `python` block becomes a cell, an `sh` block a cell of commands, and a `py` block that begins with
a file's name a cell that writes that file. Everything else stays text.
"""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

PAGE = Path(__file__).resolve().parent.parent / "docs" / "tutorial.md"
_BLOCK = re.compile(r"^```(python|sh|py)\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


def cell_source(language: str, code: str) -> str:
    if language == "sh":
        return re.sub(r"(?m)^", "!", code)
    return code.replace("# ", "%%writefile ", 1) if language == "py" else code


def notebook(page: str) -> nbformat.NotebookNode:
    first, *rest = _BLOCK.split(page)
    cells = [new_markdown_cell(first.strip())]
    for language, code, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        cells.append(new_code_cell(cell_source(language, code)))
        if text.strip():
            cells.append(new_markdown_cell(text.strip()))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


if __name__ == "__main__":
    nbformat.write(notebook(PAGE.read_text("utf-8")), PAGE.with_suffix(".ipynb"))
