"""The luck in a match's games: a control variate, which a luck-adjusted score subtracts.

A roll's luck is V(after the roll) - E[V(after any roll)], so its mean is zero under any V. This is
the idea of MIVAT (White and Bowling, 2009).

Two refinements, both of mean zero, cut the variance further between imperfect players. Where a
player is cheap to query, such as `greedy`, each face is valued by the move that it would make, and
not by the best one. And `net_luck` adds an interaction term. Both are for the variations alone, as
the classic card is frozen without them.
"""

from __future__ import annotations

import numpy as np

from ..agents.base import Opponent, games_of
from ..agents.playout import Batch
from ..agents.scripted import Expectimax
from ..game.branches import after_moves, after_sampled_rolls, dice_due
from ..game.layout import Floats, Ints, States
from ..game.state import openings
from ..game.transitions import copied
from ..judges.base import Judge
from .review import roll_luck

_MAX_QUERIED_DEPTH = 2
_MIN_GAMES_TO_FIT = 200  # games


class Luck:
    """A callback for `Batch.play_out`, which adds up the luck of every roll, from player 0's side.

    `net` [game] is the sum of luck, and `interaction` [game] that of luck * (2 V - 1), where V is
    the value before the roll.
    """

    def __init__(self, judge: Judge, batch: Batch, players: tuple[Opponent, Opponent]) -> None:
        self._judge, self._players, starters = judge, players, batch.numbers % 2
        starts = openings(batch.rules)
        # Each game as its last move left it, before any roll.
        self._unrolled = copied(starts, starters)
        # Starting counts as luck too. It cancels over each two games, but would add variance.
        first_move_edge = np.float32(_starters_value(judge, starts[:1]) - 0.5)
        self.net: Floats = np.where(starters, -first_move_edge, first_move_edge)
        self.interaction = np.zeros_like(self.net)

    def __call__(self, batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        rolled = index[dice_due(self._unrolled)[index] > 0]
        before, after = copied(self._unrolled, rolled), copied(batch.states, rolled)
        player, rules = self._players[seat], batch.rules

        def moves_by_face(each_face: States) -> Ints:
            """The move that was made for the face that came, and the player's for the others."""
            own_streams = each_face["die"].astype(np.uint64)  # shared ties would add bias
            each_face["choice_stream"] = after["choice_stream"].repeat(rules.faces) + own_streams
            games = games_of(rules, each_face)
            moves = player.choose(games, games.all_indices)
            moves[rules.faces * np.arange(len(after)) + after["die"] - 1] = actions
            return moves

        # A face that leads a player into a mistake is bad luck too, where it is cheap to ask.
        cheap = isinstance(player, Expectimax) and player.depth <= _MAX_QUERIED_DEPTH
        policy = moves_by_face if cheap and not rules.classic else None
        luck, value = roll_luck(self._judge, before, after, after["dice_stream"], policy)
        self.net[rolled] += -luck if seat else luck
        # Both factors change sign with the seat. Open hand's value is sampled along with its luck.
        if not (rules.classic or rules.open_hand):
            self.interaction[rolled] += luck * (2 * value - 1)

        taken = actions[:, None] == np.arange(rules.actions)
        moved, slots = after_moves(copied(batch.states, index), taken)
        self._unrolled[index[slots // rules.actions]] = moved


def net_luck(net: Floats, interaction: Floats, scores: Floats) -> Floats:
    """[game]: player 0's luck minus the other's, as `net` + beta * `interaction`.

    The better player gains more from luck when behind than a judge expects, and less when ahead.
    beta is the least-squares slope of `scores` - `net` on `interaction`. It is cross-fitted: each
    half of the games uses the other half's, which adds no bias.
    """
    luck = net.copy()
    if len(scores) >= _MIN_GAMES_TO_FIT and interaction.any():
        residuals, first = scores - luck, np.arange(len(scores)) // 2 % 2 == 0
        for half in (first, ~first):
            x = interaction[~half] - interaction[~half].mean()
            luck[half] += interaction[half] * (x @ residuals[~half]) / (x @ x + 1e-6)
    return luck


def _starters_value(judge: Judge, opening: States) -> float:
    seeds = np.zeros(1, np.uint64)
    if judge.rules.open_hand:
        return float(judge.scores(opening)[0])
    return float(roll_luck(judge, opening, after_sampled_rolls(opening, seeds, 1), seeds)[1][0])
