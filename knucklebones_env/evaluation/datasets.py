"""Records of games between any two agents, made a batch at a time so that memory stays flat."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..files import PathLike
from ..game.chance import rolls_so_far
from ..game.state import NOBODY, Ints
from ..opponents.base import Opponent
from ..opponents.lookup import as_opponent
from ..solver.table import MissingTableError, Table
from ..solver.values import Values, move_values
from .card import rules_for
from .play import Batch, batches
from .records import GameRecord, write_records

_BATCH_SIZE = 2048


def record_games(
    agent: Any,
    opponent: Any,
    path: PathLike,
    *,
    rules: Mapping[str, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    values: bool = True,
    progress: Callable[[float, float], None] | None = None,
) -> dict[str, Any]:
    """Play and write `games` games. Each move gets exact values if `values` and the table allow."""
    chosen = rules_for(agent, rules)
    players = as_opponent(agent, chosen), as_opponent(opponent, chosen)
    table = None
    if values and chosen.classic:
        with suppress(MissingTableError):
            table = Table.open(chosen.faces)

    def reported() -> Iterator[GameRecord]:
        for done, record in enumerate(play_records(*players, games=games, seed=seed, values=table)):
            if progress and done % _BATCH_SIZE == 0:
                progress(done, games)
            yield record

    return {"games": write_records(path, reported()), "values": table is not None}


def play_records(
    agent: Opponent, opponent: Opponent, *, games: int, seed: int, values: Values | None = None
) -> Iterator[GameRecord]:
    """`agent` is player 0. Starters alternate, and every game has dice of its own."""
    for batch in batches(agent.rules, games, seed, size=_BATCH_SIZE):
        log = _Log(len(batch), values)
        batch.play_out((agent, opponent), log)
        states, rolls = batch.states, rolls_so_far(batch.states, batch.seeds)
        for game, result in enumerate(states["result"].tolist()):
            yield GameRecord(
                rules=agent.rules,
                first=int(batch.numbers[game] % 2),
                dice=tuple(rolls[game].tolist()),
                actions=tuple(log.actions[game]),
                players=(agent.name, opponent.name),
                forfeit=bool(states["forfeiter"][game] != NOBODY),
                rewards=(result, -result),
                values=None if values is None else tuple(log.values[game]),
            )


class _Log:
    def __init__(self, games: int, source: Values | None) -> None:
        self._source = source
        self.actions: list[list[int]] = [[] for _ in range(games)]
        self.values: list[list[tuple[float | None, ...]]] = [[] for _ in range(games)]

    def __call__(self, batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        for game, action in zip(index.tolist(), actions.tolist(), strict=True):
            self.actions[game].append(action)
        if self._source is not None:
            found = move_values(self._source, *self._source.duels.of_movers(batch.states, index))
            rounded = found.astype(np.float64).round(5).astype(object)
            rounded[np.isnan(found)] = None
            for game, row in zip(index.tolist(), rounded.tolist(), strict=True):
                self.values[game].append(tuple(row))
