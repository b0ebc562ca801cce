"""`knucklebones sheet`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_choice, require_extra
from .common import ForceOption


def sheet(
    out: Annotated[Path, typer.Option(help="The PDF to write.")] = Path("knucklebones.pdf"),
    paper: Annotated[str, typer.Option(help="a4 or letter.")] = "a4",
    force: ForceOption = False,
) -> None:
    """Make a board to print, with the rules and a scorecard."""
    require_extra("views", "The printable sheet", "reportlab")
    from ..files import write_bytes
    from ..views.sheet import PAPERS, draw_sheet

    require_choice("paper size", paper.lower(), PAPERS)
    if out.suffix.lower() != ".pdf":
        raise InputError(f"The sheet is a PDF, but --out is {out}. Give a name that ends in .pdf.")
    write_bytes(out.expanduser(), draw_sheet(paper.lower()), force=force)
    print(out)
