"""The gap: 50 minus an agent's percentage score against perfect play.

That equals the mean sum of its regrets in such a game, which has far less noise than its score.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.base import Opponent
from ..agents.external.meter import Meter
from ..agents.load import as_opponent, rules_for
from ..agents.playout import BATCH_SIZE, Batch, batches
from ..agents.valued import Valued
from ..game.layout import Floats, Ints, States
from ..game.state import snapshot
from ..game.transitions import copied
from ..judges.base import Judge
from ..judges.find import require_judge
from ..judges.search import against_rivals
from .intervals import mean_interval
from .luck import Luck
from .questions import moves_a_game
from .review import is_best, listed, regrets

_WORST_MOVES = 3
_FEWEST_TO_CHECK = 30  # games
_SLACK = 0.02
_DEPTH = 3  # of an estimate's search
_NEAR_THE_JUDGE = 0.0025  # a gap so small that it takes one stage more to tell
_log = logging.getLogger("knucklebones_env")


def gap(
    agent: Any, *, rules: Mapping[str, Any] | None = None, games: int = 1000, seed: int = 0
) -> dict[str, Any]:
    """An agent's gap by itself: `points`, `low`, `high`, `games` and `exact`.

    `agent` and `rules` are as `evaluate` takes them. The agent is asked for its moves in `games`
    games, and for nothing else.
    """
    chosen = rules_for(agent, rules)
    with Meter(lambda _: round(games * moves_a_game(chosen)), "To ask fewer, set games.").running():
        found = measure_gap(as_opponent(agent, chosen), require_judge(chosen), games, seed)
    del found["worst_moves"]
    return found


def measure_gap(
    agent: Opponent, judge: Judge, games: int, seed: int, batch_size: int = BATCH_SIZE
) -> dict[str, Any]:
    """What `gap` gives, and the agent's `worst_moves` in those games."""
    totals, worst = shortfalls(agent, judge, games, seed, batch_size)
    mean, low, high = mean_interval(totals)
    if mean < 0:  # only an estimate can be, and no gap is
        if high < -_NEAR_THE_JUDGE:
            _log.warning(
                f"{agent.name} beats the champion by {-100 * mean:.1f} points, so this judge "
                "cannot tell its gap, which is given as 0."
            )
        mean, low, high = 0.0, 0.0, high - mean
    points, low, high = 100 * mean, 100 * low, 100 * high
    figures = {"points": points, "low": low, "high": high, "games": len(totals)}
    return figures | {"exact": judge.exact, "worst_moves": worst.moves()}


def goes_by_result(judge: Judge) -> bool:
    """Whether its gap comes from results against the champion, and so is only a lower bound."""
    return judge.rules.open_hand and not judge.exact


def shortfalls(
    agent: Opponent, judge: Judge, games: int, seed: int, batch_size: int = BATCH_SIZE
) -> tuple[NDArray[np.float64], _WorstMoves]:
    """[game]: numbers whose mean is the gap, from games against best play; and the worst moves.

    The numbers are the agent's regrets, added up. Its opponent only steers the games, and so under
    an estimate it searches less.

    An estimate of open hand is too rough for that: its errors would pass for regrets, and add up to
    more than there is to lose. So there the champion plays in full, and the numbers are what the
    agent's luck-adjusted results fall short of a draw.
    """
    by_result = goes_by_result(judge)
    players = agent, gap_opponent(judge)

    def play(batch: Batch, depth: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        totals, luck = np.zeros(len(batch)), Luck(judge, batch, players) if by_result else None

        def watch(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
            if luck:
                luck(batch, seat, index, actions)
            if seat == 0:
                stages = against_rivals(judge, copied(batch.states, index), actions, depth)
                totals[index] += settled_regrets(stages, actions)
                worst.add(batch, index, actions, stages[-1])

        batch.play_out(players, watch)
        results = -batch.states["result"] / 2  # what each falls short of a draw
        return luck.net + results if luck else totals, results

    for depth in [0] if judge.exact else [1] if by_result else [_DEPTH, _DEPTH + 1]:
        worst, some = _WorstMoves(), batches(agent.rules, games, seed, size=batch_size)
        found, results = np.concatenate([play(batch, depth) for batch in some], axis=1)
        if found.mean() > _NEAR_THE_JUDGE:
            break
    if not judge.exact:
        _warn_if_belied(found, results)
    return found, worst


def gap_opponent(judge: Judge) -> Opponent:
    return Valued("perfect", judge, stages=judge.stages[: None if goes_by_result(judge) else 1])


def move_regrets(judge: Judge, states: States, actions: Ints) -> Floats:
    """What each move adds to the gap, for games that are played outside `shortfalls`."""
    depth = 0 if judge.exact else _DEPTH
    return settled_regrets(against_rivals(judge, states, actions, depth), actions)


def settled_regrets(stages: list[Floats], actions: Ints) -> Floats:
    """Where the regrets of `actions` tend, given the moves' values after each stage of a search.

    An estimate errs by about what the moves that it takes for the best give away, and each stage
    halves that. So what is left after the last one is about what it changed, which counts twice.
    """
    last = regrets(stages[-1], actions)
    return 2 * last - regrets(stages[-2], actions) if len(stages) > 1 else last


def _warn_if_belied(estimates: NDArray[np.float64], results: NDArray[np.float64]) -> None:
    """Under a sound judge the two differ by luck alone, which averages out."""
    apart = estimates - results
    if len(apart) >= _FEWEST_TO_CHECK and (
        abs(apart.mean()) > _SLACK + 4 * apart.std(ddof=1) / len(apart) ** 0.5
    ):
        _log.warning(
            f"The estimated gap is {100 * estimates.mean():.1f} points, but the results of the "
            f"same games put it near {100 * results.mean():.0f}. This judge is too rough to trust. "
            "Learn it again with more total_steps."
        )


class _WorstMoves:
    """Keeps the different moves with the most regret, whatever order they come in."""

    def __init__(self) -> None:
        self._kept: dict[tuple[float, str], dict[str, Any]] = {}

    def add(self, batch: Batch, index: Ints, actions: Ints, options: Floats) -> None:
        lost = regrets(options, actions)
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
