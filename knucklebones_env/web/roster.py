"""The agents on offer. All are loaded when the server starts, and a request can only name one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, brief, suggest
from ..files import shipped
from ..game.options import MAX_FACES, Rules
from ..networks.export import POLICY_FILE, Export
from ..opponents.base import Opponent
from ..opponents.exported import Exported
from ..opponents.lookup import as_opponent, checkpoint_names
from ..opponents.valued import CHAMPION_NET
from ..solver.table import MissingTableError, Table
from ..views.scene import printable
from . import limits

# Weakest first. Checkpoints that are not named here, such as those for variations, follow these.
_LADDER = (
    *("random", "beginner", "greedy", "expectimax:2", "expectimax:3"),
    *("mlp", "quick", "ppo", "td", CHAMPION_NET, "champion", "perfect"),
)
_DEFAULT = "greedy"  # it plays all rules
_STEM = limits.NAME_LENGTH - 10  # leaves room for numbers that tell twins and seats apart
_SCRIPTED = re.compile("random|greedy|expectimax.*")


@dataclass(frozen=True)
class Entry:
    make: Callable[[Rules, int | None], Opponent]  # from the game's rules and seed
    plays: tuple[Rules, ...] | None  # None for all rules
    own: bool = False  # named by the user, and not on the ladder

    def fits(self, rules: Rules) -> bool:
        return self.plays is None or rules in self.plays


class Roster:
    """The ladder, and then `specs`. An ONNX file among them is loaded for `rules`."""

    def __init__(self, specs: Sequence[str], rules: Rules) -> None:
        self.entries: dict[str, Entry] = {}
        checkpoints, solved = checkpoint_names(), _solved_rules()
        present = {*checkpoints, *filter(_SCRIPTED.fullmatch, _LADDER)}
        present |= {"champion"} if CHAMPION_NET in checkpoints else set()
        present |= {"perfect"} if solved else set()
        for name in [n for n in dict.fromkeys([*_LADDER, *checkpoints]) if n in present]:
            if name in checkpoints:
                self.entries[name] = _exported(name, shipped("checkpoints") / name)
            else:
                self.entries[name] = _named(
                    name, {"champion": (Rules(),), "perfect": solved}.get(name)
                )
        added = [self._add(spec, rules) for spec in specs]

        # A first visit plays the first agent named, under its own rules unless others were given.
        self.favourite, self.rules = added[0] if added else _DEFAULT, rules
        first = self.entries[self.favourite]
        if first.plays and not first.fits(rules):
            if rules == Rules():
                self.rules = first.plays[-1]
            else:
                self.favourite = _DEFAULT

    def make(self, name: object, rules: Rules, seed: int | None) -> Opponent:
        if not isinstance(name, str) or name not in self.entries:
            raise InputError(
                f"{brief(name)} is not an agent of this server. {suggest(name, self.entries)} "
                "To add one, start the server with --agent."
            )
        entry = self.entries[name]
        if not entry.fits(rules):
            plays = " and ".join(f"'{each}'" for each in entry.plays or ())
            raise InputError(
                f"{name} plays the rules {plays}, but the rules asked for are '{rules}'. "
                "Choose another agent."
            )
        return entry.make(rules, seed)

    def _add(self, spec: str, rules: Rules) -> str:
        name, path = spec.strip().lower(), Path(os.path.abspath(os.path.expanduser(spec)))
        if name in self.entries:
            return name
        if name.partition(":")[0] == "expectimax":
            as_opponent(name, rules)
            if int(name.partition(":")[2]) > limits.SEARCH_DEPTH:
                raise InputError(
                    f"{name} is too deep for the browser game, whose moves must be quick. "
                    f"Use a depth up to {limits.SEARCH_DEPTH}."
                )
            entry = Entry(_named(name, None).make, None, own=True)
        elif spec and path.exists() and path.suffix.lower() != ".onnx":
            name = self._free_name(path)
            loaded = _exported(name, Path(spec).expanduser())
            entry = Entry(loaded.make, loaded.plays, own=True)
        else:
            agent = as_opponent(spec, rules)  # an ONNX file, or else this says what is wrong
            name, entry = self._free_name(path), Entry(lambda *_: agent, (rules,), own=True)
        self.entries[name] = entry
        return name

    def _free_name(self, path: Path) -> str:
        """The last part of the path, so that neither the page nor a saved game shows the rest."""
        stem = printable((path.parent if path.name == POLICY_FILE else path).name)[-_STEM:]
        names = (stem, *(f"{stem} ({count + 2})" for count in range(len(self.entries))))
        return next(name for name in names if name not in {*self.entries, *_LADDER})


def _named(name: str, plays: tuple[Rules, ...] | None) -> Entry:
    return Entry(lambda rules, seed: as_opponent(name, rules, seed), plays)


def _exported(name: str, path: Path) -> Entry:
    export = Export.load(path)
    return Entry(lambda _, seed: Exported(name, export, seed), (export.rules,))


def _solved_rules() -> tuple[Rules, ...]:
    solved = []
    for faces in range(2, MAX_FACES + 1):
        with suppress(MissingTableError):
            Table.open(faces)
            solved.append(Rules(faces=faces))
    return tuple(solved)
