"""The fixed features of each piece, from which an encoder computes its embedding.

Similar pieces have similar features, and so learn from each other. There is a function for each
part of pieces.py, which takes that part's axes as arrays [piece] and returns columns of features.
They are hints for learning and not rules. Stored judges rely on them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game import rows
from ...game.duels import duels
from ...game.layout import Floats
from ...game.options import CELLS, GRID, MAX_FACES, Rules
from .pieces import MAX_LEAD, part_shapes

Columns = NDArray[Any]  # [piece, ...]
_POINTS = 20  # a typical swing in score, to bring features near 1


def _centred_matrix(parts: list[Columns]) -> Floats:
    """[piece, feature]: the columns side by side, each with a mean of 0."""
    features = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
    centred: Floats = (features - features.mean(axis=0)).astype(np.float32)
    return centred


def _thermometer(x: Columns, low: int, high: int) -> Columns:
    """[piece, high - low]: whether x > k, for each k in range(low, high)."""
    return x[:, None] > np.arange(low, high)


def _crossed(kind: Columns, kinds: int, parts: list[Columns]) -> Columns:
    """A feature cross: `parts` times one-hot `kind`, so each kind has weights of its own."""
    own: Columns = np.eye(kinds)[kind][:, :, None] * np.column_stack(parts)[:, None]
    return own


@functools.cache
def duel_features() -> Floats:
    """[duel, feature] for six faces. Training an `afterstate` network uses these too."""
    d = duels()
    counts = rows.COUNT[d.codes][..., 1:]
    room = (d.fill < CELLS)[..., None]
    points = counts**2 * np.arange(1, MAX_FACES + 1) / _POINTS
    return _centred_matrix(
        [
            counts[..., None] > np.arange(CELLS),
            counts * room,
            points * room[:, ::-1],
            points.sum(axis=2),
            np.eye((CELLS + 1) ** 2)[d.fill[:, 0] * (CELLS + 1) + d.fill[:, 1]],
        ]
    )


def _lead(lead: Columns) -> list[Columns]:
    return [np.tanh((lead[:, None] - MAX_LEAD) / 2.0 ** np.arange(7)), (lead - MAX_LEAD) / 40]


def _stage(mine: Columns, theirs: Columns, fill: Columns, other_fill: Columns) -> list[Columns]:
    parts = [_thermometer(fill, 0, GRID - 1), _thermometer(other_fill, 0, GRID - 1)]
    parts += [_thermometer(fill - other_fill, -3, 3)]
    if mine.any():
        parts += [
            _thermometer(mine, 0, 5),
            _thermometer(theirs, 0, 5),
            _thermometer(mine - theirs, -3, 3),
        ]
        for hand, dice in ((mine, fill), (theirs, other_fill)):  # cells that this round leaves free
            parts += [hand / GRID, _thermometer(GRID - hand - dice, 0, 4) * (mine > 0)[:, None]]
    return parts


def _row(side: Columns, middle: Columns, code: Columns) -> list[Columns]:
    faces = rows.FACE_AT[code]
    shown = np.eye(MAX_FACES + 1)[faces][..., 1:]
    return [_crossed(2 * side + middle, 4, [faces > 0, faces / MAX_FACES]), shown, side]


def _pair(side: Columns, face: Columns, holding: Columns, *rest: Columns) -> list[Columns]:
    away, facing, other_facing = rest
    points = (2 * side - 1) * (face + 1) / MAX_FACES
    context = [
        _thermometer(facing, 0, CELLS),
        _thermometer(other_facing, 0, CELLS),
        _thermometer(holding, 1, 5),
    ]
    worth = _crossed(away, CELLS + 1, [points, 2 * side - 1])
    return [worth, *context, *(part * points[:, None] for part in context), np.eye(MAX_FACES)[face]]


def _hand(face: Columns, mine: Columns, theirs: Columns) -> list[Columns]:
    parts = [
        _thermometer(mine, 0, 4),
        _thermometer(theirs, 0, 4),
        _thermometer(mine - theirs, -2, 2),
    ]
    parts += [(mine == 0) * theirs / 3, (theirs == 0) * mine / 3]
    columns = np.column_stack(parts)
    return [columns, columns * (face[:, None] + 1) / MAX_FACES, np.eye(MAX_FACES)[face]]


def _play(face: Columns, holding: Columns, *rest: Columns) -> list[Columns]:
    fills, hands = rest[:2], rest[2:]
    counts = ((holding - CELLS).clip(0), (CELLS - holding).clip(0))
    playable = [np.minimum(hand, CELLS - fill) for hand, fill in zip(hands, fills, strict=True)]
    parts = [face / MAX_FACES]
    for own, other in ((0, 1), (1, 0)):
        removes = (playable[own] > 0) * counts[other]
        gain = (counts[own] + playable[own]) ** 2 - counts[own] ** 2
        safe = playable[other] == 0
        points = np.column_stack([gain, removes**2, gain * safe, removes**2 * safe])
        parts += [points * (face[:, None] + 1) / _POINTS, _thermometer(removes, 0, 2)]
        parts += [_thermometer(x[own], 0, CELLS) for x in (fills, hands, counts, playable)]
    return parts


def _match(rules: Rules, worth: Columns, games_left: Columns, starts: Columns) -> list[Columns]:
    purse = rules.purse or (1,)
    lead = (worth - sum(purse)) / np.mean(purse)  # in dice, from an even share
    near = np.tanh(2 * (lead[:, None] - np.arange(-12, 12) - 0.5)) / 2
    broad = [np.tanh(lead[:, None] / np.array([2, 5, 12])), starts]
    last = (games_left == 0)[:, None]
    return [
        near,
        near * last,
        _crossed(games_left.clip(0, 3), 4, broad),
        _thermometer(games_left, 0, 7),
    ]


def _spare(side: Columns, owned: Columns, fill: Columns) -> list[Columns]:
    short = owned < GRID + 3
    return [
        _crossed(
            side, 2, [_thermometer(owned, 1, 14), _thermometer(owned - fill, 1, 5) * short[:, None]]
        )
    ]


def _purse(slot: Columns, count: Columns) -> list[Columns]:
    return [_crossed(slot, GRID, [count / GRID, _thermometer(count, 0, 3)])]


@functools.cache
def piece_features(rules: Rules) -> dict[str, Floats]:
    """The features [piece, feature] of each part that these rules have, in order."""
    describe: dict[str, Callable[..., list[Columns]]] = {
        "lead": _lead,
        "stage": _stage,
        "row": _row,
        "pair": _pair,
    }
    describe |= {"hand": _hand, "play": _play, "spare": _spare, "purse": _purse}
    describe["match"] = functools.partial(_match, rules)
    return {
        part: duel_features()
        if part == "duel"
        else _centred_matrix(describe[part](*np.indices(shape).reshape(len(shape), -1)))
        for part, shape in part_shapes(rules).items()
    }
