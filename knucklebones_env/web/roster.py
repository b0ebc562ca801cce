"""The agents on offer. All are loaded when the server starts, and a request can only name one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..agents.base import Opponent
from ..agents.checkpoints import checkpoint_files, checkpoint_names
from ..agents.load import agent_name, as_opponent, rules_of
from ..agents.valued import JUDGED
from ..errors import InputError, brief, suggest
from ..files import SHIPPED
from ..game.options import Rules
from ..judges.find import require_judge
from ..networks.export import POLICY_FILE
from ..views.scene import printable
from . import limits
from .ladder import SCRIPTED, strengths

_DEFAULT = "greedy"  # it plays all rules
_STEM = limits.NAME_LENGTH - 10  # leaves room for numbers that tell twins and seats apart
_POLICY = Path(POLICY_FILE).stem


@dataclass(frozen=True)
class Entry:
    name: str
    make: Callable[[Rules, int | None], Opponent]  # from the game's rules and seed
    plays: tuple[Rules, ...] = ()  # the only rules that a trained agent knows
    own: bool = False  # named by the user, and not on the ladder

    def objection(self, rules: Rules) -> str | None:
        """Why it cannot play `rules`, if it cannot."""
        if self.name in JUDGED:
            try:
                require_judge(rules, exact=self.name == "perfect")
            except InputError as error:
                return f"{self.name} cannot play. {error}"
        if not self.plays or rules in self.plays:
            return None
        known = " or ".join(f"'{each}'" for each in self.plays)
        return (
            f"{self.name} plays the rules {known}, but the rules asked for are '{rules}'. "
            "Choose another agent."
        )

    def fits(self, rules: Rules) -> bool:
        return self.objection(rules) is None


class Roster:
    """The ladder, and then `specs`. One that does not name its own rules is loaded for `rules`."""

    def __init__(self, specs: Sequence[str], rules: Rules) -> None:
        self.entries = {name: _named(name) for name in (*SCRIPTED, *JUDGED)}
        for name in checkpoint_names():
            self.entries[name] = _loaded(name, SHIPPED + name, list(checkpoint_files(name)))
        added = [self._add(spec, rules) for spec in specs]

        # A first visit plays the first agent named, under its own rules unless others were given.
        self.first_opponent, self.rules = added[0] if added else _DEFAULT, rules
        first = self.entries[self.first_opponent]
        if first.plays and rules == Rules():
            self.rules = first.plays[0]
        self.remark = None  # on a first agent that cannot have the seat
        if objection := first.objection(self.rules):
            self.first_opponent = _DEFAULT
            self.remark = f"A first visit plays {_DEFAULT}. {objection}"

    def listed(self, rules: Rules) -> list[Entry]:
        """The measured, weakest first, then the others, and then the judged."""
        scores = strengths(rules)
        measured = sorted(scores, key=scores.__getitem__)
        names = [name for name in dict.fromkeys([*measured, *self.entries]) if name not in JUDGED]
        return [self.entries[name] for name in (*names, *JUDGED)]

    def make(self, name: str, rules: Rules, seed: int | None) -> Opponent:
        if name not in self.entries:
            raise InputError(
                f"{brief(name)} is not an agent of this server. {suggest(name, self.entries)} "
                "To add one, start the server with --agent."
            )
        if objection := self.entries[name].objection(rules):
            raise InputError(objection)
        return self.entries[name].make(rules, seed)

    def _add(self, spec: str, rules: Rules) -> str:
        name = agent_name(spec) or ""
        if name in self.entries:
            return name
        if name.partition(":")[0] == "expectimax":
            as_opponent(SHIPPED + name, rules)
            if int(name.partition(":")[2]) > limits.SEARCH_DEPTH:
                raise InputError(
                    f"{name} is too deep for the browser game, whose moves must be quick. "
                    f"Use a depth up to {limits.SEARCH_DEPTH}."
                )
            entry = _named(name, own=True)
        else:
            name = self._free_name(Path(os.path.abspath(os.path.expanduser(spec))))
            entry = _loaded(name, spec, [rules_of(spec) or rules], own=True)
        self.entries[name] = entry
        return name

    def _free_name(self, path: Path) -> str:
        """The last part of the path, so that neither the page nor a saved game shows the rest."""
        stem = printable((path.parent if path.stem == _POLICY else path).name)[-_STEM:]
        names = (stem, *(f"{stem} ({count + 2})" for count in range(len(self.entries))))
        return next(name for name in names if name not in self.entries)


def _named(name: str, own: bool = False) -> Entry:
    return Entry(name, lambda rules, seed: as_opponent(SHIPPED + name, rules, seed), own=own)


def _loaded(name: str, spec: str, plays: Sequence[Rules], own: bool = False) -> Entry:
    agents = {rules: as_opponent(spec, rules) for rules in plays}
    return Entry(name, lambda rules, seed: agents[rules].reseeded(seed), tuple(plays), own)
