"""The forward and backward passes over a block of games, small enough to stay in the cache.

The layers after the first run on items. For `flat` an item is a game. For `equivariant` it is a
legal move, so a masked move costs nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.memory import LINE, prefetch
from knucklebones_env.game.options import MAX_FACES, ROWS
from knucklebones_env.networks.product import ADD, AFFINE, GATE, RELU, SET, product

from .inputs import FIRST_MOVE, FIRST_ROW, WHOLE, Runs, count, gather, list_rows, scatter

BLOCK = 48  # items; the game that reaches this is the block's last
_ZERO = np.float32(0)


class Weights(NamedTuple):
    table: Floats  # the first layer's running sums
    matrices: tuple[Floats, ...]  # of the other layers
    biases: tuple[Floats, ...]
    sharpness: Floats


class Net(NamedTuple):
    wired: Runs
    weights: Weights
    transposes: tuple[Floats, ...]
    pooled: bool  # whether it is `equivariant`
    die: int  # where the observation shows the die, or -1 if each action names its face


class Work(NamedTuple):
    """One thread's scratch arrays. The backward pass overwrites activations with gradients."""

    counts: Floats  # [count]
    found: Ints  # [vector, ...]: the table's rows that each vector has added
    vectors: Floats  # [vector, width]: zeros, then each game's whole, rows and moves, before ReLU
    spare: Floats  # [row, width]
    layers: tuple[Floats, ...]  # [item, width]: each layer's input, and then the outputs
    firsts: Ints  # [game + 1, 2]: the game's first vector and its first item
    rows: Ints  # [item]: the row of its move
    places: Ints  # [game, action, 2]: the item and column at which its outputs begin


@inlined
def _first_layer(net: Net, work: Work, observation: Floats, mask: Masks, game: int) -> None:
    wired, table, vectors, x = net.wired, net.weights.table, work.vectors, work.layers[0]
    whole, item = work.firsts[game, 0], work.firsts[game, 1]
    count(wired, observation, work.counts)
    for slot in range(FIRST_MOVE if net.pooled else FIRST_ROW):
        list_rows(wired, slot, work.counts, work.found, whole + slot)
        gather(table, work.found, whole + slot, vectors, whole * (slot != WHOLE), vectors)
    if not net.pooled:
        for k in range(x.shape[1]):
            x[item, k] = max(vectors[whole, k], _ZERO)
        each = work.layers[-1].shape[1] // len(mask)
        for action in range(len(mask)):
            work.places[game, action, 0], work.places[game, action, 1] = item, each * action
        work.firsts[game + 1, 0], work.firsts[game + 1, 1] = whole + 1, item + 1
        return
    face, move, rows = 0, whole + FIRST_MOVE, whole + FIRST_ROW
    for each in range(MAX_FACES if net.die >= 0 else 0):
        face += each * (observation[net.die + each] > 0)
    for action in range(len(mask)):
        if mask[action]:
            row = action % ROWS
            list_rows(wired, FIRST_MOVE + ROWS * face + action, work.counts, work.found, move)
            gather(table, work.found, move, vectors, rows + row, vectors)
            own, out = vectors[move], x[item]
            one, other = vectors[rows + (row + 1) % ROWS], vectors[rows + (row + 2) % ROWS]
            for k in range(len(out)):
                out[k] = max(own[k], _ZERO) + (max(one[k], _ZERO) + max(other[k], _ZERO))
            work.places[game, action, 0], work.places[game, action, 1] = item, 0
            work.rows[item] = row
            move, item = move + 1, item + 1
    work.firsts[game + 1, 0], work.firsts[game + 1, 1] = move, item


@kernel
def forward(net: Net, work: Work, observations: Floats, masks: Masks, picks: Ints) -> int:
    """Run a block from the start of `picks`, and give how many games it took."""
    games = 0
    work.firsts[0, 0], work.firsts[0, 1] = 1, 0
    while games < min(len(picks), BLOCK) and work.firsts[games, 1] < BLOCK:
        soon = picks[min(games + 2, len(picks) - 1)]  # a shuffled batch is not in the cache
        prefetch(masks, soon * masks.shape[1])
        for k in range(0, observations.shape[1] + LINE - 1, LINE):
            prefetch(observations, soon * observations.shape[1] + k)
        _first_layer(net, work, observations[picks[games]], masks[picks[games]], games)
        games += 1
    items, matrices = work.firsts[games, 1], net.weights.matrices
    for layer in range(len(matrices)):
        x, out = work.layers[layer][:items], work.layers[layer + 1]
        mode = RELU if layer + 1 < len(matrices) else AFFINE
        product(x, matrices[layer], net.weights.biases[layer], out, mode)
    return games


@inlined
def _first_layer_back(net: Net, work: Work, game: int, of_table: Floats) -> None:
    vectors, x, of_rows = work.vectors, work.layers[0], work.spare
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


@kernel
def backward(net: Net, work: Work, games: int, gradient: Weights) -> None:
    """Add to `gradient`, once the block's outputs have been replaced by their gradients."""
    items = work.firsts[games, 1]
    for layer in range(len(net.transposes) - 1, -1, -1):
        x, given = work.layers[layer][:items], work.layers[layer + 1][:items]
        bias = gradient.biases[layer]
        product(x.T, given, bias, gradient.matrices[layer], ADD)
        for item in range(items):
            for k in range(len(bias)):
                bias[k] += given[item, k]
        product(given, net.transposes[layer], bias, x, GATE if layer else SET)
    for game in range(games):
        _first_layer_back(net, work, game, gradient.table)
