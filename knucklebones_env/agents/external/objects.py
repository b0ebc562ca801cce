"""Wraps a user's Python object or function as an `Opponent`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, brief
from ...game.batch import Games
from ...game.layout import Floats, Ints, Masks
from ...game.options import Rules
from ...game.state import snapshot
from ..base import Opponent
from ..choices import Probs, draw, sample
from .answers import BadAnswerError, as_action, as_actions, as_probs, as_values
from .meter import metered
from .probe import is_deterministic, is_sample_of, probe_games

Checked = TypeVar("Checked")


class AgentError(InputError):
    """A user's agent raised, or gave the wrong kind of answer. The message has the position."""


class UnknownPlayError(InputError):
    """An agent is stochastic, and does not give the probabilities that it plays by."""


class ExternalAgent(Opponent):
    """A user's agent, with every output checked and every error traced to a position.

    It plays by the first that the agent has of `act_batch(observations, masks)`,
    `act(observation)`, `probabilities(observations, masks)` and a plain call. `act` and a call take
    the AEC environment's dict. A whole number that is not a legal action forfeits the game.

    It has no fingerprint unless `sha256` is given, since code can depend on anything.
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
        self._picks_actions = hasattr(agent, "act_batch") or hasattr(agent, "act")
        self._picks_actions |= callable(agent) and not self.has_probabilities
        if not (self._picks_actions or self.has_probabilities):
            raise InputError(
                f"{brief(agent)} is not an agent. Give a name, a path, a function of the "
                "observation, or an object with act(observation), act_batch(observations, masks) "
                "or probabilities(observations, masks)."
            )

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        if not self._picks_actions:
            return sample(games, index, self._probabilities(games, index, masks))
        draw(games, index)  # every move takes one number from the stream, as choices.py explains
        return self._actions(games, index, masks)

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        if self.plays_by_probabilities:
            return self._probabilities(games, index, masks)
        return self._one_hot_probs(games, index, masks)

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        probs_of = self._probabilities if self.has_probabilities else self._one_hot_probs
        return probs_of(games, index, None)

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        if not self.has_critic:
            return super().critic(games, index)
        if not len(index):
            return np.zeros(0)
        return self._call_batched(
            "values", lambda output, masks: as_values(output, len(masks)), games, index
        )

    def fingerprint(self) -> str | None:
        return self._sha256

    @functools.cached_property
    def plays_by_probabilities(self) -> bool:
        """True if `probabilities` describes its play, and False if it is deterministic.

        An agent may have a stochastic policy and still act by its argmax, so this is found by
        trying it on `probe_games`. It raises `UnknownPlayError` if neither holds.
        """
        if not self._picks_actions:
            return True
        games = probe_games(self.rules)
        actions = self._actions(games, games.all_indices)
        if is_deterministic(actions, lambda index: self._actions(games, index)):
            return False
        if not self.has_probabilities:
            raise UnknownPlayError(
                f"The agent {self.name} gives different moves for the same observation, so its "
                "moves alone do not say how it plays. Give it probabilities(observations, masks)."
            )
        if not is_sample_of(actions, self._probabilities(games, games.all_indices, None)):
            raise UnknownPlayError(
                f"The agent {self.name} moves at random, but not by its own probabilities. Make "
                "them agree, or take away act and act_batch so that it is sampled."
            )
        return True

    def _one_hot_probs(self, games: Games, index: Ints, masks: Masks | None) -> Probs:
        """A deterministic agent's probabilities. A row is all 0 where its action is illegal."""
        observations, legal = games.observe(index=index)
        legal = legal if masks is None else masks
        actions = self._actions(games, index, legal, observations)
        probs: Probs = (actions[:, None] == np.arange(self.rules.actions)) * legal.astype(float)
        return probs

    def _probabilities(self, games: Games, index: Ints, masks: Masks | None) -> Probs:
        if not len(index):
            return np.zeros((0, self.rules.actions))
        return self._call_batched("probabilities", as_probs, games, index, masks)

    def _actions(
        self,
        games: Games,
        index: Ints,
        masks: Masks | None = None,
        observations: Floats | None = None,
    ) -> Ints:
        if len(index) and hasattr(self._agent, "act_batch"):
            return self._call_batched(
                "act_batch",
                lambda output, _: as_actions(output, len(index)),
                games,
                index,
                masks,
                observations,
            )
        observations, legal = games.observe(index=index)
        legal = legal if masks is None else masks.copy()
        act = metered(self, getattr(self._agent, "act", self._agent), len(index), 1)
        actions = np.empty(len(index), np.int64)
        for k in range(len(index)):
            try:
                output = act({"observation": observations[k], "action_mask": legal[k]})
            except (Exception, SystemExit) as error:
                raise self._exception_error(error, games, index[k : k + 1]) from error
            try:
                actions[k] = as_action(output, k)
            except BadAnswerError as bad:
                raise self._output_error(bad, games, index) from None
        return actions

    def _call_batched(
        self,
        method: str,
        check: Callable[[object, Masks], Checked],
        games: Games,
        index: Ints,
        masks: Masks | None = None,
        observations: Floats | None = None,
    ) -> Checked:
        """Call the agent's `method(observations, masks)`, and pass its output through `check`."""
        if observations is None or masks is None:
            observations, legal = games.observe(index=index)
            masks = legal if masks is None else masks
        call = metered(self, getattr(self._agent, method), 1, len(index))
        try:
            output = call(observations, masks.copy())
        except (Exception, SystemExit) as error:
            if len(index) > 1:  # bisect the batch to find the position that it fails on
                for half in np.array_split(index, 2):
                    self._call_batched(method, lambda *_: None, games, half)
            raise self._exception_error(error, games, index) from error
        try:
            return check(output, masks)
        except BadAnswerError as bad:
            raise self._output_error(bad, games, index) from None

    def _exception_error(self, error: BaseException, games: Games, index: Ints) -> AgentError:
        return AgentError(
            f"The agent {self.name} raised {type(error).__name__}: {error} "
            f"{_where(games, index)}. Fix the agent and run it again."
        )

    def _output_error(self, bad: BadAnswerError, games: Games, index: Ints) -> AgentError:
        where = _where(games, index if bad.row is None else index[bad.row : bad.row + 1])
        return AgentError(f"The agent {self.name} returned {bad.what} {where}. {bad.fix}")


def _where(games: Games, index: Ints) -> str:
    """For an error message: the first position of `index`, from its mover's side."""
    state = snapshot(games, index[0])
    position = "/".join(state.position.split("/")[:: 1 - 2 * state.mover])
    dice = " ".join(map(str, state.hands[state.mover]))
    where = "at" if len(index) == 1 else f"on a batch of {len(index)} whose first is"
    return f"{where} the position {position} (its own rows first), holding {dice}"


def _name_of(agent: object) -> str:
    names = (getattr(agent, key, None) for key in ("name", "__name__"))
    return next((name for name in names if isinstance(name, str) and name), type(agent).__name__)


def takes_batches(method: object) -> bool:
    """Whether it can be called as `method(observations, masks)`. A dict of `values` cannot."""
    if not callable(method):
        return False
    try:
        inspect.signature(method).bind("observations", "masks")
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature to read
        pass
    return True
