"""Finds the trained policies that ship in checkpoints/."""

from __future__ import annotations

import functools
from pathlib import Path

from ..files import shipped
from ..game.options import SWITCHES, Rules
from ..networks.export import POLICY_FILE, Export

SELFPLAY = "selfplay"  # one name for several folders: `selfplay`, `selfplay-lines` and so on


def checkpoint_names() -> list[str]:
    """The shipped policies. The judges beside them play as `champion`."""
    names = (file.parent.name for file in shipped("checkpoints").glob(f"*/{POLICY_FILE}"))
    return sorted(name for name in names if not name.startswith(("judge-", f"{SELFPLAY}-")))


def checkpoint_files(name: str) -> dict[Rules, Path]:
    """The files of one of `checkpoint_names`, by the rules stored in them. Its own comes first."""
    folder = shipped("checkpoints")
    others = sorted(folder.glob(f"{name}-*/{POLICY_FILE}")) if name == SELFPLAY else []
    return {_stored_rules(file): file for file in (folder / name / POLICY_FILE, *others)}


def checkpoint_file(name: str, rules: Rules) -> Path:
    """The file of that name with the same variations as `rules`, or else its first.

    The caller checks that it fits, since training may start from a network for other faces.
    """
    files = checkpoint_files(name)
    alike = (
        file
        for stored, file in files.items()
        if all(getattr(stored, switch) == getattr(rules, switch) for switch in SWITCHES)
    )
    return next(alike, next(iter(files.values())))


@functools.cache
def _stored_rules(file: Path) -> Rules:
    return Export.load(file).rules
