"""The moves with the most regret in the gap's games, which a card shows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..agents.playout import Batch
from ..game.layout import Floats, Ints
from ..game.state import State, snapshot
from ..judges.base import Judge
from ..results import WorstMove
from .review import advice, as_tuple, is_best, regrets

_WORST_MOVES = 3


class WorstMoves:
    """Keeps the three distinct moves with the most regret, whatever order they come in."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._kept: dict[tuple[float, str], tuple[State, int, Floats | None]] = {}

    def add(
        self,
        batch: Batch,
        index: Ints,
        actions: Ints,
        move_regrets: Floats,
        action_values: Floats | None,
    ) -> None:
        """Consider the `actions` [n] of the games `index`, before they are played.

        Without `action_values` the regrets are rough, so twice as many moves are kept, and `moves`
        values them as `analyze` would.
        """
        move_regrets = move_regrets if action_values is None else regrets(action_values, actions)
        capacity = _WORST_MOVES * (2 if action_values is None else 1)
        for k in np.argsort(-move_regrets):
            full = len(self._kept) == capacity
            if is_best(move_regrets[k]) or (full and -move_regrets[k] > max(self._kept)[0]):
                return
            state, action = snapshot(batch, index[k]), int(actions[k])
            key = -float(move_regrets[k]), repr(_described(state, action))
            self._kept[key] = state, action, None if action_values is None else action_values[k]
            self._kept = {key: self._kept[key] for key in sorted(self._kept)[:capacity]}

    def moves(self) -> list[WorstMove]:
        moves: list[WorstMove] = []
        for state, action, stored in self._kept.values():
            action_values = advice(self._judge, [state])[0] if stored is None else stored
            if not is_best(move_regrets := regrets(action_values[None], np.array([action]))[0]):
                moves.append(
                    _described(state, action, as_tuple(action_values), float(move_regrets))
                )
        return sorted(moves, key=lambda move: -move["regret"])[:_WORST_MOVES]


def _described(
    state: State, action: int, values: Sequence[float | None] = (), regret: float = 0.0
) -> WorstMove:
    rules = state.rules
    return {
        "position": state.position,
        "die": None if rules.open_hand else state.hands[0][0],
        "hands": [list(hand) for hand in state.hands] if rules.open_hand else None,
        "purses": [list(purse) for purse in state.purses] if rules.betting else None,
        "games_left": state.games_left if rules.betting else None,
        "starts_next": state.starts_next,
        "action": action,
        "values": list(values),
        "regret": round(100 * regret, 3),
    }
