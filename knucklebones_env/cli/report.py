"""`knucklebones report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import require_extra
from .common import SeedOption, progress_bar


def report(
    runs: Annotated[list[Path], typer.Argument(help="Run folders, or folders that hold them.")],
    out: Annotated[
        Path, typer.Option(help="A folder, or an .html file. PNGs and a CSV go beside the page.")
    ] = Path("report"),
    games: Annotated[int, typer.Option(help="In each match.")] = 2000,
    seed: SeedOption = 0,
) -> None:
    """Plot runs against each other and the baselines, as one HTML page and PNGs."""
    require_extra("views", "A report", "matplotlib")
    from ..evaluation.study import study
    from ..files import write_bytes
    from ..views.report_page import report_csv, report_page
    from ..views.report_plots import report_plots

    with progress_bar("Measuring") as advance:
        found = study([run.expanduser() for run in runs], games=games, seed=seed, progress=advance)
    out, plots = out.expanduser(), report_plots(found)
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    for name, data in (plots | {"runs.csv": report_csv(found)}).items():
        write_bytes(page.with_name(f"{page.stem}-{name}"), data)
    write_bytes(page, report_page(found, plots).encode(errors="replace"))
    print(f"Wrote {page}")
