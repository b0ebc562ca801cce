"""The net that values a game under any rules, for the player who moves next.

Each piece of the game has a code, which a small encoder makes from its features. The codes are
added up, and an MLP reads the sum. Playing works out every code once, and then only looks them up.
"""

from __future__ import annotations

import numpy as np

from ...game.branches import after_moves
from ...game.jit import inlined, kernel
from ...game.layout import Floats, Ints, Record, States
from ...game.observation import moves_next, read_states
from ...game.options import Rules
from ..ops import Array, Ops, ShapeOps
from .features import piece_features
from .pieces import Pieces, Splitter
from .sparse import GROUP, add_active

_ENCODER = 32  # hidden units for each part, and twice that for duels
_HALF = GROUP // 2  # layers are padded to a multiple of this
_GAMES = 16  # through a layer at a time, which lets the processor work on several at once
_U = np.uint64  # indexes of this type skip the check for negative ones, so loops can vectorise
_SHARPNESS = 100.0


def encode(ops: Ops, part: str, features: Array, width: int) -> Array:
    """[piece, width]: the codes of some of a part's pieces."""
    units = 2 * _ENCODER if part == "duel" else _ENCODER
    return ops.linear(ops.relu(ops.linear(features, f"{part}.0", units)), f"{part}.1", width)


def layers(hidden: tuple[int, ...]) -> dict[str, int]:
    """The widths of the layers that read the sum, each after a ReLU. Tanh follows the last."""
    return {f"hidden.{k}": width for k, width in enumerate(hidden[1:])} | {"out": 1}


@inlined
def _add_up(codes: Floats, pieces: Pieces, i: int, out: Floats, start: int) -> None:
    for k in range(codes.shape[1]):
        out[_U(start + k)] = 0
    for at in range(1, pieces[i, 0] + 1, 5):
        a, b, c = pieces[i, at], pieces[i, at + 1], pieces[i, at + 2]
        d, e = pieces[i, at + 3], pieces[i, at + 4]
        for k in range(codes.shape[1]):
            five = codes[a, k] + codes[b, k] + codes[c, k] + codes[d, k] + codes[e, k]
            out[_U(start + k)] += five


@kernel
def add_codes(codes: Floats, pieces: Pieces, out: Floats) -> None:
    """Fill the flat array `out` with each game's sum."""
    for i in range(len(pieces)):
        _add_up(codes, pieces, i, out, i * codes.shape[1])


@kernel
def _run(
    codes: Floats, pieces: Pieces, weights: Floats, widths: Ints, units: Floats, out: Floats
) -> None:
    """Each layer's biases and weights follow the last's, and its units begin at a whole group."""
    each = len(units) // _GAMES
    for first in range(0, len(pieces), _GAMES):
        games = min(_GAMES, len(pieces) - first)
        for game in range(games):
            _add_up(codes, pieces, first + game, units, game * each)
        below = start = 0
        for layer in range(1, len(widths)):
            groups, width = -(-widths[layer - 1] // GROUP), widths[layer]
            for k in range(0, width, GROUP):
                for source in range(below, games * each, each):
                    target = source + groups * GROUP + k
                    if width - k >= GROUP:
                        add_active(units, source, groups, target, weights, start + k, width, GROUP)
                    else:
                        add_active(units, source, groups, target, weights, start + k, width, _HALF)
            below, start = below + groups * GROUP, start + (widths[layer - 1] + 1) * width
        for game in range(games):
            out[first + game] = units[game * each + below]


@kernel
def _settle(states: States, rewards: Floats) -> None:
    """Turn the next mover's rewards into player 0's."""
    for i in range(len(states)):
        s: Record = states[i]
        rewards[i] = s.result if s.over else rewards[i] * (1 - 2 * s.turn)


def _aligned(array: Floats) -> Floats:
    """A copy that begins at a line of the processor's cache, so that no vector straddles two."""
    room = np.empty(array.size + 16, np.float32)
    copy = room[-room.ctypes.data // 4 % 16 :][: array.size].reshape(array.shape)
    copy[:] = array
    return copy


class PieceNet:
    """The net on NumPy weights. A game's value is the same in any batch."""

    def __init__(self, ops: Ops, rules: Rules, hidden: tuple[int, ...]) -> None:
        self.rules, self.split, width = rules, Splitter(rules), hidden[0]
        codes = [encode(ops, part, x, width) for part, x in piece_features(rules).items()]
        self._codes = _aligned(np.concatenate([np.zeros((1, width), np.float32), *codes]))
        weights, widths = [], [width]
        for name, outputs in layers(hidden).items():
            padded = np.zeros((1 + widths[-1], outputs + -outputs % _HALF), np.float32)
            padded[0, :outputs] = ops.weight(f"{name}.bias", (outputs,))
            padded[1 : 1 + width, :outputs] = ops.weight(f"{name}.weight", (width, outputs))
            weights.append(padded.ravel())
            widths.append(padded.shape[1])
            width = outputs
        self._weights, self._widths = _aligned(np.concatenate(weights)), np.array(widths, np.int64)

    def rewards(self, states: States) -> Floats:
        """Player 0's expected reward, from -1 to 1. A finished game has its result."""
        states, out = np.ascontiguousarray(states), np.empty(len(states), np.float32)
        units = _aligned(
            np.zeros(_GAMES * (self._widths + -self._widths % GROUP).sum(), np.float32)
        )
        _run(self._codes, self.split(states), self._weights, self._widths, units, out)
        _settle(states, np.tanh(out, out=out))
        return out


_latest: list[tuple[Array, PieceNet]] = []  # nets that were built lately, each by its last weight


def rate_moves(
    ops: Ops, rules: Rules, hidden: tuple[int, ...], observations: Array
) -> tuple[Array, Array]:
    """[batch, action]: logits, and the observer's expected reward after each legal move."""
    key = ops.weight("out.bias", (1,))
    net = next((net for weight, net in _latest if weight is key), None)
    if net is None:
        net = PieceNet(ops, rules, hidden)
        _latest[:] = [*_latest[-3:], (key, net)]
    rewards = np.zeros((len(observations), rules.actions), np.float32)
    if not isinstance(ops, ShapeOps):
        states = read_states(observations, rules, "This judge")
        moved, slots = after_moves(states, moves_next(states)[:, None] | (rewards > 0))
        rewards.ravel()[slots] = net.rewards(moved)
    return _SHARPNESS * rewards, rewards
