"""What every judge offers. A value is an expected score, where a win counts 1 and a draw 1/2."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..game.branches import after_moves
from ..game.layout import Flags, Floats, States
from ..game.observation import as_masks, moves_next, read_states
from ..game.options import Rules
from ..game.transitions import copied
from ..oversight import tell_of_answer_key

Scores: TypeAlias = NDArray[np.float64]
Stages: TypeAlias = tuple[tuple[int, float], ...]
STAGES: Stages = ((1, 0.04), (2, 0.012), (3, 0.004))  # an estimate's; see `Judge.stages`
_Float = TypeVar("_Float", bound=np.floating)
_ADVICE_DEPTH = 3
_CHUNK = 4096  # games at a time, which bounds the memory that their moves take


class Judge(ABC):
    """The value of every move under one set of rules. Get one from `load_judge`."""

    rules: Rules
    exact: bool
    name = "table"  # or an estimate's own. Stored results say by this which judge they came from
    file: Path | None = None  # where an estimate's weights came from
    # For each stage of a search: its depth, and how near the best a move must be to enter it.
    stages: Stages = ()

    def move_values(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Floats:
        """[game, action]: the observer's expected score after each move.

        It is NaN for a masked or illegal move, and so for an observer who is not to move.
        """
        tell_of_answer_key("a judge")
        states = read_states(observations, self.rules, "This judge")
        only = None if masks is None else as_masks(masks, len(states), self.rules, "this judge")
        turns = moves_next(states)[:, None].repeat(self.rules.actions, axis=1)
        return self.options(states, turns if only is None else turns & only)

    @abstractmethod
    def expected(self, states: States) -> NDArray[np.floating]:
        """Internal: player 0's value in unfinished games, as `play` or `begin` leaves them.

        With open hand, a game whose hands have just been rolled is one too.
        """

    def scores(self, states: States) -> Scores:
        """Internal: `expected`, where a finished game has its result."""
        out: Scores = (states["result"] + 1) / 2
        if len(live := np.flatnonzero(~states["over"])):
            out[live] = self.expected(copied(states, live))
        return out

    def options(self, states: States, only: Flags | None = None) -> Floats:
        """Internal: [game, action], the mover's value. NaN if illegal, or left out of `only`."""
        actions = self.rules.actions
        wanted = np.ones((len(states), actions), np.bool_) if only is None else only
        out = np.full((len(states), actions), np.nan, np.float32)
        for at in range(0, len(states), _CHUNK):
            some = states[at : at + _CHUNK]
            moved, slots = after_moves(some, wanted[at : at + _CHUNK])
            values = for_player(some["turn"][slots // actions], self.scores(moved))
            out[at : at + _CHUNK].ravel()[slots] = values
        return out

    def searching(self, depth: int = 1) -> Judge:
        """Internal: a better estimate, at some six times the cost for each step of `depth`."""
        return self

    def adviser(self) -> Judge:
        """Internal: what the coach, the review and `analyze` all take a move's value from."""
        return self.searching(_ADVICE_DEPTH)

    def __repr__(self) -> str:
        return f"<Judge ({self.rules}), {'exact' if self.exact else 'an estimate'}>"


def for_player(players: ArrayLike, values: NDArray[_Float]) -> NDArray[_Float]:
    """Player 0's values as those of `players`, or theirs as player 0's."""
    return np.where(players, 1 - values, values)


def best(options: Floats) -> Floats:
    """The highest value on the last axis, passing over NaN."""
    highest: Floats = options[..., 0]
    for action in range(1, options.shape[-1]):  # far quicker than a reduction along a short axis
        highest = np.fmax(highest, options[..., action])
    return highest
