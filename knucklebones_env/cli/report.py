"""`knucklebones report`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from ..files import refuse_existing
from ..progress import progress_bar
from .common import ForceOption, SeedOption


def report(
    runs: Annotated[
        list[Path], typer.Argument(help="Run or benchmark folders, or folders that hold them.")
    ],
    out: Annotated[
        Path,
        typer.Option(help="A folder, or an .html file. Figures and tables go beside the page."),
    ] = Path("report"),
    games: Annotated[int, typer.Option(help="Games in each match between training runs.")] = 2000,
    seed: SeedOption = 0,
    baselines: Annotated[
        list[str] | None,
        typer.Option(
            help="Baselines to show beside a benchmark: names, model-free, planning, flat, all "
            "or none. Repeat it, or use commas."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Compare runs in an HTML page, with figures and tables.

    It takes the --out folders of benchmark, train and sweep. A benchmark's results are shown beside
    the baselines.
    """
    require_extra("views", "A report", "matplotlib")
    from ..reports.benchmark import benchmark_report
    from ..reports.comparison import compare
    from ..reports.folders import find_folders
    from ..reports.page import page_path
    from ..reports.runs import measure
    from ..reports.tables import text_table
    from ..reports.training import comparisons, training_report
    from ..views.scene import printable

    benchmarks, trained = find_folders([run.expanduser() for run in runs])
    refuse_existing(page_path(out.expanduser()), force=force)
    unscored, tables = False, {}
    if benchmarks:
        compared = compare(benchmarks, trained, baselines or ())
        document, unscored = benchmark_report(compared), bool(compared.get("unscored"))
    elif baselines:
        raise InputError("--baselines is for benchmark folders, and these are none. Drop it.")
    else:
        with progress_bar("Measuring") as progress:
            measured = measure(trained, games, seed, progress)
        document, tables = training_report(measured), comparisons(measured)
    page = document.write(out.expanduser(), force=force)
    for rows in tables.values():
        print(text_table(rows), end="\n\n")
    for note in document.notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    print(f"Wrote {page}")
    if unscored:
        raise typer.Exit(1)


def report_on_benchmark(folder: Path, *, force: bool = True) -> Path:
    """Write the default report into a benchmark's own folder. Returns the page's path."""
    from ..reports.benchmark import benchmark_report
    from ..reports.comparison import compare
    from ..reports.folders import find_folders

    return benchmark_report(compare(*find_folders([folder]))).write(folder / "report", force=force)
