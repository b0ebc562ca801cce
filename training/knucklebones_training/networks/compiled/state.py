"""The arrays that the forward and backward kernels work on.

A pass takes a *block* of samples at a time, small enough to stay in the cache. `game` numbers the
samples within a block, and `i` within the whole batch.
"""

from __future__ import annotations

from typing import NamedTuple

from knucklebones_env.game.layout import Floats, Ints, Masks

from .inputs import Thermometers
from .tables import MatrixTable

# Indices into a table of weights or of their gradients. Later layer k has its matrix at
# LAYERS + 2k, and then its bias.
INPUTS, SHARPNESS, LAYERS = 0, 1, 2


class Net(NamedTuple):
    """The weights, in the forms that the passes read. All threads share them."""

    thermometers: Thermometers
    weights: MatrixTable  # with the first layer's prefix sums at INPUTS
    transposes: MatrixTable  # of the later layers' matrices, for the backward pass
    scales: Floats  # the `weight_scales` of INPUTS and SHARPNESS
    pooled: bool  # whether it embeds each row, which `flat` does not
    die: int  # where the observation shows the die, or -1 if each action names its face


class Workspace(NamedTuple):
    """One thread's scratch arrays. The backward pass overwrites activations with gradients.

    The later layers run on *items*. For `flat` an item is a game. Otherwise it is a legal move, so
    a masked move costs nothing.
    """

    observations: Floats  # [game, entry]: the block's
    counts: Floats  # [game, count]: how many bits of each thermometer code are on
    lookups: Ints  # [vector, 1 + n]: n, and the n rows of prefix sums that the vector added
    vectors: Floats  # [vector, width]: zeros, and then the first layer's pre-activations
    per_row: Floats  # [row, width]: one game's row embeddings, or their gradients
    layers: MatrixTable  # [item, width]: each later layer's input, and last the outputs
    gates: MatrixTable  # [item, 2 * width]: a gated layer's two products
    outputs: Floats  # [item, output]: for each action, Q before tanh, its preference and forecast
    starts: Ints  # [game + 1, 2]: the game's first vector and its first item
    rows: Ints  # [item]: the row of its move
    offsets: Ints  # [game, action, 2]: the item and column at which its outputs begin
    policy: Floats  # [3, action]: one game's log-probabilities, probabilities and Q-values
    soap: MatrixTable  # two scratch blocks for the optimizer


class Inputs(NamedTuple):
    """What a pass reads of each sample. A pass that only plays needs the first two."""

    observations: Floats  # [sample, entry]
    masks: Masks  # [sample, action]
    actions: Ints  # [sample], or empty
    next_observations: Floats  # [sample, entry]: the mover's own, just after the move
