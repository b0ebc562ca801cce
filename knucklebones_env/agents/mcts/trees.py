"""The arrays that hold a batch's search trees. kernels.py describes their layout."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game.batch import observe
from ...game.layout import STRUCT, Flags, Masks, States
from ...game.options import Rules
from . import kernels

_FAULTS = {
    kernels.BAD_PRIOR: "a probability that is negative or no number. Apply a softmax to logits.",
    kernels.BAD_VALUE: "a value outside 0 to 1. A value is the expected score of the player to "
    "move: for an expected reward r from -1 to 1, return (1 + r) / 2.",
}
_HASH_BASE = np.uint64(1_000_003)


class Trees:
    """After `take` for the roots, a simulation is `descend`, `take` and `back_up`."""

    def __init__(self, roots: States, rules: Rules, simulations: int) -> None:
        games, observations = len(roots), observe(roots, rules)[0]
        room = games * (1 + simulations * rules.faces)
        self._states = np.empty(room, STRUCT)
        nodes = np.empty(room, kernels.NODE)
        links = np.empty((room, rules.actions), np.int32)
        priors = np.empty((room, rules.actions), np.float32)
        self._tables = nodes, np.empty(games * simulations, kernels.MOVE), links, priors
        self._states[:games] = roots
        nodes["move"][:games] = kernels.NONE
        self._tips = np.empty(games, np.int64)
        self._new, self._tried = slice(0, games), 0
        # Sampled dice come from a hash of the root, so that the search is a function of it.
        powers = np.cumprod(np.full(observations.shape[1], _HASH_BASE))
        self._keys: NDArray[Any] = observations.astype(np.uint64) @ powers

    @staticmethod
    def bytes_each(rules: Rules, simulations: int) -> int:
        """The most memory that one game's tree takes."""
        node = STRUCT.itemsize + kernels.NODE.itemsize + 8 * rules.actions
        return node + simulations * (node * rules.faces + kernels.MOVE.itemsize)

    def new_states(self) -> States:
        """The positions that wait to be valued."""
        return self._states[self._new]

    def take(self, probabilities: NDArray[Any], scores: NDArray[Any], masks: Masks) -> str | None:
        """Accept a guide's answers for `new_states`, or say what is wrong with them."""
        nodes, _, links, priors = self._tables
        probs, values = (
            np.require(part, np.float32, ["C", "A", "W", "E"]) for part in (probabilities, scores)
        )
        new = self._new
        return _FAULTS.get(
            kernels.take_answers(probs, values, masks, nodes[new], links[new], priors[new])
        )

    def steer(self, allowed: Flags, noise: NDArray[np.float64] | None, share: float) -> None:
        """Keep the roots to the `allowed` moves, and mix `noise` into their priors."""
        priors = self._tables[3][: len(self._tips)]
        narrowed = ((priors > 0) & ~allowed).any(axis=1)
        priors[narrowed] = _shares(priors[narrowed] * allowed[narrowed])
        if noise is not None:
            # A prior of 0 marks an illegal move, and a draw of gamma can be 0.
            priors[:] = (1 - share) * priors + share * _shares((noise + 1e-30) * allowed)
            np.maximum(priors, 1e-30, out=priors, where=allowed)

    def descend(self, exploration: float) -> int:
        """Grow each tree, and give the number of moves that it took."""
        used = self._new.stop
        grown, self._tried, made = kernels.descend(
            self._states, *self._tables, self._keys, exploration, used, self._tried, self._tips
        )
        self._new = slice(used, grown)
        return made

    def back_up(self) -> None:
        kernels.back_up(self._states, *self._tables, self._tips)

    def roots(self) -> tuple[NDArray[Any], ...]:
        """Each root's priors, visits and expected rewards [game, action], and its own [game]."""
        nodes, moves, links, priors = self._tables
        games = slice(len(self._tips))
        tried = links[games] != kernels.NONE
        at = links[games] * tried
        return (
            priors[games].astype(np.float64),
            moves["visits"][at] * tried,
            moves["value"][at].astype(np.float64),
            nodes["value"][games].astype(np.float64),
        )


def _shares(weights: NDArray[Any]) -> Any:
    return weights / weights.sum(axis=1, keepdims=True)
