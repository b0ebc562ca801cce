"""The gap: 50 minus an agent's percentage score against perfect play.

That equals the mean sum of its regrets in such a game, which has far less noise than its score.
"""

from __future__ import annotations

import logging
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
from .luck import Luck
from .play import BATCH_SIZE, Batch, batches
from .review import is_best, listed, regrets

_WORST_MOVES = 3
_FEWEST_TO_CHECK = 30  # games
_SLACK = 0.02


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
    totals = shortfalls(agent, judge, games, seed, batch_size=batch_size, worst=worst)
    points, low, high = (100 * bound for bound in mean_interval(totals))
    figures = {"points": points, "low": low, "high": high, "games": len(totals)}
    return figures | {"exact": judge.exact, "worst_moves": worst.moves()}


def shortfalls(
    agent: Opponent,
    judge: Judge,
    games: int,
    seed: int,
    *,
    batch_size: int = BATCH_SIZE,
    worst: _WorstMoves | None = None,
) -> NDArray[np.float64]:
    """[game]: numbers whose mean is the gap, from games against best play by `judge`.

    They are the agent's regrets, added up. An estimate falls short by the regrets of the moves that
    it takes for the best, so it searches every close choice of the agent's. Its opponent only
    steers the games, and searches less.

    An estimate of open hand is too rough for that: its errors would pass for regrets, and add up to
    more than there is to lose. So there the champion plays in full, and they are what the agent's
    luck-adjusted results fall short of a draw.
    """
    by_result = judge.rules.open_hand and not judge.exact
    deep, shallow = judge.stages, judge.stages[:1]
    players = agent, Valued("perfect", judge, stages=deep if by_result else shallow)

    results: list[NDArray[np.float64]] = []  # what each game's result falls short of a draw

    def play(batch: Batch) -> NDArray[np.float64]:
        totals, luck = np.zeros(len(batch)), Luck(judge, batch, players) if by_result else None

        def watch(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
            if luck:
                luck(batch, seat, index, actions)
            if seat == 0 and (worst or not by_result):
                states = copied(batch.states, index)
                options = staged_options(judge, states, shallow if by_result else deep)[0]
                given_up = regrets(options, actions)
                totals[index] += given_up
                if worst:
                    worst.add(batch, index, actions, options, given_up)

        batch.play_out(players, watch)
        results.append(-batch.states["result"] / 2)
        return luck.net + results[-1] if luck else totals

    found = np.concatenate(list(map(play, batches(agent.rules, games, seed, size=batch_size))))
    if not judge.exact:
        _warn_if_belied(found, np.concatenate(results))
    return found


def _warn_if_belied(estimates: NDArray[np.float64], results: NDArray[np.float64]) -> None:
    """Under a sound judge the two differ by luck alone, which averages out."""
    apart = estimates - results
    if len(apart) >= _FEWEST_TO_CHECK and (
        abs(apart.mean()) > _SLACK + 4 * apart.std(ddof=1) / len(apart) ** 0.5
    ):
        logging.getLogger("knucklebones_env").warning(
            f"The estimated gap is {100 * estimates.mean():.1f} points, but the results of the "
            f"same games put it near {100 * results.mean():.0f}. This judge is too rough to trust. "
            "Learn it again with more total_steps."
        )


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
