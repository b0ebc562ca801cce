"""The passes of `flat` and `equivariant`, over a block of games that stays in the cache.

passes.py describes `forward` and `backward`, and compiles them.
"""

from __future__ import annotations

import numpy as np

from knucklebones_env.game.jit import inlined
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.product import AFFINE, GATE, RELU, SET, product

from .inputs import FIRST_MOVE, FIRST_ROW, WHOLE, gather, list_rows, scatter
from .layers import add_layer_gradient, count_block, face_shown
from .state import INPUTS, LAYERS, Inputs, Net, Work
from .tables import Table, matrix

BLOCK = 48  # items; the game that reaches this is the block's last
_ZERO = np.float32(0)


@inlined
def _first_layer(net: Net, work: Work, observation: Floats, mask: Masks, game: int) -> None:
    wired, table, vectors = net.wired, matrix(net.weights, INPUTS), work.vectors
    x = matrix(work.layers, 0)
    whole, item = work.firsts[game, 0], work.firsts[game, 1]
    for slot in range(FIRST_MOVE if net.pooled else FIRST_ROW):
        list_rows(wired, slot, work.counts[game], work.found, whole + slot)
        gather(table, work.found, whole + slot, vectors, whole * (slot != WHOLE), vectors)
    if not net.pooled:
        for k in range(x.shape[1]):
            x[item, k] = max(vectors[whole, k], _ZERO)
        each = work.outputs.shape[1] // len(mask)
        for action in range(len(mask)):
            work.places[game, action, 0], work.places[game, action, 1] = item, each * action
        work.firsts[game + 1, 0], work.firsts[game + 1, 1] = whole + 1, item + 1
        return
    face, move, rows = face_shown(net, observation), whole + FIRST_MOVE, whole + FIRST_ROW
    for action in range(len(mask)):
        if mask[action]:
            row = action % ROWS
            list_rows(wired, FIRST_MOVE + ROWS * face + action, work.counts[game], work.found, move)
            gather(table, work.found, move, vectors, rows + row, vectors)
            own, out = vectors[move], x[item]
            one, other = vectors[rows + (row + 1) % ROWS], vectors[rows + (row + 2) % ROWS]
            for k in range(len(out)):
                out[k] = max(own[k], _ZERO) + (max(one[k], _ZERO) + max(other[k], _ZERO))
            work.places[game, action, 0], work.places[game, action, 1] = item, 0
            work.rows[item] = row
            move, item = move + 1, item + 1
    work.firsts[game + 1, 0], work.firsts[game + 1, 1] = move, item


def forward(net: Net, work: Work, inputs: Inputs, picks: Ints) -> int:
    games = items = 0
    while games < len(picks) and items < BLOCK:
        for action in range(inputs.masks.shape[1]):
            items += inputs.masks[picks[games], action] if net.pooled else action == 0
        games += 1
    count_block(net, work, inputs.observations, picks[:games])
    work.firsts[0, 0], work.firsts[0, 1] = 1, 0
    for game in range(games):
        _first_layer(net, work, work.observations[game], inputs.masks[picks[game]], game)
    depth = len(net.transposes)
    for layer in range(depth):
        x, out = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)
        at = LAYERS + 2 * layer
        mode = RELU if layer + 1 < depth else AFFINE
        product(x, matrix(net.weights, at), matrix(net.weights, at + 1)[0], out, mode)
    return games


@inlined
def _first_layer_back(net: Net, work: Work, game: int, of_table: Floats) -> None:
    vectors, x, of_rows = work.vectors, matrix(work.layers, 0), work.spare
    whole, first, end = work.firsts[game, 0], work.firsts[game, 1], work.firsts[game + 1, 1]
    if not net.pooled:
        for k in range(x.shape[1]):
            vectors[whole, k] = x[first, k] * (vectors[whole, k] > 0)
        scatter(vectors, whole, work.found, whole, of_table)
        return
    for row in range(ROWS):
        for k in range(x.shape[1]):
            of_rows[row, k] = 0
    for item in range(first, end):
        move, row, given = whole + FIRST_MOVE + item - first, work.rows[item], x[item]
        own, total = vectors[move], of_rows[row]
        for k in range(len(own)):
            own[k] = given[k] * (own[k] > 0)
            total[k] += own[k]
        scatter(vectors, move, work.found, move, of_table)
        for step in range(1, ROWS):
            other = (row + step) % ROWS
            before, total = vectors[whole + FIRST_ROW + other], of_rows[other]
            for k in range(len(total)):
                total[k] += given[k] * (before[k] > 0)
    for row in range(ROWS):
        scatter(of_rows, row, work.found, whole + FIRST_ROW + row, of_table)
    for k in range(x.shape[1]):
        vectors[whole, k] = of_rows[0, k] + of_rows[1, k] + of_rows[2, k]
    scatter(vectors, whole, work.found, whole, of_table)


def backward(
    net: Net, work: Work, inputs: Inputs, picks: Ints, consistency: float, gradient: Table
) -> None:
    items = work.firsts[len(picks), 1]
    for layer in range(len(net.transposes) - 1, -1, -1):
        x, given = matrix(work.layers, layer)[:items], matrix(work.layers, layer + 1)[:items]
        add_layer_gradient(x, given, gradient, layer)
        product(given, matrix(net.transposes, layer), x[0], x, GATE if layer else SET)
    for game in range(len(picks)):
        _first_layer_back(net, work, game, matrix(gradient, INPUTS))
