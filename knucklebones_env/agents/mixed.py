"""`mixed:SHARE:AGENT`: any agent, made epsilon-greedy."""

from __future__ import annotations

import numpy as np

from ..errors import InputError, brief
from ..game.batch import Games
from ..game.layout import Ints, Masks
from .base import Opponent
from .choices import Probs, sample
from .identity import derived_fingerprint


class Mixed(Opponent):
    """Plays a uniformly random legal move with probability `epsilon`, and otherwise as `inner`."""

    def __init__(self, inner: Opponent, epsilon: float | str, seed: int | None = None) -> None:
        self.inner, self.epsilon = inner, _parse_epsilon(epsilon)
        super().__init__(f"mixed:{self.epsilon:.15g}:{inner.name}", inner.rules, seed)
        self.origin = inner.origin

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        # A move may take only one number from its game's stream. So whether to explore is drawn
        # from the stream's bitwise complement, and the stream is then restored.
        streams = games.states["choice_stream"]
        saved = streams[index]
        streams[index] = ~saved
        coin = np.tile([1 - self.epsilon, self.epsilon], (len(index), 1))
        explores = sample(games, index, coin) == 1
        streams[index] = saved

        actions = np.empty(len(index), np.int64)
        uniform = _uniform_probs(games, index, masks)
        actions[explores] = sample(games, index[explores], uniform[explores])
        if (rest := ~explores).any():
            rest_masks = None if masks is None else masks[rest]
            actions[rest] = self.inner.choose(games, index[rest], rest_masks)
        return actions

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        inner_probs = self.inner.action_probs(games, index, masks)
        return (1 - self.epsilon) * inner_probs + self.epsilon * _uniform_probs(games, index, masks)

    def fingerprint(self) -> str | None:
        return derived_fingerprint(f"mixed {self.epsilon!r}", self.inner)


def _uniform_probs(games: Games, index: Ints, masks: Masks | None) -> Probs:
    allowed = games.observe(index=index)[1] if masks is None else masks
    probs: Probs = allowed / allowed.sum(axis=1, keepdims=True, dtype=np.float64)
    return probs


def _parse_epsilon(given: float | str) -> float:
    try:
        epsilon = float(given)
    except (TypeError, ValueError):
        epsilon = np.nan
    if not 0 <= epsilon <= 1:
        raise InputError(
            f"The share of random moves must be a number from 0 to 1, not {brief(given)}. "
            "Write it as in mixed:0.2:greedy."
        )
    return epsilon
