"""Plays games between any two agents and records them, a batch at a time to bound the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ..agents.base import AgentLike, Opponent
from ..agents.load import as_opponent, first_rules, rules_for
from ..agents.playout import Batch, batches
from ..errors import InputError
from ..files import PathLike, refuse_existing
from ..game.chance import replay_rolls
from ..game.layout import NOBODY, Ints
from ..game.options import RulesLike
from ..game.transitions import copied
from ..judges.base import Judge
from ..judges.find import find_judge, solve_if_quick
from ..oversight import report_agent_query
from .format import GameRecord, write_records

_BATCH_SIZE = 2048
_VALUE_DIGITS = 5
_PROB_DIGITS = 9  # an off-policy estimate divides by these, so small ones need their digits


class Recorded(TypedDict):
    """What `record_games` wrote."""

    games: int
    values: bool  # whether each move has exact values
    estimates: bool  # whether it has a learned judge's instead


def record_games(
    agent: AgentLike,
    opponent: AgentLike,
    path: PathLike,
    *,
    rules: RulesLike | None = None,
    games: int = 1000,
    seed: int = 0,
    values: bool = True,
    estimates: bool = False,
    probabilities: bool = False,
    progress: Callable[[float, float], None] | None = None,
    force: bool = False,
) -> Recorded:
    """Play `games` games, with `agent` as player 0, and write their records to `path`.

    Three options add a number for each action of each move. `values` adds exact values, where the
    rules have a solved table. `estimates` adds a learned judge's where they have none, which is
    slower, and otherwise acts as `values`. `probabilities` adds the behaviour policy.

    It returns a dict with the number of `games`, and whether they got `values` or `estimates`.
    `progress(done, total)` is called once a batch. A file that exists is refused unless `force`.
    """
    refuse_existing(path, force=force)
    game_rules = rules_for(None, first_rules([agent, opponent]) if rules is None else rules)
    players = as_opponent(agent, game_rules), as_opponent(opponent, game_rules)
    for player in players:
        report_agent_query(player.name, player.origin)
    if values or estimates:
        solve_if_quick(game_rules)
    judge = find_judge(game_rules) if values or estimates else None
    if judge and not (judge.exact or estimates):
        judge = None

    def with_progress() -> Iterator[GameRecord]:
        played = play_records(
            *players, games=games, seed=seed, judge=judge, probabilities=probabilities
        )
        for done, record in enumerate(played):
            if progress and done % _BATCH_SIZE == 0:
                progress(done, games)
            yield record

    return {
        "games": write_records(path, with_progress(), force=force),
        "values": judge is not None and judge.exact,
        "estimates": judge is not None and not judge.exact,
    }


def play_records(
    agent: Opponent,
    opponent: Opponent,
    *,
    games: int,
    seed: int,
    judge: Judge | None = None,
    probabilities: bool = False,
) -> Iterator[GameRecord]:
    """Play games and yield their records, with `judge`'s values if one is given.

    `agent` is player 0. The players take turns to start, and every game has dice of its own.
    """
    fingerprints = short_fingerprint(agent), short_fingerprint(opponent)
    for batch in batches(agent.rules, games, seed, size=_BATCH_SIZE):
        log = _MoveLog(judge, (agent, opponent) if probabilities else None)
        batch.play_out((agent, opponent), log)
        states, rolls = batch.states, replay_rolls(batch.states, batch.seeds)
        by_game = zip(states["result"].tolist(), log.by_game(), strict=True)
        for game, (result, moves) in enumerate(by_game):
            yield GameRecord(
                rules=agent.rules,
                first=int(batch.numbers[game] % 2),
                dice=tuple(rolls[game].tolist()),
                players=(agent.name, opponent.name),
                fingerprints=fingerprints,
                judge=judge.name if judge and not judge.exact else None,
                forfeit=bool(states["forfeiter"][game] != NOBODY),
                rewards=(result, -result),
                **moves,
            )


def short_fingerprint(agent: Opponent) -> str | None:
    """Enough of an agent's hash to tell it from another of the same name."""
    fingerprint = agent.fingerprint()
    return fingerprint and fingerprint[:16]


class _MoveLog:
    """A callback for `Batch.play_out` that collects each move's fields of a record."""

    def __init__(self, judge: Judge | None, players: tuple[Opponent, Opponent] | None) -> None:
        self._judge, self._players = judge, players
        self._games: list[Ints] = []
        self._turns: list[dict[str, NDArray[np.number]]] = []

    def __call__(self, batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        turn: dict[str, NDArray[np.number]] = {"actions": actions.copy()}
        if self._judge:
            q_values = self._judge.action_values(copied(batch.states, index)).astype(np.float64)
            key = "values" if self._judge.exact else "estimates"
            turn[key] = q_values.clip(0, 1).round(_VALUE_DIGITS)
        if self._players:
            probs = _behaviour_probs(self._players[seat], batch, index, actions)
            turn["probabilities"] = probs.round(_PROB_DIGITS)
        self._games.append(index)
        self._turns.append(turn)

    def by_game(self) -> Iterator[dict[str, Any]]:
        """For each game, its moves as keyword arguments of `GameRecord`."""
        games = np.concatenate(self._games)
        order, ends = games.argsort(kind="stable"), np.bincount(games).cumsum().tolist()
        columns = {
            key: _as_python(np.concatenate([turn[key] for turn in self._turns])[order])
            for key in self._turns[0]
        }
        for start, end in zip([0, *ends], ends, strict=False):
            yield {key: tuple(column[start:end]) for key, column in columns.items()}


def _behaviour_probs(
    player: Opponent, batch: Batch, index: Ints, actions: Ints
) -> NDArray[np.float64]:
    """[n, action]: the policy that `actions` came from. Each must have a positive probability."""
    probs = player.action_probs(batch, index)
    taken = actions[:, None] == np.arange(probs.shape[1])
    if not (probs * taken).any(axis=1).all():
        raise InputError(
            f"{player.name} made a move to which it gives no probability. An agent that plays at "
            "random needs a probabilities(observations, masks) method that says how it plays."
        )
    return probs


def _as_python(column: NDArray[np.number]) -> list[object]:
    """An array [move] as a list of numbers, or [move, action] as tuples with None for NaN."""
    if column.ndim == 1:
        return list(column.tolist())
    boxed = column.astype(object)
    boxed[np.isnan(column)] = None
    return list(map(tuple, boxed.tolist()))
