"""`knucklebones sweep`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from ..progress import progress_bar
from .common import JsonOption, RulesOption, config_overrides, print_json
from .train import LearnerOption, NetworkOption


def sweep(
    file: Annotated[
        str, typer.Argument(help="A YAML sweep file, or a shipped one: grid, search or snapshots.")
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value for every run, such as total_steps=1e6.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the runs: a new one, or one to resume.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Join this Ray cluster.")
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(
            metavar="URI", help="Send checkpoints through this shared folder or object store."
        ),
    ] = None,
    parallel: Annotated[int | None, typer.Option(min=1, help="The most runs at a time.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the sweep, print it as JSON, and stop.")
    ] = False,
    rules: RulesOption = None,
    as_json: JsonOption = False,
    network: NetworkOption = None,
    learner: LearnerOption = None,
) -> None:
    """Train a grid or a search of settings over seeds, on Ray.

    It ranks the settings by their mean over the seeds. Running the same command again resumes.
    """
    require_extra("ray", "A sweep", "ray", "optuna", "pyarrow", "torch", "sb3_contrib", "pydantic")
    from knucklebones_training.sweep.folder import SweepFolder
    from knucklebones_training.sweep.plan import Plan
    from knucklebones_training.sweep.schedule import Schedule
    from knucklebones_training.sweep.summary import SUMMARY_FILE, summarise, summary_text

    plan = Plan(file, config_overrides(overrides, rules), learner=learner, network=network)
    if dry_run:
        print_json(plan.describe())
        return
    if out is None:
        raise InputError("sweep needs a folder for its runs. Add --out, as in --out runs/sweep.")
    from knucklebones_training.sweep.driver import run_sweep

    folder = SweepFolder(out.expanduser(), plan.own)
    with folder.claimed():
        schedule = Schedule(plan, folder)
        done = schedule.already_finished
        print(f"{schedule.total:,} runs, of which {done:,} are already finished.", file=sys.stderr)
        try:
            with progress_bar("Sweeping") as progress:
                run_sweep(
                    schedule, progress, address=address, storage_uri=storage, parallel=parallel
                )
        except KeyboardInterrupt:
            print("Stopped. Run the same command to go on.", file=sys.stderr)
            raise
        finally:
            summary = summarise(schedule)
    if as_json:
        print_json(summary)
    else:
        print(summary_text(schedule), end="")
        print(f"Every setting is in {out / SUMMARY_FILE}. `knucklebones report` plots the runs.")
    if failed := len(summary["failed"]):
        print(f"{failed:,} of the runs failed. The same command tries them again.", file=sys.stderr)
        raise typer.Exit(1)
