"""Any opponent, with a share of its moves made at random."""

from __future__ import annotations

import numpy as np

from ..errors import InputError, brief
from ..game.batch import Games
from ..game.layout import Ints, Masks
from .base import Opponent
from .choices import Probs, sample
from .identity import derived_fingerprint


class Mixed(Opponent):
    """Epsilon-greedy over `inner`: with probability `share`, any legal move, uniformly."""

    def __init__(self, inner: Opponent, share: float | str, seed: int | None = None) -> None:
        self.inner, self.share = inner, _share(share)
        super().__init__(f"mixed:{self.share:.15g}:{inner.name}", inner.rules, seed)
        self.origin = inner.origin

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        # The coin comes from a stream on the side, so that a move still takes just one number.
        streams = games.states["choice_stream"]
        kept = streams[index]
        streams[index] = ~kept
        explores = sample(games, index, np.tile([1 - self.share, self.share], (len(index), 1))) == 1
        streams[index] = kept

        actions = np.empty(len(index), np.int64)
        actions[explores] = sample(games, index[explores], _even(games, index, masks)[explores])
        if (rest := ~explores).any():
            within = None if masks is None else masks[rest]
            actions[rest] = self.inner.choose(games, index[rest], within)
        return actions

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        own = self.inner.action_probs(games, index, masks)
        return (1 - self.share) * own + self.share * _even(games, index, masks)

    def fingerprint(self) -> str | None:
        return derived_fingerprint(f"mixed {self.share!r}", self.inner)


def _even(games: Games, index: Ints, masks: Masks | None) -> Probs:
    allowed = games.observe(index=index)[1] if masks is None else masks
    probs: Probs = allowed / allowed.sum(axis=1, keepdims=True, dtype=np.float64)
    return probs


def _share(given: float | str) -> float:
    try:
        share = float(given)
    except (TypeError, ValueError):
        share = np.nan
    if not 0 <= share <= 1:
        raise InputError(
            f"The share of random moves must be a number from 0 to 1, not {brief(given)}. "
            "Write it as in mixed:0.2:greedy."
        )
    return share
