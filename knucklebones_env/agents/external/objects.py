"""Agents that this package did not make: Python objects and callables."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, brief
from ...game.batch import Games
from ...game.layout import Ints, Masks
from ...game.options import Rules
from ...game.state import snapshot
from ..base import Opponent
from ..choices import Probs, draw, sample
from .answers import BadAnswerError, as_action, as_actions, as_probs, as_values
from .meter import metered
from .probe import follows, probe_games, repeats

Checked = TypeVar("Checked")


class AgentError(InputError):
    """A user's agent raised, or gave the wrong kind of answer. The message has the position."""


class UnknownPlayError(InputError):
    """An agent makes random choices of its own, and does not say with what probabilities."""


class ExternalAgent(Opponent):
    """A user's agent. It plays by the first of `act_batch`, `act`, `probabilities` and a call.

    `act` and a call take the AEC environment's dict. A whole number that is no legal action
    forfeits. Its hash is unknown unless one is given, since code can depend on anything.
    """

    def __init__(
        self,
        agent: Any,
        rules: Rules,
        name: str | None = None,
        seed: int | None = None,
        sha256: str | None = None,
    ) -> None:
        super().__init__(name or _name_of(agent), rules, seed)
        self._agent, self._sha256 = agent, sha256
        self.has_probabilities = takes_batches(getattr(agent, "probabilities", None))
        critic = None if isinstance(agent, Mapping) else getattr(agent, "values", None)
        self.has_critic = takes_batches(critic)
        self._acts = hasattr(agent, "act_batch") or hasattr(agent, "act")
        self._acts |= callable(agent) and not self.has_probabilities
        if not (self._acts or self.has_probabilities):
            raise InputError(
                f"{brief(agent)} is not an agent. Give a name, a path, a function of the "
                "observation, or an object with act(observation), act_batch(observations, masks) "
                "or probabilities(observations, masks)."
            )

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        if not self._acts:
            return sample(games, index, self._probabilities(games, index, masks))
        draw(games, index)
        return self._moves(games, index, masks)

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        if self.plays_by_probabilities:
            return self._probabilities(games, index, masks)
        return self._certain(games, index, masks)

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        ask = self._probabilities if self.has_probabilities else self._certain
        return ask(games, index, None)

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        if not self.has_critic:
            return super().critic(games, index)
        if not len(index):
            return np.zeros(0)
        return self._ask("values", lambda got, masks: as_values(got, len(masks)), games, index)

    def fingerprint(self) -> str | None:
        return self._sha256

    @functools.cached_property
    def plays_by_probabilities(self) -> bool:
        """Whether `probabilities` describes its play in matches. If not, its moves never vary."""
        if not self._acts:
            return True
        games = probe_games(self.rules)
        moves = self._moves(games, games.everyone)
        if repeats(moves, lambda index: self._moves(games, index)):
            return False
        if not self.has_probabilities:
            raise UnknownPlayError(
                f"The agent {self.name} gives different moves for the same observation, so its "
                "moves alone do not say how it plays. Give it probabilities(observations, masks)."
            )
        if not follows(moves, self._probabilities(games, games.everyone, None)):
            raise UnknownPlayError(
                f"The agent {self.name} moves at random, but not by its own probabilities. Make "
                "them agree, or take away act and act_batch so that it is sampled."
            )
        return True

    def _certain(self, games: Games, index: Ints, masks: Masks | None) -> Probs:
        observations, legal = games.observe(index=index)
        legal = legal if masks is None else masks
        moves = self._moves(games, index, legal, observations)
        probs: Probs = (moves[:, None] == np.arange(self.rules.actions)) * legal.astype(float)
        return probs

    def _probabilities(self, games: Games, index: Ints, masks: Masks | None) -> Probs:
        if not len(index):
            return np.zeros((0, self.rules.actions))
        return self._ask("probabilities", as_probs, games, index, masks)

    def _moves(
        self, games: Games, index: Ints, masks: Masks | None = None, seen: Any = None
    ) -> Ints:
        if len(index) and hasattr(self._agent, "act_batch"):
            return self._ask(
                "act_batch", lambda got, _: as_actions(got, len(index)), games, index, masks, seen
            )
        observations, legal = games.observe(index=index)
        legal = legal if masks is None else masks.copy()
        act = metered(self, getattr(self._agent, "act", self._agent), len(index), 1)
        actions = np.empty(len(index), np.int64)
        for k in range(len(index)):
            try:
                answer = act({"observation": observations[k], "action_mask": legal[k]})
            except (Exception, SystemExit) as error:
                raise self._raised(error, games, index[k : k + 1]) from error
            try:
                actions[k] = as_action(answer, k)
            except BadAnswerError as bad:
                raise self._returned(bad, games, index) from None
        return actions

    def _ask(
        self,
        method: str,
        check: Callable[[Any, Masks], Checked],
        games: Games,
        index: Ints,
        masks: Masks | None = None,
        seen: Any = None,
    ) -> Checked:
        """Call one of the agent's batched methods, and check its answer."""
        if seen is None or masks is None:
            seen, legal = games.observe(index=index)
            masks = legal if masks is None else masks
        call = metered(self, getattr(self._agent, method), 1, len(index))
        try:
            answer = call(seen, masks.copy())
        except (Exception, SystemExit) as error:
            if len(index) > 1:  # halve the batch to find the position that it fails on
                for half in np.array_split(index, 2):
                    self._ask(method, lambda *_: None, games, half)
            raise self._raised(error, games, index) from error
        try:
            return check(answer, masks)
        except BadAnswerError as bad:
            raise self._returned(bad, games, index) from None

    def _raised(self, error: BaseException, games: Games, index: Ints) -> AgentError:
        return AgentError(
            f"The agent {self.name} raised {type(error).__name__}: {error} "
            f"{_where(games, index)}. Fix the agent and run it again."
        )

    def _returned(self, bad: BadAnswerError, games: Games, index: Ints) -> AgentError:
        where = _where(games, index if bad.row is None else index[bad.row : bad.row + 1])
        return AgentError(f"The agent {self.name} returned {bad.what} {where}. {bad.fix}")


def _where(games: Games, index: Ints) -> str:
    state = snapshot(games, index[0])
    position = "/".join(state.position.split("/")[:: 1 - 2 * state.mover])
    dice = " ".join(map(str, state.hands[state.mover]))
    where = "at" if len(index) == 1 else f"on a batch of {len(index)} whose first is"
    return f"{where} the position {position} (its own rows first), holding {dice}"


def _name_of(agent: Any) -> str:
    names = (getattr(agent, key, None) for key in ("name", "__name__"))
    return next((name for name in names if isinstance(name, str) and name), type(agent).__name__)


def takes_batches(method: Any) -> bool:
    """Whether it can be called with observations and masks. A table of `values`, say, cannot."""
    if not callable(method):
        return False
    try:
        inspect.signature(method).bind("observations", "masks")
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature to read
        pass
    return True
