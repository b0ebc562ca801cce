"""What a network would make of a position under each face of the die."""

from __future__ import annotations

import numpy as np

from knucklebones_env.game.batch import Games
from knucklebones_env.game.duels import NO_DUEL, duels
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.options import MAX_FACES, ROWS
from knucklebones_env.networks.architecture import TIE_BREAK
from knucklebones_env.networks.kinds.afterstate import Afterstate
from knucklebones_env.networks.ops import NumpyOps

from .sharded import Sharded

_CHUNK = 4096


def under_every_roll(network: Sharded, games: Games, index: Ints) -> tuple[Floats, Floats]:
    """Logits and Q-values [action or 1, face, game], for the movers of `index`."""
    if isinstance(network.architecture, Afterstate) and (weights := network.afterstate_weights()):
        return _by_afterstates(network.architecture, NumpyOps(weights), games, index)
    observations, found = games.observe(index=index)[0], []
    for die in np.eye(MAX_FACES)[: games.rules.faces]:
        observations[:, games.layout.dice] = die
        found.append([part.cpu().numpy().T for part in network(observations)])
    logits, q_values = (np.stack(parts, axis=1) for parts in zip(*found, strict=True))
    return logits, q_values


def _by_afterstates(
    architecture: Afterstate, ops: NumpyOps, games: Games, index: Ints
) -> tuple[Floats, Floats]:
    """The same in half the time, as it passes over full rows and the second of two like rows."""
    d, faces = duels(), games.rules.faces
    positions = d.of_movers(games.states, index)[0].astype(np.int64)
    first, second, third = positions.T
    like = np.zeros((ROWS, len(index)), np.int64)  # the first row with the same duel
    like[1], like[2] = second != first, (third != first) * (1 + (third != second))
    wanted = (like == np.arange(ROWS)[:, None]) & (d.after[positions.T, 0] != NO_DUEL)
    rows, owners = np.nonzero(wanted)

    moved = np.empty((faces, len(rows), ROWS), np.int64)
    moved[:] = positions[owners]
    moved[:, np.arange(len(rows)), rows] = d.after[positions[owners, rows], :faces].T
    chunks = np.array_split(moved.reshape(-1, ROWS), len(rows) * faces // _CHUNK + 1)
    rated = np.concatenate([architecture.rate(ops, chunk) for chunk in chunks], axis=1)

    places = np.zeros_like(like)  # a full row gets some other row's figures, and is masked
    places[rows, owners] = np.arange(len(rows))
    places = np.take_along_axis(places, like, axis=0)
    logits, q_values = rated.reshape(2, faces, -1).take(places, axis=2).swapaxes(1, 2)
    return logits + TIE_BREAK[ROWS][:, None, None], q_values
