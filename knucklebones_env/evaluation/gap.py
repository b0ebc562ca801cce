"""The gap: 50 minus an agent's percentage score against perfect play.

That equals the mean sum of its regrets in such a game, which has far less noise than its score.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game.model import copied
from ..game.snapshot import snapshot
from ..game.state import Floats, Ints
from ..judges.base import Judge
from ..judges.lookup import require_judge
from ..judges.search import staged_options
from ..opponents.base import Opponent
from ..opponents.lookup import as_opponent, rules_for
from ..opponents.valued import Valued
from .intervals import mean_interval
from .play import BATCH_SIZE, Batch, batches
from .review import is_best, listed, regrets

_WORST_MOVES = 3


def gap(
    agent: Any, *, rules: Mapping[str, Any] | None = None, games: int = 1000, seed: int = 0
) -> dict[str, Any]:
    """An agent's gap by itself: `points`, `low`, `high`, `games` and `exact`.

    `agent` and `rules` are as `evaluate` takes them. The agent is asked for its moves in `games`
    games, and for nothing else.
    """
    chosen = rules_for(agent, rules)
    found = measure_gap(as_opponent(agent, chosen), require_judge(chosen), games, seed)
    del found["worst_moves"]
    return found


def measure_gap(
    agent: Opponent, judge: Judge, games: int, seed: int, batch_size: int = BATCH_SIZE
) -> dict[str, Any]:
    """What `gap` gives, and the agent's `worst_moves` in those games."""
    worst = _WorstMoves()
    totals = summed_regrets(agent, judge, games, seed, batch_size=batch_size, worst=worst)
    points, low, high = (100 * bound for bound in mean_interval(totals))
    figures = {"points": points, "low": low, "high": high, "games": len(totals)}
    return figures | {"exact": judge.exact, "worst_moves": worst.moves()}


def summed_regrets(
    agent: Opponent,
    judge: Judge,
    games: int,
    seed: int,
    *,
    batch_size: int = BATCH_SIZE,
    worst: _WorstMoves | None = None,
) -> NDArray[np.float64]:
    """[game]: the agent's regrets added up, against best play by `judge`. Starters alternate.

    An estimate falls short by the regrets of the moves that it takes for the best, so it searches
    every close choice of the agent's. Its opponent only steers the games, and searches less.
    """
    schedule = batches(agent.rules, games, seed, size=batch_size)
    parts: list[NDArray[np.float64]] = []
    opponent = Valued("perfect", judge, stages=judge.stages[:1])

    def add_regrets(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        if seat == 0:
            options = staged_options(judge, copied(batch.states, index), judge.stages)[0]
            given_up = regrets(options, actions)
            parts[-1][index] += given_up
            if worst:
                worst.add(batch, index, actions, options, given_up)

    for batch in schedule:
        parts.append(np.zeros(len(batch)))
        batch.play_out((agent, opponent), add_regrets)
    return np.concatenate(parts)


class _WorstMoves:
    """Keeps the different moves with the most regret, whatever order they come in."""

    def __init__(self) -> None:
        self._kept: dict[tuple[float, str], dict[str, Any]] = {}

    def add(self, batch: Batch, index: Ints, actions: Ints, options: Floats, lost: Floats) -> None:
        for k in np.argsort(-lost):
            full = len(self._kept) == _WORST_MOVES
            if is_best(lost[k]) or (full and -lost[k] > max(self._kept)[0]):
                return
            state, rules = snapshot(batch, index[k]), batch.rules
            move = {
                "position": state.position,
                "die": None if rules.open_hand else state.hands[0][0],
                "hands": [list(hand) for hand in state.hands] if rules.open_hand else None,
                "purses": [list(purse) for purse in state.purses] if rules.betting else None,
                "games_left": state.games_left if rules.betting else None,
                "starts_next": state.starts_next,
                "action": int(actions[k]),
                "values": list(listed(options[k])),
                "regret": round(100 * float(lost[k]), 3),
            }
            self._kept[-float(lost[k]), repr(move)] = move
            self._kept = dict(sorted(self._kept.items())[:_WORST_MOVES])

    def moves(self) -> list[dict[str, Any]]:
        return list(self._kept.values())
