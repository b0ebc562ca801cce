"""The gap: 50 minus an agent's percentage score against perfect play.

That equals the mean sum of its regrets in such a game, which has far less noise than its score.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.base import Opponent
from ..agents.external.meter import Meter
from ..agents.load import as_opponent, rules_for
from ..agents.playout import BATCH_SIZE, Batch, batches
from ..errors import log
from ..game.layout import Floats, Ints
from ..game.state import State, snapshot
from ..judges.base import Judge
from ..judges.find import require_judge
from ..judges.learned import RoundJudge
from .intervals import mean_interval
from .questions import moves_a_game
from .referee import DEPTH, referee
from .review import advice, is_best, listed, regrets

_WORST_MOVES = 3
_FEWEST_TO_CHECK = 30  # games
_SLACK = 0.02
_NEAR_THE_JUDGE = 0.0025  # a gap so small that it takes one stage more to tell


def gap(
    agent: Any, *, rules: Mapping[str, Any] | None = None, games: int = 1000, seed: int = 0
) -> dict[str, Any]:
    """An agent's gap by itself: `points`, `low`, `high`, `games`, `exact`, `judge` and `forfeits`.

    `agent` and `rules` are as `evaluate` takes them. The agent is asked for its moves in `games`
    games, and for nothing else. `forfeits` counts those that it lost by an illegal move.
    """
    chosen = rules_for(agent, rules)
    with Meter(lambda _: round(games * moves_a_game(chosen)), "To ask fewer, set games.").running():
        found = measure_gap(as_opponent(agent, chosen), require_judge(chosen), games, seed)
        del found["worst_moves"]
    if forfeits := found["forfeits"]:
        log.warning(
            f"The agent forfeited {forfeits:,} of {found['games']:,} games by an illegal move. "
            "Each counts as a loss, and so widens its gap."
        )
    return found


def measure_gap(
    agent: Opponent, judge: Judge, games: int, seed: int, batch_size: int = BATCH_SIZE
) -> dict[str, Any]:
    """What `gap` gives, and the agent's `worst_moves` in those games."""
    totals, worst, forfeits = shortfalls(agent, judge, games, seed, batch_size)
    mean, low, high = mean_interval(totals)
    if mean < 0:  # only an estimate can be, and no gap is
        if high < -_NEAR_THE_JUDGE:
            log.warning(
                f"{agent.name} beats its judge's own play by {-100 * mean:.1f} points, so the "
                "judge cannot tell its gap, which is given as 0."
            )
        mean, low, high = 0.0, 0.0, high - mean
    points, low, high = 100 * mean, 100 * low, 100 * high
    figures: dict[str, Any] = {"points": points, "low": low, "high": high, "games": len(totals)}
    figures |= {"exact": judge.exact, "judge": judge.name, "forfeits": forfeits}
    return figures | {"worst_moves": worst.moves()}


def shortfalls(
    agent: Opponent, judge: Judge, games: int, seed: int, batch_size: int = BATCH_SIZE
) -> tuple[NDArray[np.float64], _WorstMoves, int]:
    """[game]: the agent's regrets against best play, added up; its worst moves; its forfeits."""

    def play(batch: Batch, depth: int) -> tuple[NDArray[Any], ...]:
        totals, judging = np.zeros(len(batch)), referee(judge, batch, depth)

        def watch(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
            if seat == 0:
                lost, options = judging.regrets(index, actions)
                totals[index] += lost
                worst.add(batch, index, actions, lost, options)

        batch.play_out((agent, judging.opponent), watch)
        short_of_a_draw = -batch.states["result"] / 2
        return totals, short_of_a_draw, batch.states["forfeiter"] == 0

    for depth in [DEPTH] if judge.exact or isinstance(judge, RoundJudge) else [DEPTH, DEPTH + 1]:
        worst, some = _WorstMoves(judge), batches(agent.rules, games, seed, size=batch_size)
        found, results, forfeits = np.concatenate([play(batch, depth) for batch in some], axis=1)
        if found.mean() > _NEAR_THE_JUDGE:
            break
    if not judge.exact:
        _warn_if_belied(found, results)
    return found, worst, int(forfeits.sum())


def _warn_if_belied(estimates: NDArray[np.float64], results: NDArray[np.float64]) -> None:
    """Under a sound judge the two differ by luck alone, which averages out."""
    apart = estimates - results
    if len(apart) >= _FEWEST_TO_CHECK and (
        abs(apart.mean()) > _SLACK + 4 * apart.std(ddof=1) / len(apart) ** 0.5
    ):
        log.warning(
            f"The estimated gap is {100 * estimates.mean():.1f} points, but the results of the "
            f"same games put it near {100 * results.mean():.0f}. This judge is too rough to trust. "
            "Learn it again with more total_steps."
        )


class _WorstMoves:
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

    def moves(self) -> list[dict[str, Any]]:
        moves: list[dict[str, Any]] = []
        for state, action, known in self._kept.values():
            options = advice(self._judge, [state])[0] if known is None else known
            if not is_best(lost := regrets(options[None], np.array([action]))[0]):
                figures = {"values": list(listed(options)), "regret": round(100 * float(lost), 3)}
                moves.append(_described(state, action) | figures)
        return sorted(moves, key=lambda move: -move["regret"])[:_WORST_MOVES]


def _described(state: State, action: int) -> dict[str, Any]:
    """The arguments of `analyze`, and the action."""
    rules = state.rules
    return {
        "position": state.position,
        "die": None if rules.open_hand else state.hands[0][0],
        "hands": [list(hand) for hand in state.hands] if rules.open_hand else None,
        "purses": [list(purse) for purse in state.purses] if rules.betting else None,
        "games_left": state.games_left if rules.betting else None,
        "starts_next": state.starts_next,
        "action": action,
    }
