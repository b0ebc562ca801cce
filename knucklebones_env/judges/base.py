"""The interface of a judge: a value function for one set of rules, exact or learned.

A value is an expected score, where a win counts 1 and a draw 1/2. The value of a state is player
0's, and the value of a move is the mover's. `for_player` converts between the two.
"""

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
from ..oversight import report_answer_key

Scores: TypeAlias = NDArray[np.float64]  # expected scores, from 0 to 1
Stages: TypeAlias = tuple[tuple[int, float], ...]  # (depth, margin) for each stage of a search
STAGES: Stages = ((1, 0.04), (2, 0.012), (3, 0.004))  # a learned judge's, for one game
_Float = TypeVar("_Float", bound=np.floating)
_ADVICE_DEPTH = 3
_CHUNK = 4096  # games at a time, which bounds the memory that their moves take


class Judge(ABC):
    """The value of every move under one set of rules. Get one from `load_judge`.

    Only `move_values` is for users. The other methods take the package's own game structs. A
    subclass sets `rules` and `exact` and implements `state_values`, from which the rest follow.
    """

    rules: Rules
    exact: bool  # whether the values come from a solved table
    name = "table"  # or an estimate's own. Stored results say by this which judge they came from
    file: Path | None = None  # where an estimate's weights came from
    # How `champion` deepens its search: a move is searched to a stage's depth only if it is within
    # that stage's margin of the best. See `search.pruned_action_values`.
    stages: Stages = ()

    def move_values(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Floats:
        """[game, action]: the observer's expected score after each move.

        It is NaN for a masked or illegal move, and so for an observer who is not to move.
        """
        report_answer_key("a judge")
        states = read_states(observations, self.rules, "This judge")
        only = None if masks is None else as_masks(masks, len(states), self.rules, "this judge")
        to_move = moves_next(states)[:, None].repeat(self.rules.actions, axis=1)
        return self.action_values(states, to_move if only is None else to_move & only)

    @abstractmethod
    def state_values(self, states: States) -> NDArray[np.floating]:
        """Internal: V(s) [game], player 0's expected score in unfinished games.

        Each game waits for its roll, as `play` or `begin` leaves it. With open hand it may instead
        be at any point of a round, with both hands rolled.
        """

    def scores(self, states: States) -> Scores:
        """Internal: `state_values` for any games, where a finished one has its result."""
        out: Scores = (states["result"] + 1) / 2
        if len(live := np.flatnonzero(~states["over"])):
            out[live] = self.state_values(copied(states, live))
        return out

    def action_values(self, states: States, only: Flags | None = None) -> Floats:
        """Internal: Q(s, a) [game, action], the mover's expected score after each move.

        It is NaN for an illegal move, for one that the mask `only` [game, action] leaves out, and
        in a game that is over or waits for a roll.
        """
        actions = self.rules.actions
        wanted = np.ones((len(states), actions), np.bool_) if only is None else only
        out = np.full((len(states), actions), np.nan, np.float32)
        for at in range(0, len(states), _CHUNK):
            chunk = states[at : at + _CHUNK]
            afterstates, slots = after_moves(chunk, wanted[at : at + _CHUNK])
            values = for_player(chunk["turn"][slots // actions], self.scores(afterstates))
            out[at : at + _CHUNK].ravel()[slots] = values
        return out

    def searching(self, depth: int = 1) -> Judge:
        """Internal: a judge that improves on this one by searching about `depth` moves ahead.

        Each extra move costs some six times as much. An exact judge returns itself.
        """
        return self

    def adviser(self) -> Judge:
        """Internal: the judge that the coach, the review and `analyze` share, so they agree."""
        return self.searching(_ADVICE_DEPTH)

    def __repr__(self) -> str:
        return f"<Judge ({self.rules}), {'exact' if self.exact else 'an estimate'}>"


def for_player(players: ArrayLike, values: NDArray[_Float]) -> NDArray[_Float]:
    """Convert player 0's values to those of `players`, or back: 1 - v where the player is 1."""
    return np.where(players, 1 - values, values)


def best(values: Floats) -> Floats:
    """The max over actions, on the last axis, ignoring NaN. It is NaN only if all of them are."""
    highest: Floats = values[..., 0]
    for action in range(1, values.shape[-1]):  # far quicker than a reduction along a short axis
        highest = np.fmax(highest, values[..., action])
    return highest
