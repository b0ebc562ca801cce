"""Agents that this package did not make: Python objects and callables."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, brief
from ..game.batch import Games
from ..game.options import Rules
from ..game.snapshot import snapshot
from ..game.state import Ints, Masks
from .base import Opponent

_NOT_A_MOVE = -1  # outside every action space, so it forfeits


class AgentError(InputError):
    """A user's agent raised. The message has the position, and `__cause__` the exception."""


class Foreign(Opponent):
    """Wraps `act_batch(observations, masks)`, `act(observation)` or `agent(observation)`.

    An observation is the AEC environment's dict. An answer that is no legal action forfeits.
    """

    def __init__(self, agent: Any, rules: Rules, name: str | None = None) -> None:
        super().__init__(name or getattr(agent, "__name__", type(agent).__name__), rules)
        if not (hasattr(agent, "act_batch") or hasattr(agent, "act") or callable(agent)):
            raise InputError(
                f"{brief(agent)} is not an agent. Give a name, a path, a function of the "
                "observation, or an object with act(observation) or act_batch(observations, masks)."
            )
        self._agent = agent
        source = getattr(inspect.getmodule(agent), "__file__", None)
        self.file = Path(source) if source and Path(source).is_file() else None

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        observations, legal = games.observe(index=index)
        masks = legal if masks is None else masks
        actions = np.empty(len(index), np.int64)
        if not hasattr(self._agent, "act_batch"):
            act = getattr(self._agent, "act", self._agent)
            for k, game in enumerate(index):
                try:
                    answer = act({"observation": observations[k], "action_mask": masks[k]})
                except Exception as error:
                    raise self._failure(error, games, game) from error
                actions[k] = _as_action(answer)
        elif len(index):
            try:
                answers = np.asarray(self._agent.act_batch(observations, masks))
            except Exception as error:
                if len(index) == 1:
                    raise self._failure(error, games, index[0]) from error
                # Halve the batch to find the position that it fails on.
                for half in np.array_split(index, 2):
                    self.choose(games, half)
                raise self._failure(error, games, index[0], batch=len(index)) from error
            if answers.shape[:1] != index.shape or answers.size != len(index):
                raise InputError(
                    f"{self.name}.act_batch returned the shape {answers.shape} for "
                    f"{len(index)} observations. Return one action for each."
                )
            whole = answers.dtype.kind in "iu"
            actions[:] = answers.ravel() if whole else [_as_action(a) for a in answers.ravel()]
        return actions

    def _failure(self, error: Exception, games: Games, game: int, batch: int = 1) -> AgentError:
        state = snapshot(games, game)
        position = "/".join(state.position.split("/")[:: 1 - 2 * state.mover])
        dice = " ".join(map(str, state.hands[state.mover]))
        where = "at" if batch == 1 else f"on a batch of {batch} whose first is"
        return AgentError(
            f"The agent {self.name} raised {type(error).__name__}: {error} {where} the position "
            f"{position} (its own rows first), holding {dice}. Fix the agent and run it again."
        )


def _as_action(answer: Any) -> int:
    try:
        number = answer.item() if hasattr(answer, "item") else answer
        return int(number) if number == int(number) and 0 <= number < 2**31 else _NOT_A_MOVE
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return _NOT_A_MOVE
