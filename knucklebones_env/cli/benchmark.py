"""`knucklebones benchmark`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import __version__
from ..errors import InputError, require_extra, whole_number
from ..files import SHIPPED, shipped_name
from ..progress import progress_bar
from .common import JsonOption, print_json, stdout_to_stderr
from .report import report_on_benchmark
from .train import NetworkOption

if TYPE_CHECKING:
    from ..benchmark.job import JobExecutor
    from ..benchmark.results import Summary

_STUDY = "baselines"
_MAX_SEEDS = 100


def benchmark(
    learner: Annotated[
        str,
        typer.Argument(
            help="Your generator function as module:function, a config, or a baseline's name. "
            f"The word {_STUDY} runs every baseline."
        ),
    ],
    out: Annotated[
        Path, typer.Option(help="The folder for the runs: a new one, or one to resume.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(help="key=value for your function or the config, such as lam=0.8."),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            help="A task such as classic-3, or a group: all, small (without classic-6) or tuning. "
            "Repeatable.  [default: all]"
        ),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(help="How many seeds to train on each task.  [default: 5]")
    ] = None,
    first_seed: Annotated[int, typer.Option(help="The lowest seed. Tune with seeds from 100.")] = 0,
    track: Annotated[
        str | None,
        typer.Option(help="model-free, or planning if the learner computes with the rules."),
    ] = None,
    flat: Annotated[
        bool | None,
        typer.Option(
            "--flat/--not-flat",
            help="Whether your own network treats the observation as a plain vector.",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The method's name in reports.")] = None,
    network: NetworkOption = None,
    own_learner: Annotated[
        str | None,
        typer.Option("--learner", metavar="MODULE:CLASS", help="Train a config with your Learner."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="MOVES", help="Moves for each run, in place of the protocol's. For trials."
        ),
    ] = None,
    parallel: Annotated[int | None, typer.Option(min=1, help="The most runs at a time.")] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Run on this Ray cluster.")
    ] = None,
    patience: Annotated[
        int, typer.Option(min=1, help="Seconds without a move, after which a run fails.")
    ] = 300,
    as_json: JsonOption = False,
) -> None:
    """Train a learner over tasks and seeds, and measure its gap.

    The gap is the exact distance from perfect play. Running the same command again keeps the
    finished runs, and restarts the others.
    """
    from ..benchmark.baselines import STUDY, StudySize
    from ..benchmark.driver import run_benchmark
    from ..benchmark.folder import MANIFEST, Folder
    from ..benchmark.protocol import CURRENT, MAX_SEED
    from ..benchmark.results import Results
    from ..benchmark.settings import as_stored, read_settings
    from ._learners import baseline_named, find_learner

    task_names, assignments = CURRENT.chosen(tasks), tuple(overrides or ())
    out = out.expanduser().absolute()  # before the learner's module can change directory
    first = whole_number("--first-seed", first_seed, 0, MAX_SEED - _MAX_SEEDS)
    own = {key: code for key, code in (("learner", own_learner), ("network", network)) if code}
    study = shipped_name(learner, "study", _STUDY.__eq__) is not None
    if study and (assignments or own or track or name or flat is not None):
        raise InputError("The baseline study is fixed. Drop what would change or rename it.")
    plans = []
    for spec in [SHIPPED + row for row in STUDY] if study else [learner]:
        row = baseline_named(spec)
        extent = STUDY[row] if row else StudySize()
        run_budget = CURRENT.checked_budget(extent.budget if budget is None else budget)
        n_seeds = whole_number("--seeds", extent.seeds if seeds is None else seeds, 1, _MAX_SEEDS)
        method = spec.removeprefix(SHIPPED)
        path = out / method if study else out
        finished = Folder.open(path).finished_runs() if (path / MANIFEST).exists() else []
        with stdout_to_stderr():
            entries, method_track = find_learner(
                spec, assignments, task_names, run_budget, track, own, finished
            )
        method_flat = _flatness(method, {entry.flat for entry in entries.values()}, flat)
        label = name or " ".join(
            [Path(method).name, *(Path(c).name for c in own.values()), *assignments]
        )
        named = " ".join([method, *(f"--{key} {code}" for key, code in own.items())])
        settings = as_stored(read_settings(assignments))
        folder = Folder(path, label, method_track, run_budget, named, settings, method_flat)
        if row and any(run.get("version") != __version__ for run in finished):
            folder = folder.with_earlier_manifest(Folder.open(path), renamed=bool(name))
        plans.append((folder, entries, range(first, first + n_seeds)))

    summaries = []
    with _workers(address, parallel) as executor:
        for folder, *_ in plans:
            folder.begin()
        if address is None:  # on a cluster, each node solves what it needs
            _require_tables(task_names)
        for folder, entries, seed_range in plans:
            with progress_bar(
                f"Training {folder.method}" if len(plans) > 1 else "Training"
            ) as progress:
                runs = run_benchmark(
                    folder,
                    entries,
                    seed_range,
                    patience=patience,
                    executor=executor,
                    report=progress,
                )
            summaries.append(Results(folder, runs).summary())
    _print_results(summaries, out, as_json)


def _flatness(spec: str, known: set[bool | None], declared: bool | None) -> bool | None:
    """Whether the method's network is flat: as every task's learner says, or else as declared."""
    inferred = known.pop() if len(known) == 1 else None
    if None not in (inferred, declared) and inferred != declared:
        raise InputError(
            f"The network of {spec} is {'' if inferred else 'not '}flat. Drop the flag."
        )
    return declared if inferred is None else inferred


def _require_tables(tasks: list[str]) -> None:
    from ..benchmark.protocol import CURRENT

    for task in tasks:
        try:
            CURRENT.answer_key(task)
        except InputError as error:
            raise InputError(
                f"{task} needs its table. {error} Or leave it out, as with --tasks small."
            ) from None


@contextmanager
def _workers(address: str | None, parallel: int | None) -> Iterator[JobExecutor]:
    """The function that runs the jobs: in local processes, or on the Ray cluster at `address`."""
    from ..benchmark.workers import run_locally

    try:
        if address is None:
            yield partial(run_locally, parallel=parallel)
        else:
            require_extra("ray", "A cluster", "ray")
            from knucklebones_training.sweep.cluster import connected
            from knucklebones_training.sweep.remote import on_ray

            with connected(address):
                yield partial(on_ray, parallel=parallel)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on, and keeps the finished runs.", file=sys.stderr)
        raise


def _print_results(summaries: list[Summary], out: Path, as_json: bool) -> None:
    """Print the summaries and write the report. Exits with 1 if a method has no score."""
    from ..benchmark.results import summary_text

    if as_json:
        print_json(summaries[0] if len(summaries) == 1 else {"methods": summaries})
    else:
        print("\n\n".join(map(summary_text, summaries)))
    sys.stdout.flush()  # the results stand, whatever becomes of the report
    message = 'For plots and tables, install the "views" extra and run `knucklebones report`.'
    if find_spec("matplotlib"):
        try:
            # A method's folder is all ours. The one that holds the study's rows may be the user's.
            message = f"The report is {report_on_benchmark(out, force=len(summaries) == 1)}"
        except (InputError, OSError) as error:
            message = f"There is no report. {error}"
    print(message, file=sys.stderr)
    if failed := sum(len(summary["failed"]) for summary in summaries):
        print(f"{failed:,} of the runs failed. Name the same seeds to try again.", file=sys.stderr)
    if any(summary["unscored"] for summary in summaries):
        raise typer.Exit(1)
