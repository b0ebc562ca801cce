"""`Flat.outputs` and `Equivariant.outputs`, and their backward passes.

passes.py describes `forward` and `backward`, and compiles them.
"""

from __future__ import annotations

import numpy as np

from knucklebones_env.game.jit import inlined
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.product import AFFINE, GATE, RELU, SET, product

from .inputs import FIRST_MOVE, FIRST_ROW, WHOLE, gather, list_lookups, scatter
from .layers import add_layer_gradient, count_block, rolled_face
from .state import INPUTS, LAYERS, Inputs, Net, Workspace
from .tables import MatrixTable, matrix

BLOCK = 48  # items; the game that reaches this is the block's last
_ZERO = np.float32(0)


@inlined
def _first_layer(net: Net, work: Workspace, observation: Floats, mask: Masks, game: int) -> None:
    """Fill one game's items of the next layer's input x.

    For `flat`, x = relu(whole). For `equivariant` it is `_pooled`, for each legal move:

        x = relu(move) + relu(one other row) + relu(the other)

    A row's pre-activation includes `whole`, and a move's includes its own row's.
    """
    thermometers, table, vectors = net.thermometers, matrix(net.weights, INPUTS), work.vectors
    x = matrix(work.layers, 0)
    whole, item = work.starts[game, 0], work.starts[game, 1]
    for slot in range(FIRST_MOVE if net.pooled else FIRST_ROW):
        list_lookups(thermometers, slot, work.counts[game], work.lookups, whole + slot)
        gather(table, work.lookups, whole + slot, vectors, whole * (slot != WHOLE), vectors)
    if not net.pooled:
        for k in range(x.shape[1]):
            x[item, k] = max(vectors[whole, k], _ZERO)
        per_action = work.outputs.shape[1] // len(mask)
        for action in range(len(mask)):
            work.offsets[game, action, 0], work.offsets[game, action, 1] = item, per_action * action
        work.starts[game + 1, 0], work.starts[game + 1, 1] = whole + 1, item + 1
        return
    face, move, rows = rolled_face(net, observation), whole + FIRST_MOVE, whole + FIRST_ROW
    for action in range(len(mask)):
        if mask[action]:
            row = action % ROWS
            move_slot = FIRST_MOVE + ROWS * face + action
            list_lookups(thermometers, move_slot, work.counts[game], work.lookups, move)
            gather(table, work.lookups, move, vectors, rows + row, vectors)
            own, out = vectors[move], x[item]
            one, other = vectors[rows + (row + 1) % ROWS], vectors[rows + (row + 2) % ROWS]
            for k in range(len(out)):
                out[k] = max(own[k], _ZERO) + (max(one[k], _ZERO) + max(other[k], _ZERO))
            work.offsets[game, action, 0], work.offsets[game, action, 1] = item, 0
            work.rows[item] = row
            move, item = move + 1, item + 1
    work.starts[game + 1, 0], work.starts[game + 1, 1] = move, item


def forward(net: Net, work: Workspace, inputs: Inputs, samples: Ints) -> int:
    games = items = 0
    while games < len(samples) and items < BLOCK:
        for action in range(inputs.masks.shape[1]):
            items += inputs.masks[samples[games], action] if net.pooled else action == 0
        games += 1
    count_block(net, work, inputs.observations, samples[:games])
    work.starts[0, 0], work.starts[0, 1] = 1, 0
    for game in range(games):
        _first_layer(net, work, work.observations[game], inputs.masks[samples[game]], game)
    depth = len(net.transposes)
    for layer in range(depth):
        x, out = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)
        at = LAYERS + 2 * layer
        mode = RELU if layer + 1 < depth else AFFINE
        product(x, matrix(net.weights, at), matrix(net.weights, at + 1)[0], out, mode)
    return games


@inlined
def _first_layer_backward(net: Net, work: Workspace, game: int, d_table: Floats) -> None:
    """From d_x, which has replaced x, add one game's gradient to that of the prefix sums.

    d_move  = d_x * [move > 0]
    d_row   = d_move of the moves in that row + d_x * [row > 0] of the moves in the others
    d_whole = the sum of the three d_row, or for `flat` d_x * [whole > 0]
    """
    vectors, x, d_rows = work.vectors, matrix(work.layers, 0), work.per_row
    whole, first, end = work.starts[game, 0], work.starts[game, 1], work.starts[game + 1, 1]
    if not net.pooled:
        for k in range(x.shape[1]):
            vectors[whole, k] = x[first, k] * (vectors[whole, k] > 0)
        scatter(vectors, whole, work.lookups, whole, d_table)
        return
    for row in range(ROWS):
        for k in range(x.shape[1]):
            d_rows[row, k] = 0
    for item in range(first, end):
        move, row, d_x = whole + FIRST_MOVE + item - first, work.rows[item], x[item]
        own, total = vectors[move], d_rows[row]
        for k in range(len(own)):
            own[k] = d_x[k] * (own[k] > 0)
            total[k] += own[k]
        scatter(vectors, move, work.lookups, move, d_table)
        for step in range(1, ROWS):
            other = (row + step) % ROWS
            pre_activation, total = vectors[whole + FIRST_ROW + other], d_rows[other]
            for k in range(len(total)):
                total[k] += d_x[k] * (pre_activation[k] > 0)
    for row in range(ROWS):
        scatter(d_rows, row, work.lookups, whole + FIRST_ROW + row, d_table)
    for k in range(x.shape[1]):
        vectors[whole, k] = d_rows[0, k] + d_rows[1, k] + d_rows[2, k]
    scatter(vectors, whole, work.lookups, whole, d_table)


def backward(
    net: Net,
    work: Workspace,
    inputs: Inputs,
    samples: Ints,
    consistency: float,
    gradient: MatrixTable,
) -> None:
    items = work.starts[len(samples), 1]
    for layer in range(len(net.transposes) - 1, -1, -1):
        x, d_y = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)[:items]
        add_layer_gradient(x, d_y, gradient, layer)
        product(d_y, matrix(net.transposes, layer), x[0], x, GATE if layer else SET)
    for game in range(len(samples)):
        _first_layer_backward(net, work, game, matrix(gradient, INPUTS))
