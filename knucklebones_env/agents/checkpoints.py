"""Finds the trained policies that ship in checkpoints/."""

from __future__ import annotations

import functools
from pathlib import Path

from ..files import shipped
from ..game.options import SWITCHES, Rules
from ..networks.export import POLICY_FILE, Export

SELFPLAY = "selfplay"  # one name for several folders: `selfplay`, `selfplay-lines` and so on


def checkpoint_names() -> list[str]:
    """The names of the shipped policies.

    Judges are left out, since they play as `champion`, and so are the variants of `selfplay`.
    """
    names = (file.parent.name for file in shipped("checkpoints").glob(f"*/{POLICY_FILE}"))
    return sorted(name for name in names if not name.startswith(("judge-", f"{SELFPLAY}-")))


def checkpoint_files(name: str) -> dict[Rules, Path]:
    """The files behind one of `checkpoint_names`, keyed by the rules that each plays.

    Only `selfplay` has several. The one in the folder `name` comes first.
    """
    folder = shipped("checkpoints")
    others = sorted(folder.glob(f"{name}-*/{POLICY_FILE}")) if name == SELFPLAY else []
    return {_stored_rules(file): file for file in (folder / name / POLICY_FILE, *others)}


def checkpoint_file(name: str, rules: Rules) -> Path:
    """The checkpoint's file that has the same variations on as `rules`, or else its first.

    It may not fit `rules`. The caller checks that, since training may start from a network for
    another number of faces.
    """
    files = checkpoint_files(name)
    matching = (
        file
        for stored, file in files.items()
        if all(getattr(stored, switch) == getattr(rules, switch) for switch in SWITCHES)
    )
    return next(matching, next(iter(files.values())))


@functools.cache
def _stored_rules(file: Path) -> Rules:
    return Export.load(file).rules
