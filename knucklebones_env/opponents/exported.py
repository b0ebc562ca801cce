"""Opponents that run an exported policy. They always take its most likely legal move."""

from __future__ import annotations

import numpy as np

from ..errors import InputError
from ..game.batch import Games
from ..game.options import Rules
from ..game.state import Ints
from ..networks.export import Export
from .base import RatingOpponent, Ratings


class Exported(RatingOpponent):
    """A safetensors export, run by NumPy."""

    def __init__(self, name: str, export: Export, seed: int | None = None) -> None:
        super().__init__(name, export.rules, seed)
        self.export = export

    def rate(self, games: Games, index: Ints) -> Ratings:
        observations, masks = games.observe(index=index)
        logits = np.nan_to_num(self.export.logits(observations)).astype(np.float64)
        return np.where(masks, logits, -np.inf)


def check_fit(name: str, fits: Rules, asked: Rules) -> None:
    """Refuse a player that was made for other rules."""
    if fits != asked:
        flags = " ".join(f"--rules {change}" for change in fits.changes())
        fix = (
            f"Pass its rule options (on the command line: {flags})"
            if flags
            else "Drop the rule options"
        )
        raise InputError(
            f"{name} plays the rules '{fits}', but the rules asked for are '{asked}'. "
            f"{fix}, or choose another agent."
        )
