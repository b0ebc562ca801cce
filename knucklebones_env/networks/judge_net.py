"""The net that values a game under any rules, for the player who moves next.

Each piece of the game has a code, which a small encoder makes from its features. The codes are
added up, and an MLP reads the sum. Playing works out every code once, and then only looks them up.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.branches import after_moves
from ..game.jit import kernel
from ..game.observation import moves_next, read_states
from ..game.options import Rules
from ..game.state import Floats, States
from .dense import dense
from .ops import Array, Ops, ShapeOps
from .piece_features import piece_features
from .pieces import Pieces, Splitter

_ENCODER = 32  # hidden units for each part, and twice that for duels
_CHUNK = 1024  # games at a time, so that a layer's output stays in the processor's cache
_BLOCK = 16  # the narrowest layer that `dense` is quick at
_SHARPNESS = 100.0


def encode(ops: Ops, part: str, features: Array, width: int) -> Array:
    """[piece, width]: the codes of some of a part's pieces."""
    units = 2 * _ENCODER if part == "duel" else _ENCODER
    return ops.linear(ops.relu(ops.linear(features, f"{part}.0", units)), f"{part}.1", width)


def layers(hidden: tuple[int, ...]) -> dict[str, int]:
    """The widths of the layers that read the sum, each after a ReLU. Tanh follows the last."""
    return {f"hidden.{k}": width for k, width in enumerate(hidden[1:])} | {"out": 1}


@kernel
def add_codes(codes: Floats, pieces: Pieces, out: Floats) -> None:
    for i in range(len(pieces)):
        for k in range(codes.shape[1]):
            out[i, k] = 0
        for at in range(1, pieces[i, 0] + 1, 5):
            a, b, c = pieces[i, at], pieces[i, at + 1], pieces[i, at + 2]
            d, e = pieces[i, at + 3], pieces[i, at + 4]
            for k in range(codes.shape[1]):
                out[i, k] += codes[a, k] + codes[b, k] + codes[c, k] + codes[d, k] + codes[e, k]


@kernel
def _layer(x: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    for i in range(len(x)):
        for k in range(x.shape[1]):
            x[i, k] = max(x[i, k], np.float32(0))
    dense(x, weight, bias, out)


class JudgeNet:
    """The net on NumPy weights. A game's value is the same in any batch."""

    def __init__(self, ops: Ops, rules: Rules, hidden: tuple[int, ...]) -> None:
        self.rules, self.split, width = rules, Splitter(rules), hidden[0]
        codes = [encode(ops, part, x, width) for part, x in piece_features(rules).items()]
        self._codes = np.concatenate([np.zeros((1, width), np.float32), *codes])
        self._layers = []
        for name, outputs in layers(hidden).items():
            padding = (0, -outputs % _BLOCK if name == "out" else 0)
            weight = np.pad(ops.weight(f"{name}.weight", (width, outputs)), ((0, 0), padding))
            self._layers.append((weight, np.pad(ops.weight(f"{name}.bias", (outputs,)), padding)))
            width = outputs

    def rewards(self, states: States) -> NDArray[np.float32]:
        """Player 0's expected reward, from -1 to 1. A finished game has its result."""
        out = np.empty(len(states), np.float32)
        for at in range(0, len(states), _CHUNK):
            pieces = self.split(states[at : at + _CHUNK])
            x = np.empty((len(pieces), self._codes.shape[1]), np.float32)
            add_codes(self._codes, pieces, x)
            for weight, bias in self._layers:
                _layer(x, weight, bias, x := np.empty((len(x), len(bias)), np.float32))
            out[at : at + _CHUNK] = x[:, 0]
        return np.where(states["over"], states["result"], np.tanh(out) * (1 - 2 * states["turn"]))


_latest: list[tuple[Array, JudgeNet]] = []  # nets that were built lately, each by its last weight


def rate_moves(
    ops: Ops, rules: Rules, hidden: tuple[int, ...], observations: Array
) -> tuple[Array, Array]:
    """[batch, action]: logits, and the observer's expected reward after each legal move."""
    key = ops.weight("out.bias", (1,))
    net = next((net for weight, net in _latest if weight is key), None)
    if net is None:
        net = JudgeNet(ops, rules, hidden)
        _latest[:] = [*_latest[-3:], (key, net)]
    rewards = np.zeros((len(observations), rules.actions), np.float32)
    if not isinstance(ops, ShapeOps):
        states = read_states(observations, rules, "This judge")
        moved, slots = after_moves(states, moves_next(states)[:, None] | (rewards > 0))
        rewards.ravel()[slots] = net.rewards(moved)
    return _SHARPNESS * rewards, rewards
