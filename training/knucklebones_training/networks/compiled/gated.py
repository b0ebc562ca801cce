"""The passes of the `gated` network. passes.py describes `forward` and `backward`.

Only the moves that were played have a gradient in the hidden layers. So a block of n games puts
those in its first n items, and the backward pass leaves the other items out.
"""

from __future__ import annotations

import numpy as np

from knucklebones_env.game.jit import inlined
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.product import AFFINE, SET, product

from .inputs import FIRST_MOVE, FIRST_ROW, WHOLE, gather, list_rows, scatter
from .layers import add_layer_gradient, count_block, face_shown
from .silu import silu, silu_and_slope
from .state import INPUTS, LAYERS, Inputs, Net, Work
from .tables import Table, matrix

BLOCK = 64  # games
CHUNK = 66  # items that go through all the layers together: whole tiles, and at least a block
# `work.vectors` holds zeros, a spare vector, and for each game its whole, rows and played move.
_SPARE, FIRST_GAME, PER_GAME = 1, 2, FIRST_MOVE + 1


@inlined
def _first_layer(
    net: Net, work: Work, inputs: Inputs, i: int, game: int, played: int, item: int
) -> int:
    """Embed sample i's moves: `played` in the item `game`, and the others from `item` on."""
    wired, table, vectors = net.wired, matrix(net.weights, INPUTS), work.vectors
    x, embeddings, whole = matrix(work.layers, 0), work.spare, FIRST_GAME + PER_GAME * game
    for slot in range(FIRST_MOVE):
        list_rows(wired, slot, work.counts[game], work.found, whole + slot)
        gather(table, work.found, whole + slot, vectors, whole * (slot != WHOLE), vectors)
    for row in range(ROWS):
        for k in range(x.shape[1]):
            embeddings[row, k] = silu(vectors[whole + FIRST_ROW + row, k])
    face = face_shown(net, work.observations[game])
    for action in range(inputs.masks.shape[1]):
        if inputs.masks[i, action]:
            played = action if played < 0 else played
            row, is_played = action % ROWS, action == played
            move, place = (whole + FIRST_MOVE, game) if is_played else (_SPARE, item)
            list_rows(wired, FIRST_MOVE + ROWS * face + action, work.counts[game], work.found, move)
            gather(table, work.found, move, vectors, whole + FIRST_ROW + row, vectors)
            own, out = vectors[move], x[place]
            one, other = embeddings[(row + 1) % ROWS], embeddings[(row + 2) % ROWS]
            for k in range(len(out)):
                out[k] = silu(own[k]) + (one[k] + other[k])
            work.places[game, action, 0], work.places[game, action, 1] = place, 0
            item += not is_played
    return item


def forward(net: Net, work: Work, inputs: Inputs, picks: Ints) -> int:
    games = items = min(len(picks), BLOCK)
    count_block(net, work, inputs.observations, picks[:games])
    for game in range(games):
        played = inputs.actions[picks[game]] if len(inputs.actions) else -1
        items = _first_layer(net, work, inputs, picks[game], game, played, items)
    work.firsts[games, 1] = items
    for start in range(0, items, CHUNK):
        for layer in range(len(net.transposes)):
            x = matrix(work.layers, layer)[start : min(start + CHUNK, items)]
            out, is_gated = matrix(work.layers, layer + 1)[start:], layer < len(work.gates)
            # The backward pass needs the first chunk's gates, so the later ones share a second.
            both = matrix(work.gates, layer)[min(start, CHUNK) :] if is_gated else out
            at = LAYERS + 2 * layer
            product(x, matrix(net.weights, at), matrix(net.weights, at + 1)[0], both, AFFINE)
            for item in range(len(x) if is_gated else 0):
                gate, value, y = both[item], both[item, out.shape[1] :], out[item]
                for k in range(len(y)):
                    y[k] = silu(gate[k]) * value[k]
    return games


@inlined
def _consistency_target(net: Net, work: Work, game: int, row: int) -> None:
    """Put the first layer's sums for that row of the next observation in the spare vector."""
    table = matrix(net.weights, INPUTS)
    for slot in range(2):
        list_rows(net.wired, (FIRST_ROW + row) * slot, work.counts[game], work.found, _SPARE)
        gather(table, work.found, _SPARE, work.vectors, _SPARE * slot, work.vectors)


@inlined
def _first_layer_back(
    net: Net, work: Work, inputs: Inputs, i: int, game: int, consistency: float, of_table: Floats
) -> None:
    vectors, given, row = work.vectors, matrix(work.layers, 0)[game], inputs.actions[i] % ROWS
    whole = FIRST_GAME + PER_GAME * game
    target, pull = vectors[_SPARE], np.float32(2 * consistency / len(given))
    if consistency:
        _consistency_target(net, work, game, row)
    of_move, total = work.spare[row], vectors[whole]
    move = vectors[whole + FIRST_MOVE]
    for k in range(len(given)):
        embedding, slope = silu_and_slope(move[k])
        of_move[k] = slope * (given[k] + pull * (embedding - silu(target[k])))
    scatter(work.spare, row, work.found, whole + FIRST_MOVE, of_table)
    for step in range(1, ROWS):
        other = (row + step) % ROWS
        sums, of_row = vectors[whole + FIRST_ROW + other], work.spare[other]
        for k in range(len(given)):
            of_row[k] = silu_and_slope(sums[k])[1] * given[k]
    for each in range(ROWS):
        scatter(work.spare, each, work.found, whole + FIRST_ROW + each, of_table)
    for k in range(len(given)):
        total[k] = work.spare[0, k] + work.spare[1, k] + work.spare[2, k]
    scatter(vectors, whole, work.found, whole, of_table)


@inlined
def _gate_back(gate: Floats, value: Floats, of_y: Floats) -> None:
    """For y = silu(gate) * value, replace those two by their gradients."""
    for k in range(len(of_y)):
        activation, slope = silu_and_slope(gate[k])
        gate[k], value[k] = of_y[k] * value[k] * slope, of_y[k] * activation


def backward(
    net: Net, work: Work, inputs: Inputs, picks: Ints, consistency: float, gradient: Table
) -> None:
    games, last = len(picks), len(work.gates)
    for layer in range(last, -1, -1):
        items = work.firsts[games, 1] if layer == last else games
        x, given = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)[:items]
        if layer < last:
            both = matrix(work.gates, layer)[:games]
            for item in range(games):
                _gate_back(both[item], both[item, given.shape[1] :], given[item])
            given = both
        add_layer_gradient(x, given, gradient, layer)
        for item in range(games if layer == last else 0):
            given[item, 1] = 0  # the preference is a readout, and trains no hidden layer
        product(given[:games], matrix(net.transposes, layer), x[0], x, SET)
    if consistency:
        count_block(net, work, inputs.next_observations, picks)
    for game in range(games):
        _first_layer_back(
            net, work, inputs, picks[game], game, consistency, matrix(gradient, INPUTS)
        )
