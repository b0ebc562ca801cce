"""Checks that a kind of network computes the same in torch, which trains it, as in NumPy.

A kind's forward pass is written once for both. Some spellings mean different things in the two,
such as `x.var()`, and an export would then play another policy than the one that was trained.
"""

from __future__ import annotations

import functools

import numpy as np
import torch

from knucklebones_env.errors import InputError
from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.ops import NumpyOps, ShapeOps

from .torch_ops import TorchOps

_GAMES, _MOVES = 16, 8
_TOLERANCE = 1e-4  # of the largest output. Rounding alone stays below a tenth of this
_FIX = (
    "Use the methods of Ops, and beyond them only arithmetic, indexing, reshape, sum and mean. "
    "Write x ** 0.5 for np.sqrt(x)."
)


@functools.cache
def require_agreement(architecture: Architecture, rules: Rules) -> None:
    """Refuse a kind whose outputs differ between the two libraries, on random weights."""
    observations, shapes, rng = _observations(rules), ShapeOps(), np.random.default_rng(0)
    architecture.with_critic(shapes, rules, observations[:1].copy())
    weights = {
        name: rng.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
        for name, shape in shapes.shapes.items()
    }
    played = architecture.with_critic(NumpyOps(weights), rules, observations.copy())
    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
    try:
        ops = TorchOps(tensors, torch.device("cpu"))
        trained = architecture.with_critic(ops, rules, torch.tensor(observations))
    except (RuntimeError, TypeError, AttributeError) as error:
        raise InputError(
            f"The {architecture.kind} network does not run in torch: {error} {_FIX}"
        ) from error
    for ours, theirs in zip(played, trained, strict=True):
        if not np.abs(ours - theirs.detach().numpy()).max() <= _TOLERANCE * max(1, abs(ours).max()):
            raise InputError(
                f"The {architecture.kind} network gives different outputs in torch and in NumPy, "
                f"so its export would not play the policy that was trained. {_FIX}"
            )


def _observations(rules: Rules) -> Floats:
    """[game, entry]: positions a few moves in, which is too soon for any game to be over."""
    games = Games(rules, _GAMES)
    games.seed(np.arange(_GAMES, dtype=np.uint64))
    games.reset()
    for _ in range(_MOVES):
        games.step(games.observe()[1].argmax(axis=1))
    return games.observe()[0]
