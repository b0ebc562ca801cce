"""The piece net's forward pass, which values a position for the player who moves next.

    value = tanh(MLP(ReLU(sum over the position's pieces of embedding[piece])))

The value is an expected reward, from -1 to 1. As in chess engines' NNUE, the first layer is a sum
of a few rows of a large table. An export does not store that table, but a small encoder for each
part, which computes a piece's embedding from its features. `PieceNet` runs the encoders once, when
it is built. pieces.py defines piece and part.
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
from .pieces import Numbers, Pieces, PieceSplitter, list_pieces
from .sparse import GROUP, add_active

ENDS = "ends."  # begins the names of the second net's weights, in a `rounds` export
_ENCODER_UNITS = 32  # hidden units for each part, and twice that for duels
_HALF = GROUP // 2  # layers are padded to a multiple of this
_GAMES = 16  # through a layer at a time, which lets the processor work on several at once
_U = np.uint64  # indexes of this type skip the check for negative ones, so loops can vectorise
_SHARPNESS = 100.0  # the inverse temperature of the policy that `rate_moves` gives


class Packed(NamedTuple):
    """A piece net as plain arrays, which a kernel can take."""

    embeddings: Floats  # [piece, width]; row 0 is zeros, for padding
    weights: Floats  # flat: for each layer its biases, and then its weights [input, output]
    widths: Ints  # that of the embeddings, and then each layer's, padded
    starts: Ints  # this and the next two are the tables that `list_pieces` takes
    row_number: Numbers
    duel: Numbers
    units: Floats  # scratch: every layer's pre-activations, for each of `_GAMES` games
    pieces: Pieces  # scratch: one game's


def encode(ops: Ops, part: str, features: Array, width: int, prefix: str = "") -> Array:
    """[piece, width]: embeddings from `features` [piece, feature], by the encoder of `part`."""
    units, name = 2 * _ENCODER_UNITS if part == "duel" else _ENCODER_UNITS, prefix + part
    return ops.linear(ops.relu_(ops.linear(features, f"{name}.0", units)), f"{name}.1", width)


def layers(hidden: tuple[int, ...]) -> dict[str, int]:
    """The MLP's layers, as name: width. A ReLU comes before each, and tanh after the last."""
    return {f"hidden.{k}": width for k, width in enumerate(hidden[1:])} | {"out": 1}


@inlined
def _sum_embeddings(embeddings: Floats, pieces: Pieces, i: int, out: Floats, start: int) -> None:
    """Write the sum of game `i`'s embeddings to the flat array `out`, from `start` on."""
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
    """Fill the flat array `out` [game x width] with the sum of each game's embeddings."""
    for i in range(len(pieces)):
        _sum_embeddings(embeddings, pieces, i, out, i * embeddings.shape[1])


@inlined
def _mlp(weights: Floats, widths: Ints, units: Floats, games: int) -> int:
    """Run the layers on the first `games` sums in `units`, and return the offset of the output.

    Each game has an equal share of `units`. In it, each layer's units follow the last's, from a
    multiple of GROUP.
    """
    units_per_game = len(units) // _GAMES
    below = start = 0
    for layer in range(1, len(widths)):
        groups, width = -(-widths[layer - 1] // GROUP), widths[layer]
        for k in range(0, width, GROUP):
            for source in range(below, games * units_per_game, units_per_game):
                target = source + groups * GROUP + k
                if width - k >= GROUP:
                    add_active(units, source, groups, target, weights, start + k, width, GROUP)
                else:
                    add_active(units, source, groups, target, weights, start + k, width, _HALF)
        below, start = below + groups * GROUP, start + (widths[layer - 1] + 1) * width
    return below


@kernel
def _forward(net: Packed, pieces: Pieces, out: Floats) -> None:
    """Fill `out` [game] with the net's output before tanh."""
    units_per_game = len(net.units) // _GAMES
    for first in range(0, len(pieces), _GAMES):
        games = min(_GAMES, len(pieces) - first)
        for game in range(games):
            _sum_embeddings(net.embeddings, pieces, first + game, net.units, game * units_per_game)
        output = _mlp(net.weights, net.widths, net.units, games)
        for game in range(games):
            out[first + game] = net.units[game * units_per_game + output]


@inlined
def movers_reward(net: Packed, s: Struct) -> float:
    """The expected reward of the player who moves next in one unfinished game."""
    pieces = net.pieces
    pieces[0, 0] = 0
    list_pieces(s, net.starts, net.row_number, net.duel, pieces, 0)
    for at in range(pieces[0, 0] + 1, pieces[0, 0] + 5):  # embeddings are added five at a time
        pieces[0, at] = 0
    _sum_embeddings(net.embeddings, pieces, 0, net.units, 0)
    output: float = net.units[_mlp(net.weights, net.widths, net.units, 1)]
    return 1 - 2 / (1 + math.exp(2 * output))  # tanh, in a third of its time


@kernel
def _to_player_0(states: States, rewards: Floats) -> None:
    """Turn the next mover's rewards into player 0's, and give finished games their result."""
    for i in range(len(states)):
        s: Struct = states[i]
        rewards[i] = s.result if s.over else rewards[i] * (1 - 2 * s.turn)


def _aligned(parts: list[Floats]) -> Floats:
    return np.concatenate(parts, out=aligned(sum(map(len, parts)), *parts[0].shape[1:]))


class PieceNet:
    """A piece net for inference, from the NumPy weights of `ops` whose names begin with `prefix`.

    `hidden[0]` is the width of the embeddings. A game's value is the same in any batch.
    """

    def __init__(self, ops: Ops, rules: Rules, hidden: tuple[int, ...], prefix: str = "") -> None:
        self.rules, self.split, width = rules, PieceSplitter(rules), hidden[0]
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
        _forward(self.packed(), self.split(states), out)
        _to_player_0(states, np.tanh(out, out=out))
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
        """As `PieceNet.rewards`, by whichever net suits each game."""
        out, ended = np.empty(len(states), np.float32), dice_due(states) > 0
        for net, chosen in ((self.ends, ended), (self.within, ~ended)):
            out[chosen] = net.rewards(copied(states, np.flatnonzero(chosen)))
        return out


def build(ops: Ops, rules: Rules, hidden: tuple[int, ...], kind: str) -> PieceNet | RoundNets:
    """The network of the kind `judge` or `rounds`."""
    return (RoundNets if kind == "rounds" else PieceNet)(ops, rules, hidden)


# Building a net encodes every piece, so the last few are kept, by the identity of their `out.bias`.
_recent_nets: list[tuple[Array, PieceNet | RoundNets]] = []


def rate_moves(
    ops: Ops, rules: Rules, hidden: tuple[int, ...], observations: Array, kind: str
) -> tuple[Array, Array]:
    """Logits and Q [batch, action]: the observer's expected reward after each legal move.

    The rules play each move, and the net values its afterstate. Both are 0 for an illegal move.
    """
    key = ops.weight("out.bias", (1,))
    net = next((net for weight, net in _recent_nets if weight is key), None)
    if net is None:
        net = build(ops, rules, hidden, kind)
        _recent_nets[:] = [*_recent_nets[-3:], (key, net)]
    rewards = np.zeros((len(observations), rules.actions), np.float32)
    if not isinstance(ops, ShapeOps):
        states = read_states(observations, rules, "This judge")  # the observer is player 0
        moved, slots = after_moves(states, moves_next(states)[:, None] | (rewards > 0))
        rewards.ravel()[slots] = net.rewards(moved)
    return _SHARPNESS * rewards, rewards
