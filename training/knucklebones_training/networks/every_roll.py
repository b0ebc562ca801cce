"""A network's outputs under each face that the die could show, for `ppo.average_rolls`."""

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


def outputs_for_every_roll(network: Sharded, games: Games, index: Ints) -> tuple[Floats, Floats]:
    """Logits [action, face, game] and values [action or 1, face, game], for each mover."""
    if isinstance(network.architecture, Afterstate) and (weights := network.afterstate_weights()):
        return _by_afterstates(network.architecture, NumpyOps(weights), games, index)
    observations, by_face = games.observe(index=index)[0], []
    for die in np.eye(MAX_FACES)[: games.rules.faces]:
        observations[:, games.layout.dice] = die
        by_face.append([part.cpu().numpy().T for part in network(observations)])
    logits, q_values = (np.stack(parts, axis=1) for parts in zip(*by_face, strict=True))
    return logits, q_values


def _by_afterstates(
    architecture: Afterstate, ops: NumpyOps, games: Games, index: Ints
) -> tuple[Floats, Floats]:
    """The same in half the time: it skips full rows, and rows that repeat an earlier duel."""
    d, faces = duels(), games.rules.faces
    positions = d.of_movers(games.states, index)[0].astype(np.int64)
    first, second, third = positions.T
    first_alike = np.zeros((ROWS, len(index)), np.int64)  # the first row with the same duel
    first_alike[1], first_alike[2] = second != first, (third != first) * (1 + (third != second))
    wanted = (first_alike == np.arange(ROWS)[:, None]) & (d.after[positions.T, 0] != NO_DUEL)
    rows, game_numbers = np.nonzero(wanted)

    moved = np.empty((faces, len(rows), ROWS), np.int64)
    moved[:] = positions[game_numbers]
    moved[:, np.arange(len(rows)), rows] = d.after[positions[game_numbers, rows], :faces].T
    chunks = np.array_split(moved.reshape(-1, ROWS), len(rows) * faces // _CHUNK + 1)
    outputs = np.concatenate([architecture.rate(ops, chunk) for chunk in chunks], axis=1)

    columns = np.zeros_like(first_alike)  # a full row gets some other row's figures, and is masked
    columns[rows, game_numbers] = np.arange(len(rows))
    columns = np.take_along_axis(columns, first_alike, axis=0)
    logits, q_values = outputs.reshape(2, faces, -1).take(columns, axis=2).swapaxes(1, 2)
    return logits + TIE_BREAK[ROWS][:, None, None], q_values
