"""`Gated.outputs` and its backward pass. passes.py describes `forward` and `backward`.

The logits train no hidden layer, so only the moves that were played have a gradient there. A block
of n games puts those moves in its first n items, and the backward pass leaves the other items out
of all but the output layer.
"""

from __future__ import annotations

import numpy as np

from knucklebones_env.game.jit import inlined
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.product import AFFINE, SET, product

from .inputs import FIRST_MOVE, FIRST_ROW, WHOLE, gather, list_lookups, scatter
from .layers import add_layer_gradient, count_block, rolled_face
from .silu import silu, silu_and_derivative
from .state import INPUTS, LAYERS, Inputs, Net, Workspace
from .tables import MatrixTable, matrix

BLOCK = 64  # games
CHUNK = 66  # items that go through all the layers together: whole tiles, and at least a block
# `work.vectors` holds zeros, a spare vector, and for each game its whole, rows and played move.
_SPARE, FIRST_GAME, PER_GAME = 1, 2, FIRST_MOVE + 1


@inlined
def _first_layer(
    net: Net, work: Workspace, inputs: Inputs, i: int, game: int, played: int, item: int
) -> int:
    """`_pooled` for each of sample i's legal moves, which is the next layer's input:

        x = silu(move) + silu(one other row) + silu(the other)

    A row's pre-activation includes `whole`, and a move's includes its own row's. The move `played`
    goes in the item `game`, or the first legal move does if `played` is -1. The others go from
    `item` on. Gives the next free item.
    """
    thermometers, table, vectors = net.thermometers, matrix(net.weights, INPUTS), work.vectors
    x, embeddings, whole = matrix(work.layers, 0), work.per_row, FIRST_GAME + PER_GAME * game
    for slot in range(FIRST_MOVE):
        list_lookups(thermometers, slot, work.counts[game], work.lookups, whole + slot)
        gather(table, work.lookups, whole + slot, vectors, whole * (slot != WHOLE), vectors)
    for row in range(ROWS):
        for k in range(x.shape[1]):
            embeddings[row, k] = silu(vectors[whole + FIRST_ROW + row, k])
    face = rolled_face(net, work.observations[game])
    for action in range(inputs.masks.shape[1]):
        if inputs.masks[i, action]:
            played = action if played < 0 else played
            row, is_played = action % ROWS, action == played
            move, place = (whole + FIRST_MOVE, game) if is_played else (_SPARE, item)
            move_slot = FIRST_MOVE + ROWS * face + action
            list_lookups(thermometers, move_slot, work.counts[game], work.lookups, move)
            gather(table, work.lookups, move, vectors, whole + FIRST_ROW + row, vectors)
            own, out = vectors[move], x[place]
            one, other = embeddings[(row + 1) % ROWS], embeddings[(row + 2) % ROWS]
            for k in range(len(out)):
                out[k] = silu(own[k]) + (one[k] + other[k])
            work.offsets[game, action, 0], work.offsets[game, action, 1] = place, 0
            item += not is_played
    return item


def forward(net: Net, work: Workspace, inputs: Inputs, samples: Ints) -> int:
    games = items = min(len(samples), BLOCK)
    count_block(net, work, inputs.observations, samples[:games])
    for game in range(games):
        played = inputs.actions[samples[game]] if len(inputs.actions) else -1
        items = _first_layer(net, work, inputs, samples[game], game, played, items)
    work.starts[games, 1] = items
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
def _consistency_target(net: Net, work: Workspace, game: int, row: int) -> None:
    """`row_embeddings` of that row of the next observation, before SiLU, in the spare vector."""
    table = matrix(net.weights, INPUTS)
    for slot in range(2):
        list_lookups(
            net.thermometers, (FIRST_ROW + row) * slot, work.counts[game], work.lookups, _SPARE
        )
        gather(table, work.lookups, _SPARE, work.vectors, _SPARE * slot, work.vectors)


@inlined
def _first_layer_backward(
    net: Net,
    work: Workspace,
    inputs: Inputs,
    i: int,
    game: int,
    consistency: float,
    d_table: Floats,
) -> None:
    """From d_x, which has replaced x, add one game's gradient to that of the prefix sums.

    This is where `ppo_loss`'s consistency term enters, with pull = 2 * consistency / width:

        d_move  = silu'(move) * (d_x + pull * (silu(move) - silu(target)))
        d_row   = d_move for the row that was played, and silu'(row) * d_x for the other two
        d_whole = the sum of the three d_row
    """
    vectors, d_x, row = work.vectors, matrix(work.layers, 0)[game], inputs.actions[i] % ROWS
    whole = FIRST_GAME + PER_GAME * game
    target, pull = vectors[_SPARE], np.float32(2 * consistency / len(d_x))
    if consistency:
        _consistency_target(net, work, game, row)
    d_move, d_whole = work.per_row[row], vectors[whole]
    move = vectors[whole + FIRST_MOVE]
    for k in range(len(d_x)):
        embedding, derivative = silu_and_derivative(move[k])
        d_move[k] = derivative * (d_x[k] + pull * (embedding - silu(target[k])))
    scatter(work.per_row, row, work.lookups, whole + FIRST_MOVE, d_table)
    for step in range(1, ROWS):
        other = (row + step) % ROWS
        pre_activation, d_row = vectors[whole + FIRST_ROW + other], work.per_row[other]
        for k in range(len(d_x)):
            d_row[k] = silu_and_derivative(pre_activation[k])[1] * d_x[k]
    for each in range(ROWS):
        scatter(work.per_row, each, work.lookups, whole + FIRST_ROW + each, d_table)
    for k in range(len(d_x)):
        d_whole[k] = work.per_row[0, k] + work.per_row[1, k] + work.per_row[2, k]
    scatter(vectors, whole, work.lookups, whole, d_table)


@inlined
def _swiglu_backward(gate: Floats, value: Floats, d_y: Floats) -> None:
    """For y = silu(gate) * value, replace those two by their gradients.

    d_gate = d_y * value * silu'(gate), and d_value = d_y * silu(gate).
    """
    for k in range(len(d_y)):
        activation, derivative = silu_and_derivative(gate[k])
        gate[k], value[k] = d_y[k] * value[k] * derivative, d_y[k] * activation


def backward(
    net: Net,
    work: Workspace,
    inputs: Inputs,
    samples: Ints,
    consistency: float,
    gradient: MatrixTable,
) -> None:
    games, last = len(samples), len(work.gates)
    for layer in range(last, -1, -1):
        items = work.starts[games, 1] if layer == last else games
        x, d_y = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)[:items]
        if layer < last:
            both = matrix(work.gates, layer)[:games]
            for item in range(games):
                _swiglu_backward(both[item], both[item, d_y.shape[1] :], d_y[item])
            d_y = both
        add_layer_gradient(x, d_y, gradient, layer)
        for item in range(games if layer == last else 0):
            d_y[item, 1] = 0  # the preference is a readout, and trains no hidden layer
        product(d_y[:games], matrix(net.transposes, layer), x[0], x, SET)
    if consistency:
        count_block(net, work, inputs.next_observations, samples)
    for game in range(games):
        _first_layer_backward(
            net, work, inputs, samples[game], game, consistency, matrix(gradient, INPUTS)
        )
