"""An agent that plays through text."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Unpack

from numpy.typing import ArrayLike

from ..agents.external.frameworks import Framework, add_framework
from ..agents.external.objects import ExternalAgent
from ..errors import InputError, brief, log
from ..game.options import RuleOptions, Rules
from ..game.state import State
from .answers import FAULTS, parse_reply
from .prompts import prompt

FORFEIT = -1  # outside every action space


class TextAgent:
    """A language model as an agent, under any rules. Get one from `text.agent`.

    `counts` has the number of its replies so far that were legal, and that had each fault.
    """

    def __init__(self, complete: Callable[[str], object], name: str) -> None:
        self.name, self._complete = name, complete
        self.counts = dict.fromkeys(("legal", *FAULTS), 0)

    def act(
        self, observation: Mapping[str, ArrayLike] | ArrayLike, **rule_options: Unpack[RuleOptions]
    ) -> int:
        """The action that the model names for an observation, legal or not, or else -1."""
        state = State.from_observation(observation, **rule_options)
        reply = self._complete(prompt(state))
        action, fault = parse_reply(reply, state.legal_actions, open_hand=state.rules.open_hand)
        if fault and not self.counts[fault]:
            log.warning(
                f"A reply of {self.name} was {fault.replace('_', ' ')}, which counts as a forfeit: "
                f"{brief(reply)}. The agent's `counts` says how many are."
            )
        self.counts[fault or "legal"] += 1
        return FORFEIT if action is None else action


def agent(complete: Callable[[str], object], name: str | None = None) -> TextAgent:
    """An agent from a function that takes a prompt and gives a model's reply.

    A reply that gives no legal move forfeits its game, and is tallied by its kind in the agent's
    `counts`. To mark a reply that a token limit ended, return `text.CutOff(reply)`.
    """
    if not callable(complete):
        raise InputError(
            f"text.agent takes a function from a prompt to a reply, not {brief(complete)}."
        )
    return TextAgent(complete, name or str(getattr(complete, "__name__", "model")))


class _Seated(ExternalAgent):
    """A `TextAgent` bound to one set of rules. Its notes cover the replies since then."""

    def __init__(self, player: TextAgent, rules: Rules, seed: int | None) -> None:
        super().__init__(functools.partial(player.act, **rules.options()), rules, player.name, seed)
        self._player, self._initial_counts = player, dict(player.counts)

    def notes(self) -> list[str]:
        counts = {
            kind: count - self._initial_counts[kind] for kind, count in self._player.counts.items()
        }
        note = (
            "Of {replies:,} replies of {name}, {cut_off:,} were cut off, {refused:,} refused, "
            "{unreadable:,} unreadable and {illegal:,} illegal. Each of those is a forfeit."
        ).format(replies=sum(counts.values()), name=self.name, **counts)
        return [note] if any(counts[fault] for fault in FAULTS) else []


add_framework(Framework(lambda given: isinstance(given, TextAgent), lambda _: None, _Seated))
