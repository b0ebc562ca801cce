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

_DEFAULT_OPPONENT = "greedy"  # it plays all rules
_STEM_LENGTH = limits.NAME_LENGTH - 10  # leaves room for numbers that tell twins and seats apart
_POLICY_STEM = Path(POLICY_FILE).stem


@dataclass(frozen=True)
class Entry:
    """An agent on offer. Each game gets an instance of its own from `make`."""

    name: str
    make: Callable[[Rules, int | None], Opponent]  # from the game's rules and seed
    trained_for: tuple[Rules, ...] = ()  # empty for an agent that is tied to no rules
    own: bool = False  # added by the user with --agent

    def why_cannot_play(self, rules: Rules) -> str | None:
        """The reason as a message, or None if it can play `rules`."""
        if self.name in JUDGED:
            try:
                require_judge(rules, exact=self.name == "perfect")
            except InputError as error:
                return f"{self.name} cannot play. {error}"
        if not self.trained_for or rules in self.trained_for:
            return None
        known = " or ".join(f"'{each}'" for each in self.trained_for)
        return (
            f"{self.name} plays the rules {known}, but the rules asked for are '{rules}'. "
            "Choose another agent."
        )

    def fits(self, rules: Rules) -> bool:
        return self.why_cannot_play(rules) is None


class Roster:
    """The shipped agents and the user's `specs` (from --agent), by the names that the page shows.

    `rules` are those of --rules. A file that does not state its own rules is loaded for them.
    """

    def __init__(self, specs: Sequence[str], rules: Rules) -> None:
        self.entries = {name: _built_per_game(name) for name in (*SCRIPTED, *JUDGED)}
        for name in checkpoint_names():
            self.entries[name] = _preloaded(name, SHIPPED + name, list(checkpoint_files(name)))
        added = [self._add(spec, rules) for spec in specs]

        # A first visit plays the first agent named, under its own rules unless others were given.
        self.first_opponent, self.rules = added[0] if added else _DEFAULT_OPPONENT, rules
        first = self.entries[self.first_opponent]
        if first.trained_for and rules == Rules():
            self.rules = first.trained_for[0]
        self.warning: str | None = None  # set if that agent cannot play those rules
        if reason := first.why_cannot_play(self.rules):
            self.first_opponent = _DEFAULT_OPPONENT
            self.warning = f"A first visit plays {_DEFAULT_OPPONENT}. {reason}"

    def listed(self, rules: Rules) -> list[Entry]:
        """In menu order: measured agents, weakest first; the rest; `champion` and `perfect`."""
        scores = strengths(rules)
        measured = sorted(scores, key=scores.__getitem__)
        names = [name for name in dict.fromkeys([*measured, *self.entries]) if name not in JUDGED]
        return [self.entries[name] for name in (*names, *JUDGED)]

    def make(self, name: str, rules: Rules, seed: int | None) -> Opponent:
        """A new instance of the agent `name`, for one game."""
        if name not in self.entries:
            raise InputError(
                f"{brief(name)} is not an agent of this server. {suggest(name, self.entries)} "
                "To add one, start the server with --agent."
            )
        if reason := self.entries[name].why_cannot_play(rules):
            raise InputError(reason)
        return self.entries[name].make(rules, seed)

    def _add(self, spec: str, rules: Rules) -> str:
        """Load `spec` unless it names an agent that is here already. Returns its name."""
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
            entry = _built_per_game(name, own=True)
        else:
            name = self._free_name(Path(os.path.abspath(os.path.expanduser(spec))))
            entry = _preloaded(name, spec, [rules_of(spec) or rules], own=True)
        self.entries[name] = entry
        return name

    def _free_name(self, path: Path) -> str:
        """An unused name from the end of `path`, so that no page or saved game shows the rest."""
        stem = printable((path.parent if path.stem == _POLICY_STEM else path).name)[-_STEM_LENGTH:]
        names = (stem, *(f"{stem} ({count + 2})" for count in range(len(self.entries))))
        return next(name for name in names if name not in self.entries)


def _built_per_game(name: str, own: bool = False) -> Entry:
    return Entry(name, lambda rules, seed: as_opponent(SHIPPED + name, rules, seed), own=own)


def _preloaded(name: str, spec: str, trained_for: Sequence[Rules], own: bool = False) -> Entry:
    agents = {rules: as_opponent(spec, rules) for rules in trained_for}
    return Entry(name, lambda rules, seed: agents[rules].reseeded(seed), tuple(trained_for), own)
