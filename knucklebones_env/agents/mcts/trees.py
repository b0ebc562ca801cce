"""The arrays that hold a batch's search trees. kernels.py describes their layout."""

from __future__ import annotations

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...game.batch import observe
from ...game.layout import STRUCT, Flags, Ints, Masks, States
from ...game.options import Rules
from . import kernels

Doubles: TypeAlias = NDArray[np.float64]
_Float = TypeVar("_Float", bound=np.floating)
_FAULTS = {
    kernels.BAD_PRIOR: "a probability that is negative or no number. Apply a softmax to logits.",
    kernels.BAD_VALUE: "a value outside 0 to 1. A value is the expected score of the player to "
    "move: for an expected reward r from -1 to 1, return (1 + r) / 2.",
}
_HASH_BASE = np.uint64(1_000_003)


class Trees:
    """One search tree for each of `roots`, with room for `simulations` simulations.

    Call `set_evaluations` for the roots first. A simulation is then `select_and_expand`,
    `set_evaluations` and `back_up`.
    """

    def __init__(self, roots: States, rules: Rules, simulations: int) -> None:
        games, observations = len(roots), observe(roots, rules)[0]
        capacity = games * (1 + simulations * rules.faces)
        self._states = np.empty(capacity, STRUCT)
        nodes = np.empty(capacity, kernels.NODE)
        links = np.empty((capacity, rules.actions), np.int32)
        priors = np.empty((capacity, rules.actions), np.float32)
        self._tables = nodes, np.empty(games * simulations, kernels.MOVE), links, priors
        self._states[:games] = roots
        nodes["move"][:games] = kernels.NONE
        self._leaf_moves = np.empty(games, np.int64)
        self._new, self._num_moves = slice(0, games), 0
        # Sampled dice come from a hash of the root, so that the search is a function of it.
        powers = np.cumprod(np.full(observations.shape[1], _HASH_BASE))
        self._keys = np.matmul(observations.astype(np.uint64), powers)

    @staticmethod
    def bytes_per_tree(rules: Rules, simulations: int) -> int:
        """The most memory that one game's tree takes."""
        node = STRUCT.itemsize + kernels.NODE.itemsize + 8 * rules.actions
        return node + simulations * (node * rules.faces + kernels.MOVE.itemsize)

    def new_states(self) -> States:
        """The positions of the nodes that are waiting for `set_evaluations`."""
        return self._states[self._new]

    def set_evaluations(
        self, probabilities: NDArray[np.number], scores: NDArray[np.number], masks: Masks
    ) -> str | None:
        """Store the guide's outputs for `new_states`. Returns what is wrong with them, or None."""
        nodes, _, links, priors = self._tables
        probs, values = (
            np.require(part, np.float32, ["C", "A", "W", "E"]) for part in (probabilities, scores)
        )
        new = self._new
        return _FAULTS.get(
            kernels.init_nodes(probs, values, masks, nodes[new], links[new], priors[new])
        )

    def set_root_priors(self, allowed: Flags, noise: Doubles | None, noise_share: float) -> None:
        """Restrict the roots to the `allowed` moves, and mix `noise` into their priors."""
        priors = self._tables[3][: len(self._leaf_moves)]
        narrowed = ((priors > 0) & ~allowed).any(axis=1)
        priors[narrowed] = _normalised(priors[narrowed] * allowed[narrowed])
        if noise is not None:
            # A prior of 0 marks an illegal move, and a draw of gamma can be 0.
            priors[:] = (1 - noise_share) * priors + noise_share * _normalised(
                (noise + 1e-30) * allowed
            )
            np.maximum(priors, 1e-30, out=priors, where=allowed)

    def select_and_expand(self, exploration: float) -> int:
        """Grow each tree by up to one move, and return the number of moves simulated."""
        first_new = self._new.stop
        num_nodes, self._num_moves, expansions = kernels.select_and_expand(
            self._states,
            *self._tables,
            self._keys,
            exploration,
            first_new,
            self._num_moves,
            self._leaf_moves,
        )
        self._new = slice(first_new, num_nodes)
        return expansions

    def back_up(self) -> None:
        kernels.back_up(self._states, *self._tables, self._leaf_moves)

    def root_statistics(self) -> tuple[Doubles, Ints, Doubles, Doubles]:
        """The roots' priors, visit counts and Q-values [game, action], and values [game].

        Values are expected rewards, from -1 to 1. The Q-value of an unvisited action means nothing.
        """
        nodes, moves, links, priors = self._tables
        games = slice(len(self._leaf_moves))
        tried = links[games] != kernels.NONE
        at = links[games] * tried
        return (
            priors[games].astype(np.float64),
            moves["visits"][at] * tried,
            moves["value"][at].astype(np.float64),
            nodes["value"][games].astype(np.float64),
        )


def _normalised(weights: NDArray[_Float]) -> NDArray[_Float]:
    probs: NDArray[_Float] = weights / weights.sum(axis=1, keepdims=True)
    return probs
