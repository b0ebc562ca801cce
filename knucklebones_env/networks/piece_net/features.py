"""What describes each piece to the encoder that makes its code, so that like pieces learn together.

These are hints for learning and not rules. Stored judges rely on them.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game import rows
from ...game.duels import duels
from ...game.layout import Floats
from ...game.options import CELLS, GRID, MAX_FACES, Rules
from .pieces import MOST_LEAD, axes

Columns = NDArray[Any]  # [piece, ...]
_POINTS = 20  # a typical swing in score, to bring features near 1


def _stacked(parts: list[Columns]) -> Floats:
    features = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
    centred: Floats = (features - features.mean(axis=0)).astype(np.float32)
    return centred


def _steps(x: Columns, low: int, high: int) -> Columns:
    """1 for each threshold from `low` up to `high` that `x` is above."""
    return x[:, None] > np.arange(low, high)


def _by(kind: Columns, kinds: int, parts: list[Columns]) -> Columns:
    """`parts` in columns of their own for each kind."""
    own: Columns = np.eye(kinds)[kind][:, :, None] * np.column_stack(parts)[:, None]
    return own


@functools.cache
def duel_features() -> Floats:
    d = duels()
    counts = rows.COUNT[d.codes][..., 1:]
    room = (d.fill < CELLS)[..., None]
    points = counts**2 * np.arange(1, MAX_FACES + 1) / _POINTS
    return _stacked(
        [
            counts[..., None] > np.arange(CELLS),
            counts * room,
            points * room[:, ::-1],
            points.sum(axis=2),
            np.eye((CELLS + 1) ** 2)[d.fill[:, 0] * (CELLS + 1) + d.fill[:, 1]],
        ]
    )


def _lead(lead: Columns) -> list[Columns]:
    return [np.tanh((lead[:, None] - MOST_LEAD) / 2.0 ** np.arange(7)), (lead - MOST_LEAD) / 40]


def _stage(mine: Columns, theirs: Columns, fill: Columns, other_fill: Columns) -> list[Columns]:
    parts = [_steps(fill, 0, GRID - 1), _steps(other_fill, 0, GRID - 1)]
    parts += [_steps(fill - other_fill, -3, 3)]
    if mine.any():
        parts += [_steps(mine, 0, 5), _steps(theirs, 0, 5), _steps(mine - theirs, -3, 3)]
        for hand, dice in ((mine, fill), (theirs, other_fill)):  # cells that this round leaves free
            parts += [hand / GRID, _steps(GRID - hand - dice, 0, 4) * (mine > 0)[:, None]]
    return parts


def _row(side: Columns, middle: Columns, code: Columns) -> list[Columns]:
    faces = rows.FACE_AT[code]
    shown = np.eye(MAX_FACES + 1)[faces][..., 1:]
    return [_by(2 * side + middle, 4, [faces > 0, faces / MAX_FACES]), shown, side]


def _pair(side: Columns, face: Columns, holding: Columns, *rest: Columns) -> list[Columns]:
    away, facing, other_facing = rest
    points = (2 * side - 1) * (face + 1) / MAX_FACES
    context = [_steps(facing, 0, CELLS), _steps(other_facing, 0, CELLS), _steps(holding, 1, 5)]
    worth = _by(away, CELLS + 1, [points, 2 * side - 1])
    return [worth, *context, *(part * points[:, None] for part in context), np.eye(MAX_FACES)[face]]


def _hand(face: Columns, mine: Columns, theirs: Columns) -> list[Columns]:
    parts = [_steps(mine, 0, 4), _steps(theirs, 0, 4), _steps(mine - theirs, -2, 2)]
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
        parts += [points * (face[:, None] + 1) / _POINTS, _steps(removes, 0, 2)]
        parts += [_steps(x[own], 0, CELLS) for x in (fills, hands, counts, playable)]
    return parts


def _match(rules: Rules, worth: Columns, games_left: Columns, starts: Columns) -> list[Columns]:
    purse = rules.purse or (1,)
    lead = (worth - sum(purse)) / np.mean(purse)  # in dice, from an even share
    near = np.tanh(2 * (lead[:, None] - np.arange(-12, 12) - 0.5)) / 2
    broad = [np.tanh(lead[:, None] / np.array([2, 5, 12])), starts]
    last = (games_left == 0)[:, None]
    return [near, near * last, _by(games_left.clip(0, 3), 4, broad), _steps(games_left, 0, 7)]


def _spare(side: Columns, owned: Columns, fill: Columns) -> list[Columns]:
    short = owned < GRID + 3
    return [_by(side, 2, [_steps(owned, 1, 14), _steps(owned - fill, 1, 5) * short[:, None]])]


def _purse(slot: Columns, count: Columns) -> list[Columns]:
    return [_by(slot, GRID, [count / GRID, _steps(count, 0, 3)])]


@functools.cache
def piece_features(rules: Rules) -> dict[str, Floats]:
    """For each part of these rules: [piece, feature]."""
    describe: dict[str, Any] = {"lead": _lead, "stage": _stage, "row": _row, "pair": _pair}
    describe |= {"hand": _hand, "play": _play, "spare": _spare, "purse": _purse}
    describe["match"] = functools.partial(_match, rules)
    return {
        part: duel_features()
        if part == "duel"
        else _stacked(describe[part](*np.indices(shape).reshape(len(shape), -1)))
        for part, shape in axes(rules).items()
    }
