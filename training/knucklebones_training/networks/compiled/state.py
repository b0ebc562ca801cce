"""What the forward and backward kernels work on."""

from __future__ import annotations

from typing import NamedTuple

from knucklebones_env.game.layout import Floats, Ints, Masks

from .inputs import Runs
from .tables import Table

# Places in a table of weights or of their gradients. Later layer k has its matrix at LAYERS + 2k,
# and then its bias.
INPUTS, SHARPNESS, LAYERS = 0, 1, 2


class Net(NamedTuple):
    wired: Runs
    weights: Table  # with the first layer's running sums at INPUTS
    transposes: Table  # of the later layers' matrices
    scales: Floats  # the `weight_scales` of INPUTS and SHARPNESS
    pooled: bool  # whether it embeds each row, which `flat` does not
    die: int  # where the observation shows the die, or -1 if each action names its face


class Work(NamedTuple):
    """One thread's scratch arrays. The backward pass overwrites activations with gradients.

    The later layers run on *items*. For `flat` an item is a game. Otherwise it is a legal move, so
    a masked move costs nothing.
    """

    observations: Floats  # [game, entry]: the block's
    counts: Floats  # [game, count]
    found: Ints  # [vector, ...]: the running sums that each vector has added
    vectors: Floats  # [vector, width]: zeros, then the first layer's sums before the activation
    spare: Floats  # [row, width]
    layers: Table  # [item, width]: each later layer's input, and last the outputs
    gates: Table  # [item, 2 * width]: a gated layer's two products
    outputs: Floats  # [item, output]
    firsts: Ints  # [game + 1, 2]: the game's first vector and its first item
    rows: Ints  # [item]: the row of its move
    places: Ints  # [game, action, 2]: the item and column at which its outputs begin
    policy: Floats  # [3, action]: one game's log-probabilities, probabilities and Q-values
    soap: Table  # two spare blocks for the optimizer


class Inputs(NamedTuple):
    """What a pass reads of each sample. A pass that only plays needs the first two."""

    observations: Floats  # [sample, entry]
    masks: Masks  # [sample, action]
    actions: Ints  # [sample], or empty
    next_observations: Floats  # [sample, entry]: the mover's own, just after the move
