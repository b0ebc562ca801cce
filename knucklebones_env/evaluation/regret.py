"""Regret: what a move gives up against the best one. Summed over a game, it is the gap."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.state import Floats, Ints
from ..opponents.base import Opponent
from ..opponents.valued import Valued
from ..solver.values import Values, best, move_values
from .play import BATCH_SIZE, Batch, batches


def regrets(options: Floats, actions: Ints) -> Floats:
    """What each action gives up, given every row's value. An illegal one forfeits, and so all."""
    inside = (actions >= 0) & (actions < options.shape[1])
    taken = options[np.arange(len(actions)), np.where(inside, actions, 0)]
    given_up: Floats = best(options) - np.where(inside, np.nan_to_num(taken), 0)
    return given_up


def summed_regrets(
    agent: Opponent, values: Values, games: int, seed: int, *, batch_size: int = BATCH_SIZE
) -> NDArray[np.float64]:
    """[game]: the agent's regrets added up, against best play by `values`. Starters alternate.

    With exact values, 100 times the mean is the gap in points.
    """
    schedule, totals = batches(agent.rules, games, seed, size=batch_size), np.zeros(games)

    def add_regrets(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        if seat == 0:
            options = move_values(values, *values.duels.of_movers(batch.states, index))
            totals[batch.numbers[index]] += regrets(options, actions)

    for batch in schedule:
        batch.play_out((agent, Valued("perfect", agent.rules, None, values)), add_regrets)
    return totals
