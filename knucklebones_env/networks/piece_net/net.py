"""The net that values a game under any rules, for the player who moves next.

Each piece of the game has an embedding, which a small encoder makes from its features. They are
added up, and an MLP reads the sum, as in NNUE. Playing works them all out once, and looks them up.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...game.branches import after_moves, dice_due
from ...game.duels import duels
from ...game.jit import inlined, kernel
from ...game.layout import Floats, Ints, States, Struct
from ...game.memory import aligned
from ...game.observation import moves_next, read_states
from ...game.options import Rules
from ...game.transitions import copied
from ..ops import Array, Ops, ShapeOps
from .features import piece_features
from .pieces import Numbers, Pieces, Splitter, list_pieces
from .sparse import GROUP, add_active

ENDS = "ends."  # begins the names of the second net's weights, in a `rounds` export
_ENCODER = 32  # hidden units for each part, and twice that for duels
_HALF = GROUP // 2  # layers are padded to a multiple of this
_GAMES = 16  # through a layer at a time, which lets the processor work on several at once
_U = np.uint64  # indexes of this type skip the check for negative ones, so loops can vectorise
_SHARPNESS = 100.0


class Packed(NamedTuple):
    """All that a kernel needs to run a net. It writes to the last two."""

    embeddings: Floats
    weights: Floats
    widths: Ints
    starts: Ints
    row_number: Numbers
    duel: Numbers
    units: Floats
    pieces: Pieces


def encode(ops: Ops, part: str, features: Array, width: int, prefix: str = "") -> Array:
    """[piece, width]: the embeddings of some of a part's pieces."""
    units, name = 2 * _ENCODER if part == "duel" else _ENCODER, prefix + part
    return ops.linear(ops.relu(ops.linear(features, f"{name}.0", units)), f"{name}.1", width)


def layers(hidden: tuple[int, ...]) -> dict[str, int]:
    """The widths of the layers that read the sum, each after a ReLU. Tanh follows the last."""
    return {f"hidden.{k}": width for k, width in enumerate(hidden[1:])} | {"out": 1}


@inlined
def _add_up(embeddings: Floats, pieces: Pieces, i: int, out: Floats, start: int) -> None:
    for k in range(embeddings.shape[1]):
        out[_U(start + k)] = 0
    for at in range(1, pieces[i, 0] + 1, 5):
        a, b, c = pieces[i, at], pieces[i, at + 1], pieces[i, at + 2]
        d, e = pieces[i, at + 3], pieces[i, at + 4]
        for k in range(embeddings.shape[1]):
            five = (
                embeddings[a, k]
                + embeddings[b, k]
                + embeddings[c, k]
                + embeddings[d, k]
                + embeddings[e, k]
            )
            out[_U(start + k)] += five


@kernel
def add_embeddings(embeddings: Floats, pieces: Pieces, out: Floats) -> None:
    """Fill the flat array `out` with each game's sum."""
    for i in range(len(pieces)):
        _add_up(embeddings, pieces, i, out, i * embeddings.shape[1])


@inlined
def _through_layers(weights: Floats, widths: Ints, units: Floats, games: int) -> int:
    """Take the sums of `games` games to their outputs, and give the place of the first.

    Each layer's biases and weights follow the last's, and its units begin at a whole group.
    """
    each = len(units) // _GAMES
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
    return below


@kernel
def _run(net: Packed, pieces: Pieces, out: Floats) -> None:
    each = len(net.units) // _GAMES
    for first in range(0, len(pieces), _GAMES):
        games = min(_GAMES, len(pieces) - first)
        for game in range(games):
            _add_up(net.embeddings, pieces, first + game, net.units, game * each)
        output = _through_layers(net.weights, net.widths, net.units, games)
        for game in range(games):
            out[first + game] = net.units[game * each + output]


@inlined
def movers_reward(net: Packed, s: Struct) -> float:
    """The expected reward of the player who moves next in one unfinished game."""
    pieces = net.pieces
    pieces[0, 0] = 0
    list_pieces(s, net.starts, net.row_number, net.duel, pieces, 0)
    for at in range(pieces[0, 0] + 1, pieces[0, 0] + 5):  # embeddings are added five at a time
        pieces[0, at] = 0
    _add_up(net.embeddings, pieces, 0, net.units, 0)
    output: float = net.units[_through_layers(net.weights, net.widths, net.units, 1)]
    return 1 - 2 / (1 + math.exp(2 * output))  # tanh, in a third of its time


@kernel
def _settle(states: States, rewards: Floats) -> None:
    """Turn the next mover's rewards into player 0's."""
    for i in range(len(states)):
        s: Struct = states[i]
        rewards[i] = s.result if s.over else rewards[i] * (1 - 2 * s.turn)


def _aligned(parts: list[Floats]) -> Floats:
    return np.concatenate(parts, out=aligned(sum(map(len, parts)), *parts[0].shape[1:]))


class PieceNet:
    """The net on NumPy weights, whose names begin with `prefix`.

    A game's value is the same in any batch.
    """

    def __init__(self, ops: Ops, rules: Rules, hidden: tuple[int, ...], prefix: str = "") -> None:
        self.rules, self.split, width = rules, Splitter(rules), hidden[0]
        embeddings = [
            encode(ops, part, x, width, prefix) for part, x in piece_features(rules).items()
        ]
        self._embeddings = _aligned([np.zeros((1, width), np.float32), *embeddings])
        weights, widths = [], [width]
        for name, outputs in layers(hidden).items():
            padded = np.zeros((1 + widths[-1], outputs + -outputs % _HALF), np.float32)
            padded[0, :outputs] = ops.weight(f"{prefix}{name}.bias", (outputs,))
            padded[1 : 1 + width, :outputs] = ops.weight(f"{prefix}{name}.weight", (width, outputs))
            weights.append(padded.ravel())
            widths.append(padded.shape[1])
            width = outputs
        self._weights, self._widths = _aligned(weights), np.array(widths, np.int64)

    def packed(self) -> Packed:
        """The net for a kernel, with working space of its own, so that threads share none."""
        units = aligned(_GAMES * (self._widths + -self._widths % GROUP).sum())
        pieces = np.zeros((1, self.split.width + 4), np.uint16)
        numbers = self.split.starts, duels().row_number, duels().number
        return Packed(self._embeddings, self._weights, self._widths, *numbers, units, pieces)

    def rewards(self, states: States) -> Floats:
        """Player 0's expected reward, from -1 to 1. A finished game has its result."""
        states, out = np.ascontiguousarray(states), np.empty(len(states), np.float32)
        _run(self.packed(), self.split(states), out)
        _settle(states, np.tanh(out, out=out))
        return out


class RoundNets:
    """Two nets for open hand: `within` values a round in progress, and `ends` one that is over.

    A search rests on `ends`, so that has weights of its own. With no hands to read, its pieces are
    those of the same rules without open hand.
    """

    def __init__(self, ops: Ops, rules: Rules, hidden: tuple[int, ...]) -> None:
        self.rules, self.within = rules, PieceNet(ops, rules, hidden)
        self.ends = PieceNet(ops, replace(rules, open_hand=False), hidden, ENDS)

    def rewards(self, states: States) -> Floats:
        out, ended = np.empty(len(states), np.float32), dice_due(states) > 0
        for net, some in ((self.ends, ended), (self.within, ~ended)):
            out[some] = net.rewards(copied(states, np.flatnonzero(some)))
        return out


def build(ops: Ops, rules: Rules, hidden: tuple[int, ...], kind: str) -> PieceNet | RoundNets:
    """The network of the kind `judge` or `rounds`."""
    return (RoundNets if kind == "rounds" else PieceNet)(ops, rules, hidden)


_latest: list[tuple[Array, PieceNet | RoundNets]] = []  # built lately, each by its last weight


def rate_moves(
    ops: Ops, rules: Rules, hidden: tuple[int, ...], observations: Array, kind: str
) -> tuple[Array, Array]:
    """[batch, action]: logits, and the observer's expected reward after each legal move."""
    key = ops.weight("out.bias", (1,))
    net = next((net for weight, net in _latest if weight is key), None)
    if net is None:
        net = build(ops, rules, hidden, kind)
        _latest[:] = [*_latest[-3:], (key, net)]
    rewards = np.zeros((len(observations), rules.actions), np.float32)
    if not isinstance(ops, ShapeOps):
        states = read_states(observations, rules, "This judge")
        moved, slots = after_moves(states, moves_next(states)[:, None] | (rewards > 0))
        rewards.ravel()[slots] = net.rewards(moved)
    return _SHARPNESS * rewards, rewards
