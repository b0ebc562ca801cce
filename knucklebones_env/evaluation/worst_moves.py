"""The moves with the most regret in the gap's games, which a card shows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..agents.playout import Batch
from ..game.layout import Floats, Ints
from ..game.state import State, snapshot
from ..judges.base import Judge
from ..results import WorstMove
from .review import advice, is_best, listed, regrets

_WORST_MOVES = 3


class WorstMoves:
    """Keeps the different moves with the most regret, whatever order they come in."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._kept: dict[tuple[float, str], tuple[State, int, Floats | None]] = {}

    def add(
        self, batch: Batch, index: Ints, actions: Ints, lost: Floats, options: Floats | None
    ) -> None:
        """Without `options`, more moves stay, to be valued as `analyze` would."""
        lost = lost if options is None else regrets(options, actions)
        most = _WORST_MOVES * (2 if options is None else 1)
        for k in np.argsort(-lost):
            full = len(self._kept) == most
            if is_best(lost[k]) or (full and -lost[k] > max(self._kept)[0]):
                return
            state, action = snapshot(batch, index[k]), int(actions[k])
            key = -float(lost[k]), repr(_described(state, action))
            self._kept[key] = state, action, None if options is None else options[k]
            self._kept = {key: self._kept[key] for key in sorted(self._kept)[:most]}

    def moves(self) -> list[WorstMove]:
        moves: list[WorstMove] = []
        for state, action, known in self._kept.values():
            options = advice(self._judge, [state])[0] if known is None else known
            if not is_best(lost := regrets(options[None], np.array([action]))[0]):
                moves.append(_described(state, action, listed(options), float(lost)))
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
