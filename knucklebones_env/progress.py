"""A progress bar for long jobs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    """A progress callback: `done` of `total` units are finished, and `remark` is shown too."""

    def __call__(self, done: float, total: float, remark: str = "", /) -> None: ...


@contextmanager
def progress_bar(title: str) -> Iterator[Advance]:
    """Show a bar with an ETA on standard error, and yield the callback that updates it.

    Where that is not a terminal, it prints a line at most every ten seconds instead.
    """
    from rich import progress
    from rich.console import Console

    # Remarks can hold users' text, which must never be read as markup.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    eta = progress.TimeRemainingColumn()
    bar = progress.Progress(
        progress.TextColumn(title, markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TextColumn("ETA"),
        eta,
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        redirect_stdout=False,
        disable=not console.is_terminal,
        speed_estimate_period=120,
    )
    logged_at = bar.get_time()

    def advance(done: float, total: float, remark: str = "", /) -> None:
        nonlocal logged_at
        if not bar.tasks:  # work done before this call must not count towards the speed
            bar.add_task(remark, total=total, completed=int(done))
        task = bar.tasks[0]
        bar.update(task.id, completed=done, total=total, description=remark)
        if bar.disable and bar.get_time() - logged_at >= 10:
            logged_at = bar.get_time()
            line = f"{title} {task.percentage:.0f}% ETA {eta.render(task)} {remark}"
            console.print(line.rstrip(), soft_wrap=True)

    with bar:
        yield advance
