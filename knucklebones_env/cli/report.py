"""`knucklebones report`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from ..progress import progress_bar
from .common import SeedOption


def report(
    runs: Annotated[
        list[Path], typer.Argument(help="Run or benchmark folders, or folders that hold them.")
    ],
    out: Annotated[
        Path,
        typer.Option(help="A folder, or an .html file. Figures and tables go beside the page."),
    ] = Path("report"),
    games: Annotated[int, typer.Option(help="In each match between training runs.")] = 2000,
    seed: SeedOption = 0,
    baselines: Annotated[
        list[str] | None,
        typer.Option(
            help="Which to show beside a benchmark: names, model-free, planning, flat, all or "
            "none. Repeat it, or use commas."
        ),
    ] = None,
) -> None:
    """Plot runs against each other and the baselines, as one HTML page, figures and tables."""
    require_extra("views", "A report", "matplotlib")
    from ..reports.benchmark import benchmark_report
    from ..reports.comparison import compare
    from ..reports.folders import find_folders
    from ..reports.runs import measure
    from ..reports.training import training_report
    from ..views.scene import printable

    benchmarks, trained = find_folders([run.expanduser() for run in runs])
    if benchmarks:
        made = benchmark_report(compare(benchmarks, trained, baselines or ()))
    elif baselines:
        raise InputError("--baselines is for benchmark folders, and these are none. Drop it.")
    else:
        with progress_bar("Measuring") as advance:
            made = training_report(measure(trained, games, seed, advance))
    page = made.write(out.expanduser())
    for note in made.notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    print(f"Wrote {page}")


def report_on_benchmark(folder: Path) -> Path:
    """Write the default report into a benchmark's own folder, and give the page."""
    from ..reports.benchmark import benchmark_report
    from ..reports.comparison import compare
    from ..reports.folders import find_folders

    return benchmark_report(compare(*find_folders([folder]))).write(folder / "report")
