"""Regret: what a move gives up against the best one. Summed over a game, it is the gap."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.batch import Games
from ..game.chance import unrelated_seeds
from ..game.position import Start
from ..game.state import Floats, Ints
from ..opponents.base import Opponent
from ..opponents.valued import Valued
from ..solver.values import Values, best, move_values


def regrets(options: Floats, actions: Ints) -> Floats:
    """What each action gives up, given every row's value. An illegal one forfeits, and so all."""
    inside = (actions >= 0) & (actions < options.shape[1])
    taken = options[np.arange(len(actions)), np.where(inside, actions, 0)]
    given_up: Floats = best(options) - np.where(inside, np.nan_to_num(taken), 0)
    return given_up


def summed_regrets(agent: Opponent, values: Values, games: int, seed: int) -> NDArray[np.float64]:
    """[game]: the agent's regrets added up, against best play by `values`. Starters alternate.

    With exact values, 100 times the mean is the gap in points.
    """
    batch = Games(agent.rules, games)
    batch.seed(unrelated_seeds(seed, games))
    for first in range(2):
        batch.reset(np.arange(first, games, 2), Start(first))
    rival, totals = Valued("perfect", agent.rules, None, values), np.zeros(games)
    while not batch.states["over"].all():
        index = batch.to_move(1)
        batch.step(rival.choose(batch, index), index)
        index = batch.to_move(0)
        options = move_values(values, *values.duels.of_movers(batch.states, index))
        actions = agent.choose(batch, index)
        totals[index] += regrets(options, actions)
        batch.step(actions, index)
    return totals
