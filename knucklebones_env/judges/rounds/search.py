"""Alpha-beta over a round of open hand, as a judge.

A result depends only on the position and the budget, and never on the batch, the seat or the
thread.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.branches import after_moves, dice_due
from ...game.layout import STRUCT, Flags, Floats, Ints, States
from ...game.transitions import copied
from ...networks.piece_net.net import PieceNet, RoundNets
from ..base import Judge, Scores, for_player
from .alpha_beta import NO_MOVE, WIN, Workspace
from .deepening import TASK, iterative_deepening
from .rolls import weighted_rolls

_NODES_PER_CALL = 2**22  # Python sees Ctrl-C between calls
_GROWTH = 1.4  # each die multiplies a search's nodes by this, beyond the hands that it adds
# Before a roll, `state_values` averages the net over the first number of hands, and searches about
# the second or more.
_SAMPLED_HANDS, _MIN_SEARCHED = 1020, 128
_MIN_VARIANCE = 0.02  # added to a roll's variance, since the net is sometimes sure and wrong


class SearchResult(NamedTuple):
    """What `RoundSearch.best` returns. Each field is [game]."""

    scores: Scores  # player 0's
    moves: Ints  # a best move of each game; NO_MOVE where nobody can move
    settled: Flags  # whether the search reached the round's end in every line


class RollEstimate(NamedTuple):
    """What `RoundSearch.before_rolls` returns. The last three fields are [searched roll]."""

    means: Scores  # [game]: player 0's value before the roll. Noise can take it beyond 0 or 1
    states: States  # after the rolls that were searched
    games: Ints  # which game each of those is
    scores: Scores  # and what its search found


def estimated_nodes(states: States) -> NDArray[np.float64]:
    """[game]: roughly how many nodes it takes to search each round to its end.

    That is the number of pairs of hands that may be left, times a factor for each die in hand.
    """
    hands = states["hands"].reshape(len(states), 2 * states["hands"].shape[-1])
    nodes: NDArray[np.float64] = (hands + 1.0).prod(axis=1) * _GROWTH ** hands.sum(axis=1)
    return nodes


class RoundSearch(Judge):
    """Searches to the end of the round, which `net` values, with `nodes` nodes for each position.

    Where those are not enough, it searches as deep as it can, and `net` values the round in
    progress. If `short` is given, that is the budget for a round whose end looks out of reach from
    the start. Threads may share it.
    """

    exact = False

    def __init__(self, net: PieceNet | RoundNets, nodes: int, short: int | None = None) -> None:
        self.rules, self.nodes, self._short, self._net = net.rules, nodes, short or nodes, net
        self._leaf_nets = (net.ends, net.within) if isinstance(net, RoundNets) else (net, net)
        self.searched = 0  # nodes so far

    def best(self, states: States) -> SearchResult:
        """Each game's value and best move. One that is over or awaits a roll is not searched."""
        scores, moves = _scores(self._net.rewards(states)), np.full(len(states), NO_MOVE)
        ready, settled = in_round(states), np.ones(len(states), np.bool_)
        roots = copied(states, ready)
        tasks = self._tasks(roots, scores[ready])
        self._run(roots, tasks, np.arange(len(roots)))
        scores[ready], moves[ready] = _task_scores(roots, tasks), tasks["move"]
        settled[ready] = tasks["horizon"] == 0
        if len(lost := ready[tasks["move"] == NO_MOVE]):  # the opponent may yet go wrong
            moves[lost] = self._greedy_moves(copied(states, lost))
        return SearchResult(scores, moves, settled)

    def action_values(self, states: States, only: Flags | None = None) -> Floats:
        values, regrets = self.regrets(states, only)
        return (values[:, None] - regrets).astype(np.float32)

    def regrets(
        self, states: States, only: Flags | None = None, margin: float = 1
    ) -> tuple[Scores, Scores]:
        """The mover's value [game], and what each move gives up of it, [game, action].

        A regret is NaN where `Judge.action_values` is. Every move is searched to the horizon that
        `best` reaches, so the least regret among all legal moves is 0. A regret above `margin` is
        NaN too, since a bound is far quicker to find than a value.
        """
        actions, ready = self.rules.actions, in_round(states)
        roots = copied(states, ready)
        wanted = np.ones((len(ready), actions), np.bool_) if only is None else only[ready]
        children, slots = after_moves(roots, wanted)
        # The tasks are in the order that the kernel needs: each root, and then its children.
        games = slots // actions
        root_tasks = np.arange(len(roots)) + np.searchsorted(games, np.arange(len(roots)))
        child_tasks = np.arange(len(children)) + games + 1
        positions = np.empty(len(roots) + len(children), STRUCT)
        positions[root_tasks], positions[child_tasks] = roots, children
        tasks = self._tasks(positions, _scores(self._net.rewards(positions)))
        tasks["is_child"][child_tasks], tasks["dice"][child_tasks] = (
            1,
            tasks["dice"][root_tasks][games] - 1,
        )
        self._run(positions, tasks, root_tasks, int(2 * WIN * margin))
        values, regrets = np.full(len(states), np.nan), np.full((len(states), actions), np.nan)
        values[ready] = (tasks["value"][root_tasks] / WIN + 1) / 2
        after = for_player(roots["turn"][games], _task_scores(children, tasks[child_tasks]))
        regrets[ready[games], slots % actions] = values[ready[games]] - after
        return values, np.where(regrets > margin, np.nan, regrets)

    def state_values(self, states: States) -> Scores:
        scores, waiting = self.best(states).scores, np.flatnonzero(dice_due(states))
        seeds = np.zeros(len(waiting), np.uint64)
        quick = RoundSearch(self._net, max(1, self.nodes // _MIN_SEARCHED))
        effort = _MIN_SEARCHED**2 * quick.nodes
        rolled = quick.before_rolls(copied(states, waiting), seeds, _SAMPLED_HANDS, effort)
        scores[waiting] = rolled.means.clip(0, 1)
        return scores

    def before_rolls(
        self, states: States, seeds: NDArray[np.uint64], hands: int, effort: int
    ) -> RollEstimate:
        """Estimate the mean searched value over the next roll, for games that wait for one.

        Searching every roll would cost too much, so the net serves as a control variate:

            V = E[net(roll)] + E[search(roll) - net(roll)]

        The first mean is over `weighted_rolls`, whose sample size is `hands`. The second is a
        Horvitz-Thompson estimate from a few of those rolls: about sqrt(effort / n) where a search
        takes n nodes, and at least one. A roll is searched with a probability in proportion to its
        own, and to the standard deviation of the result that the net predicts. `seeds` [game] fixes
        both samples.
        """
        rolled, probs = weighted_rolls(states, self.rules.faces, seeds, hands)
        real, (net_values, costs) = probs > 0, np.zeros((2, *probs.shape))
        net_values[real], costs[real] = _scores(self._net.rewards(rolled)), estimated_nodes(rolled)
        counts = np.sqrt(effort / (probs * costs).sum(axis=1, keepdims=True).clip(1, self.nodes))
        inclusion = probs * np.sqrt(net_values * (1 - net_values) + _MIN_VARIANCE)
        inclusion *= counts.clip(1) / inclusion.sum(axis=1, keepdims=True)
        # Systematic sampling: a roll is taken where the running total passes a whole number.
        offsets = (seeds[:, None] % 1000 + 0.5) / 1000
        taken = np.diff(np.floor(offsets + inclusion.cumsum(axis=1)), prepend=0) > 0
        searched, games = copied(rolled, np.flatnonzero(taken[real])), np.nonzero(taken)[0]
        tasks = self._tasks(searched, net_values[taken])
        self._run(searched, tasks, np.arange(len(searched)))
        scores = _task_scores(searched, tasks)
        corrections = (scores - net_values[taken]) * probs[taken] / inclusion[taken].clip(0, 1)
        means = (probs * net_values).sum(axis=1) + np.bincount(games, corrections, len(states))
        return RollEstimate(means, searched, games, scores)

    def _tasks(self, states: States, guesses: Scores) -> NDArray[np.void]:
        """A `deepening.Task` for each game. `guesses` are player 0's values, to start from."""
        tasks = np.zeros(len(states), TASK)
        tasks["dice"] = states["hands"].sum(axis=(1, 2))
        tasks["to_the_end"] = estimated_nodes(states) <= 0.75 * self.nodes
        tasks["nodes"] = np.where(tasks["to_the_end"], self.nodes, self._short)
        tasks["value"] = WIN * (2 * for_player(states["turn"], guesses) - 1)
        return tasks

    def _run(
        self, states: States, tasks: NDArray[np.void], root_tasks: Ints, margin: int = 0
    ) -> None:
        """Fill in the outputs of `tasks`. `root_tasks` lists those that are not children."""
        if len(tasks):
            work, (ends, within) = (
                Workspace.new(self.nodes),
                (net.packed() for net in self._leaf_nets),
            )
            cuts = root_tasks[:: max(1, _NODES_PER_CALL // self.nodes)][1:]
            for chunk, chunk_tasks in zip(
                np.split(states, cuts), np.split(tasks, cuts), strict=True
            ):
                iterative_deepening(work, ends, within, chunk, chunk_tasks, margin)
            self.searched += int(tasks["used"].sum())

    def _greedy_moves(self, states: States) -> Ints:
        """The net's choice of move, with no search."""
        values = np.full((len(states), self.rules.actions), -np.inf)
        moved, slots = after_moves(states, np.ones(values.shape, np.bool_))
        signs = 1 - 2 * states["turn"][slots // self.rules.actions]
        values.ravel()[slots] = signs * self._net.rewards(moved)
        moves: Ints = values.argmax(axis=1)
        return moves


def in_round(states: States) -> Ints:
    """The indices of the games that wait for a move, and not for a roll."""
    return np.flatnonzero(~states["over"] & (dice_due(states) == 0))


def _scores(rewards: Floats) -> Scores:
    return (rewards.astype(np.float64) + 1) / 2


def _task_scores(states: States, tasks: NDArray[np.void]) -> Scores:
    """The tasks' values, as player 0's expected scores."""
    return for_player(states["turn"], (tasks["value"] / WIN + 1) / 2)
