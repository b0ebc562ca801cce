"""`knucklebones benchmark`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, require_extra, whole_number
from .common import JsonOption, agents_print_aside, print_json, progress_bar
from .report import of_benchmarks, write_report

if TYPE_CHECKING:
    from ..benchmark.workers import CarryOut

_STUDY = "baselines"


def benchmark(
    learner: Annotated[
        str,
        typer.Argument(help=f"module:function, a config, or {_STUDY} for the baseline study."),
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or one to go on with.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value for a config, such as ppo.epochs=2.")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(help="A task such as classic-3, or quick. Repeatable.  [default: all]"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="How many, counting from 0.")] = 5,
    track: Annotated[str | None, typer.Option(help="model-free or planning.")] = None,
    name: Annotated[str | None, typer.Option(help="The method's name in reports.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="MOVES", help="For a trial, in place of the protocol's.")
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
    """Train a learner on the benchmark's tasks and seeds, and measure its exact gap."""
    from ..benchmark import protocol
    from ..benchmark.baselines import STUDY
    from ..benchmark.driver import complete
    from ..benchmark.folder import Folder
    from ..benchmark.results import Results
    from ._learners import find_learner

    chosen, out = protocol.chosen_tasks(tasks), out.expanduser()
    numbers = range(whole_number("--seeds", seeds, 1, protocol.MAX_SEEDS))
    moves = protocol.BUDGET if budget is None else protocol.checked_budget(budget)
    if learner == _STUDY and (overrides or track or name):
        raise InputError("The baseline study is fixed. Drop the overrides, --track and --name.")
    methods = STUDY if learner == _STUDY else {name: (learner, tuple(overrides or ()))}
    plans = []
    for method, (spec, changes) in methods.items():
        with agents_print_aside():
            entries, its_track = find_learner(spec, changes, chosen, moves, track)
        path = out / str(method) if learner == _STUDY else out
        label = method or " ".join([Path(spec).name, *changes])
        plans.append((Folder(path, label, its_track, moves, " ".join([spec, *changes])), entries))

    summaries = []
    with _workers(address, parallel) as carry_out:
        for folder, _ in plans:
            folder.begin()
        if address is None:  # on a cluster, each node solves what it needs
            _solve(chosen)
        for folder, entries in plans:
            with progress_bar(f"Training {folder.method}" if len(plans) > 1 else "Training") as bar:
                settings: dict[str, Any] = {"patience": patience, "carry_out": carry_out}
                runs = complete(folder, entries, numbers, report=bar, **settings)
            summaries.append(Results(folder, runs).summary())
    _finish(summaries, out, as_json)


def _solve(tasks: list[str]) -> None:
    from ..benchmark.protocol import answer_key

    for task in tasks:
        try:
            answer_key(task)
        except InputError as error:
            raise InputError(
                f"{task} needs its table. {error} Or leave it out, as with --tasks quick."
            ) from None


@contextmanager
def _workers(address: str | None, parallel: int | None) -> Iterator[CarryOut]:
    from ..benchmark.workers import on_this_machine

    try:
        if address is None:
            yield partial(on_this_machine, parallel=parallel)
        else:
            require_extra("ray", "A cluster", "ray")
            from knucklebones_training.sweep.cluster import connected
            from knucklebones_training.sweep.remote import on_ray

            with connected(address):
                yield partial(on_ray, parallel=parallel)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on, and keeps the finished runs.", file=sys.stderr)
        raise


def _finish(summaries: list[dict[str, Any]], out: Path, as_json: bool) -> None:
    from ..reports.benchmark_tables import summary_text

    remark = 'For plots and tables, install the "views" extra and run `knucklebones report`.'
    if find_spec("matplotlib"):
        try:
            drawn = of_benchmarks([out])
            remark = f"The report is {write_report(out / 'report', *drawn)}" if drawn else ""
        except InputError as error:  # the results still stand
            remark = f"There is no report. {error}"
    if as_json:
        print_json(summaries[0] if len(summaries) == 1 else {"methods": summaries})
    else:
        print("\n\n".join(map(summary_text, summaries)))
    print(remark, file=sys.stderr)
    if failed := sum(len(summary["failed"]) for summary in summaries):
        print(f"{failed:,} of the runs failed. The same command tries them again.", file=sys.stderr)
        raise typer.Exit(1)
