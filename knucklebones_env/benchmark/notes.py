"""Caveats on a method's scores, as far as its stored runs show them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .code import CONFIG_PREFIX
from .folder import Folder, Run

_NEARLY_ALL = 0.95  # of the budget. A batch of moves seldom divides it


def notes_on(folder: Folder, runs: Sequence[Run]) -> list[str]:
    """The caveats on these finished runs. Notes that differ only in numbers are given once."""
    alike: dict[str, list[tuple[Run, str]]] = defaultdict(list)
    for run in runs:
        for note in notes_on_run(run, folder.budget):
            alike[re.sub(r"(?<= )\d[\d,]*(?= |\.|,)", "", note)].append((run, note))
    notes = []
    for (run, note), *others in alike.values():
        more = f", and likewise {len(others)} more of the runs" if others else ""
        notes.append(f"{note.removesuffix('.')} ({run['task']}, seed {run['seed']}{more}).")
    return [*notes, *_notes_on_mixed_runs(runs), *_notes_on_seeds(folder, runs)]


def notes_on_run(run: Run, budget: int) -> list[str]:
    """A finished run's stored notes, and those that its last measurement calls for."""
    notes, last = list(run.get("notes", [])), run["marks"][-1]
    if last["steps"] < _NEARLY_ALL * budget:
        notes.append(
            f"The agent that was scored had only {last['steps']:,} moves of the {budget:,} in the "
            "budget."
        )
    if last.get("forfeits"):
        notes.append(
            f"The agent forfeited {last['forfeits']:,} of the games that measured it, by illegal "
            "moves. Make it follow the action mask."
        )
    return notes


def edits_between(runs: Sequence[Run]) -> list[str]:
    """The modules and configs of which these runs had more than one version."""
    hashes: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for run in runs:
        # Each release writes a config in its own way, and resolves it for each task.
        release = run.get("version", "")
        for part, digest in run.get("code", {}).items():
            hashes[part, release if part.startswith(CONFIG_PREFIX) else ""].add(digest)
        scope = (release, run["task"]) if "config" in run else ()
        hashes["its source", *scope].add(run.get("source", ""))
    return list(dict.fromkeys(part for (part, *_), seen in hashes.items() if len(seen) > 1))


def _notes_on_mixed_runs(runs: Sequence[Run]) -> Iterator[str]:
    for what, seen in {
        "versions of knucklebones-env": {run["version"] for run in runs if "version" in run},
        "devices": {run["device"] for run in runs if "device" in run},
    }.items():
        if len(seen) > 1:
            yield f"The runs were made with different {what}: {', '.join(sorted(seen))}."


def _notes_on_seeds(folder: Folder, runs: Sequence[Run]) -> Iterator[str]:
    protocol = folder.protocol
    seeds = sorted({run["seed"] for run in runs if run["task"] in protocol.suite})
    if seeds and seeds[-1] >= protocol.first_tuning_seed:
        yield (
            f"Seeds from {protocol.first_tuning_seed} are for tuning, on "
            f"{' and '.join(protocol.tuning)}. The suite is reported on seeds from 0."
        )
    elif seeds != list(range(len(seeds))):
        listed = ", ".join(map(str, seeds))
        yield f"The seeds are {listed}, and the protocol reports every seed from 0."
