"""The search of a round, as a judge. What it finds depends on the position and the nodes alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.branches import after_moves, dice_due
from ...game.layout import STRUCT, Flags, Floats, Ints, States
from ...game.transitions import copied
from ...networks.piece_net.net import PieceNet, RoundNets
from ..base import Judge, Scores, for_player
from .alpha_beta import NO_MOVE, WIN, Work
from .deepening import TASK, deepen
from .rolls import weighted_rolls

_NODES_A_CALL = 2**22  # Python sees Ctrl-C between calls
_GROWTH = 1.4  # of a search, for each die, beyond the growth in the hands that may be left
_HANDS, _FEWEST_SEARCHED = 1020, 128  # rolls that `expected` averages a round's start over
_LEAST_DOUBT = 0.02  # the net is sometimes sure and wrong


class Found(NamedTuple):
    scores: Scores  # player 0's
    moves: Ints  # a best move of each game; NO_MOVE where nobody can move
    settled: Flags  # whether the search reached the round's end in every line


class Rolled(NamedTuple):
    means: Scores  # [game]: player 0's value before the roll. Noise can take it beyond 0 or 1
    states: States  # after the rolls that were searched
    games: Ints  # which game each of those is
    scores: Scores  # and what its search found


def likely_nodes(states: States) -> NDArray[np.float64]:
    """Roughly, what it takes to search each round to its end."""
    hands = states["hands"].reshape(len(states), 2 * states["hands"].shape[-1])
    nodes: NDArray[np.float64] = (hands + 1.0).prod(axis=1) * _GROWTH ** hands.sum(axis=1)
    return nodes


class RoundSearch(Judge):
    """Searches down to the net's value of the round's end, if `nodes` are enough for that.

    Otherwise it stops at the net's value of a round in progress, within `short` nodes if those are
    given. Threads may share it.
    """

    exact = False

    def __init__(self, net: PieceNet | RoundNets, nodes: int, short: int | None = None) -> None:
        self.rules, self.nodes, self._short, self._net = net.rules, nodes, short or nodes, net
        self._parts = (net.ends, net.within) if isinstance(net, RoundNets) else (net, net)
        self.searched = 0  # nodes so far

    def best(self, states: States) -> Found:
        """The value and a best move. A game that is over, or waits for a roll, is not searched."""
        scores, moves = _scores(self._net.rewards(states)), np.full(len(states), NO_MOVE)
        ready, settled = in_round(states), np.ones(len(states), np.bool_)
        some = copied(states, ready)
        tasks = self._tasks(some, scores[ready])
        self._run(some, tasks, np.arange(len(some)))
        scores[ready], moves[ready] = _found_scores(some, tasks), tasks["move"]
        settled[ready] = tasks["horizon"] == 0
        if len(lost := ready[tasks["move"] == NO_MOVE]):  # the opponent may yet go wrong
            moves[lost] = self._likeliest(copied(states, lost))
        return Found(scores, moves, settled)

    def options(self, states: States, only: Flags | None = None) -> Floats:
        values, regrets = self.regrets(states, only)
        return (values[:, None] - regrets).astype(np.float32)

    def regrets(
        self, states: States, only: Flags | None = None, margin: float = 1
    ) -> tuple[Scores, Scores]:
        """The mover's value, and [game, action] what each move gives up, or NaN as in `options`.

        Every move is searched to the horizon that `best` reaches, and so the two agree. One that
        gives up more than `margin` is NaN too, which is far quicker to find.
        """
        actions, ready = self.rules.actions, in_round(states)
        roots = copied(states, ready)
        wanted = np.ones((len(ready), actions), np.bool_) if only is None else only[ready]
        moved, slots = after_moves(roots, wanted)
        # Each position, and then its moves.
        games = slots // actions
        firsts = np.arange(len(roots)) + np.searchsorted(games, np.arange(len(roots)))
        places = np.arange(len(moved)) + games + 1
        both = np.empty(len(roots) + len(moved), STRUCT)
        both[firsts], both[places] = roots, moved
        tasks = self._tasks(both, _scores(self._net.rewards(both)))
        tasks["follows"][places], tasks["dice"][places] = 1, tasks["dice"][firsts][games] - 1
        self._run(both, tasks, firsts, int(2 * WIN * margin))
        values, regrets = np.full(len(states), np.nan), np.full((len(states), actions), np.nan)
        values[ready] = (tasks["value"][firsts] / WIN + 1) / 2
        after = for_player(roots["turn"][games], _found_scores(moved, tasks[places]))
        regrets[ready[games], slots % actions] = values[ready[games]] - after
        return values, np.where(regrets > margin, np.nan, regrets)

    def expected(self, states: States) -> Scores:
        scores, waiting = self.best(states).scores, np.flatnonzero(dice_due(states))
        seeds = np.zeros(len(waiting), np.uint64)
        quick = RoundSearch(self._net, max(1, self.nodes // _FEWEST_SEARCHED))
        effort = _FEWEST_SEARCHED**2 * quick.nodes
        rolled = quick.before_rolls(copied(states, waiting), seeds, _HANDS, effort)
        scores[waiting] = rolled.means.clip(0, 1)
        return scores

    def before_rolls(
        self, states: States, seeds: NDArray[np.uint64], hands: int, effort: int
    ) -> Rolled:
        """The net's mean over the next rolls, corrected by its errors on those that are searched.

        `hands` is the size of a sample of rolls. Where a search takes n nodes, sqrt(effort / n) are
        searched, and at least one: the likely and the doubtful more often, and so with less weight.
        """
        rolled, probs = weighted_rolls(states, self.rules.faces, seeds, hands)
        real, (guesses, costs) = probs > 0, np.zeros((2, *probs.shape))
        guesses[real], costs[real] = _scores(self._net.rewards(rolled)), likely_nodes(rolled)
        counts = np.sqrt(effort / (probs * costs).sum(axis=1, keepdims=True).clip(1, self.nodes))
        shares = probs * np.sqrt(guesses * (1 - guesses) + _LEAST_DOUBT)
        shares *= counts.clip(1) / shares.sum(axis=1, keepdims=True)
        # Systematic sampling: a roll is taken where the running total passes a whole number.
        offsets = (seeds[:, None] % 1000 + 0.5) / 1000
        taken = np.diff(np.floor(offsets + shares.cumsum(axis=1)), prepend=0) > 0
        some, games = copied(rolled, np.flatnonzero(taken[real])), np.nonzero(taken)[0]
        tasks = self._tasks(some, guesses[taken])
        self._run(some, tasks, np.arange(len(some)))
        scores = _found_scores(some, tasks)
        errors = (scores - guesses[taken]) * probs[taken] / shares[taken].clip(0, 1)
        means = (probs * guesses).sum(axis=1) + np.bincount(games, errors, len(states))
        return Rolled(means, some, games, scores)

    def _tasks(self, states: States, guesses: Scores) -> NDArray[np.void]:
        tasks = np.zeros(len(states), TASK)
        tasks["dice"] = states["hands"].sum(axis=(1, 2))
        tasks["hopeful"] = likely_nodes(states) <= 0.75 * self.nodes
        tasks["nodes"] = np.where(tasks["hopeful"], self.nodes, self._short)
        tasks["value"] = WIN * (2 * for_player(states["turn"], guesses) - 1)
        return tasks

    def _run(self, states: States, tasks: NDArray[np.void], firsts: Ints, margin: int = 0) -> None:
        """`firsts` are the tasks that follow no other."""
        if len(tasks):
            work, (ends, within) = Work.new(self.nodes), (net.packed() for net in self._parts)
            cuts = firsts[:: max(1, _NODES_A_CALL // self.nodes)][1:]
            for some, asked in zip(np.split(states, cuts), np.split(tasks, cuts), strict=True):
                deepen(work, ends, within, some, asked, margin)
            self.searched += int(tasks["used"].sum())

    def _likeliest(self, states: States) -> Ints:
        """The net's choice of move."""
        values = np.full((len(states), self.rules.actions), -np.inf)
        moved, slots = after_moves(states, np.ones(values.shape, np.bool_))
        signs = 1 - 2 * states["turn"][slots // self.rules.actions]
        values.ravel()[slots] = signs * self._net.rewards(moved)
        moves: Ints = values.argmax(axis=1)
        return moves


def in_round(states: States) -> Ints:
    """The games that wait for a move."""
    return np.flatnonzero(~states["over"] & (dice_due(states) == 0))


def _scores(rewards: Floats) -> Scores:
    return (rewards.astype(np.float64) + 1) / 2


def _found_scores(states: States, tasks: NDArray[np.void]) -> Scores:
    return for_player(states["turn"], (tasks["value"] / WIN + 1) / 2)
