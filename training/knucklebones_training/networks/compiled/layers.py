"""Steps that the passes of every kind of network share."""

from __future__ import annotations

from knucklebones_env.game.jit import inlined
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.memory import LINE, prefetch
from knucklebones_env.game.options import MAX_FACES
from knucklebones_env.networks.product import ADD, AFFINE, product

from .state import LAYERS, Net, Workspace
from .tables import MatrixTable, matrix


@inlined
def count_block(net: Net, work: Workspace, observations: Floats, samples: Ints) -> None:
    """Copy the samples' observations to `work`, and fill their rows of `work.counts`."""
    for i in samples:  # a shuffled batch is not in the cache
        for k in range(0, observations.shape[1] + LINE - 1, LINE):
            prefetch(observations, i * observations.shape[1] + k)
    for game in range(len(samples)):
        source, target = observations[samples[game]], work.observations[game]
        for k in range(len(target)):
            target[k] = source[k]
    block = work.observations[: len(samples)]
    product(block, net.thermometers.sums, net.thermometers.constants, work.counts, AFFINE)


@inlined
def rolled_face(net: Net, observation: Floats) -> int:
    """The die to be placed, counted from 0. It is 0 where each action names its own face."""
    face = 0
    for each in range(MAX_FACES if net.die >= 0 else 0):
        face += each * (observation[net.die + each] > 0)
    return face


@inlined
def add_layer_gradient(x: Floats, d_y: Floats, gradient: MatrixTable, layer: int) -> None:
    """For y = x W + b: d_W += x.T @ d_y, and d_b += the sum of d_y over items."""
    bias = matrix(gradient, LAYERS + 2 * layer + 1)[0]
    product(x.T, d_y, bias, matrix(gradient, LAYERS + 2 * layer), ADD)
    for item in range(len(x)):
        for k in range(len(bias)):
            bias[k] += d_y[item, k]
