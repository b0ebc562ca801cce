"""`knucklebones report`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..errors import require_extra
from .common import SeedOption, progress_bar


def report(
    runs: Annotated[
        list[Path], typer.Argument(help="Run or benchmark folders, or folders that hold them.")
    ],
    out: Annotated[
        Path, typer.Option(help="A folder, or an .html file. PNGs and tables go beside the page.")
    ] = Path("report"),
    games: Annotated[int, typer.Option(help="In each match between training runs.")] = 2000,
    seed: SeedOption = 0,
) -> None:
    """Plot runs against each other and the baselines, as one HTML page and PNGs."""
    require_extra("views", "A report", "matplotlib")
    paths = [run.expanduser() for run in runs]
    drawn = of_benchmarks(paths) or _of_training_runs(paths, games, seed)
    print(f"Wrote {write_report(out.expanduser(), *drawn)}")


def write_report(out: Path, html: str, files: dict[str, bytes]) -> Path:
    from ..files import write_bytes

    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    for name, data in files.items():
        write_bytes(page.with_name(f"{page.stem}-{name}"), data)
    write_bytes(page, html.encode(errors="replace"))
    return page


def of_benchmarks(paths: Sequence[Path]) -> tuple[str, dict[str, bytes]] | None:
    """The page and its files, if there is a benchmark folder among `paths` or below them."""
    from ..benchmark.folder import folders_below
    from ..reports.benchmark_page import benchmark_report
    from ..reports.comparison import compare
    from ..reports.runs import find_runs
    from ..runs import RUN_FILE

    found = {path: list(folders_below(path)) for path in paths}
    folders = {folder.path.resolve(): folder for some in found.values() for folder in some}
    if not folders:
        return None
    others = [path for path, some in found.items() if not some or any(path.rglob(RUN_FILE))]
    return benchmark_report(compare(list(folders.values()), find_runs(others)))


def _of_training_runs(paths: list[Path], games: int, seed: int) -> tuple[str, dict[str, bytes]]:
    from ..reports.run_page import report_csv, report_page
    from ..reports.run_plots import report_plots
    from ..reports.runs import study

    with progress_bar("Measuring") as advance:
        found = study(paths, games=games, seed=seed, progress=advance)
    plots = report_plots(found)
    return report_page(found, plots), plots | {"runs.csv": report_csv(found)}
