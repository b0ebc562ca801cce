"""`TorchPolicy.predict` and rollout.py's `collect`, as kernels for the model-free networks."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from knucklebones_env.game.batch import restart
from knucklebones_env.game.chance import roll_dice
from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints, Masks, States, Struct
from knucklebones_env.game.observation import Switches, write_mask, write_observation
from knucklebones_env.game.rules import play
from knucklebones_env.networks.architecture import TIE_STEP

from ...networks.compiled.passes import forward
from ...networks.compiled.state import SHARPNESS, Inputs, Net, Workspace
from ...networks.compiled.tables import matrix
from .policy import MASKED_LOGIT
from .rollout import Rollout

LOG_PROBS, PROBS, Q_VALUES = range(3)  # rows of `Workspace.policy`
_ONE = np.float32(1)


@inlined
def masked_policy(net: Net, work: Workspace, game: int, mask: Masks) -> None:
    """Fill `work.policy` for one game of the block, from the network's raw outputs.

    This is `ModelFree._heads`, and then the masked log-softmax of policy.py's `_prediction`:

        Q(a) = tanh(first output)
        logit(a) = sharpness * Q(a) + second output - TIE_STEP * a

    An illegal action gets MASKED_LOGIT, a probability of 0 and a Q of 0.
    """
    outputs, out, sharpness = work.outputs, work.policy, matrix(net.weights, SHARPNESS)[0, 0]
    shift, total = np.float32(MASKED_LOGIT), np.float32(0)
    for a in range(len(mask)):
        if mask[a]:
            item, column = work.offsets[game, a, 0], work.offsets[game, a, 1]
            doubled = np.float32(2) * outputs[item, column]
            out[Q_VALUES, a] = _ONE - np.float32(2) / (np.exp(doubled) + _ONE)  # tanh, but quicker
            logit = sharpness * out[Q_VALUES, a] + outputs[item, column + 1]
            out[LOG_PROBS, a] = logit - np.float32(TIE_STEP * a)
            shift = max(shift, out[LOG_PROBS, a])
    for a in range(len(mask)):
        out[PROBS, a] = np.exp(out[LOG_PROBS, a] - shift) if mask[a] else 0
        total += out[PROBS, a]
    shift += np.log(total)
    for a in range(len(mask)):
        out[LOG_PROBS, a] = out[LOG_PROBS, a] - shift if mask[a] else MASKED_LOGIT
        out[PROBS, a] /= total
        out[Q_VALUES, a] = out[Q_VALUES, a] if mask[a] else 0


@inlined
def _value(policy: Floats) -> np.float32:
    """V(s) = sum_a pi(a|s) Q(s, a)."""
    total = np.float32(0)
    for a in range(policy.shape[1]):
        total += policy[PROBS, a] * policy[Q_VALUES, a]
    return total


@inlined
def _copy_forecast(work: Workspace, game: int, action: int, out: Floats) -> None:
    item, column = work.offsets[game, action, 0], work.offsets[game, action, 1] + 2
    for k in range(len(out)):
        out[k] = work.outputs[item, column + k]


@kernel
def predict(
    net: Net,
    work: Workspace,
    inputs: Inputs,
    samples: Ints,
    out: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """`TorchPolicy.predict`: fill `out`, which holds the fields of a `Prediction`."""
    (log_probs, q_values, values, forecasts), policy, done = out, work.policy, 0
    while done < len(samples):
        games = forward(net, work, inputs, samples[done:])
        for game in range(games):
            i = done + game
            masked_policy(net, work, game, inputs.masks[i])
            values[i] = _value(policy)
            for a in range(len(log_probs)):
                log_probs[a, i], q_values[a, i] = policy[LOG_PROBS, a], policy[Q_VALUES, a]
                if inputs.masks[i, a]:
                    _copy_forecast(work, game, a, forecasts[i, a])
        done += games


@inlined
def _step(
    s: Struct, switches: Switches, script: NDArray[np.int8], out: Rollout, step: int, i: int
) -> None:
    """The environment's part: the move, its reward, and a new game if this one has ended."""
    mover = s.turn
    play(s, out.actions[step, i])
    roll_dice(s, script)
    if out.next_observations.size:
        write_observation(s, switches, mover, out.next_observations[step], i)
    out.rewards[step, i] = s.result * (1 - 2 * mover)
    out.signs[step, i] = 0 if s.over else 1 if s.turn == mover else -1
    if s.over:
        restart(s)
        roll_dice(s, script)


@kernel
def self_play(
    net: Net,
    work: Workspace,
    states: States,
    switches: Switches,
    script: NDArray[np.int8],
    index: Ints,
    noise: Floats,
    out: Rollout,
) -> None:
    """`collect` for the games `index`, with the learner in both seats, and without the GIL.

    `noise` is `gumbel_noise` [step, action, game]. One more forward pass follows the last step, for
    the value to bootstrap from and the last die.
    """
    policy = work.policy
    for step in range(len(noise) + 1):
        observations, masks = out.observations[step], out.masks[step]
        for i in index:
            s: Struct = states[i]
            write_observation(s, switches, s.turn, observations, i)
            write_mask(s, switches[1], s.turn, masks, i)
        done, inputs = 0, Inputs(observations, masks, index[:0], observations)
        while done < len(index):
            games = forward(net, work, inputs, index[done:])
            for game in range(games):
                i = index[done + game]
                masked_policy(net, work, game, masks[i])
                if step:
                    out.next_values[step - 1, i] = _value(policy)
                    for face in range(out.dice.shape[2]):
                        out.dice[step - 1, i, face] = observations[i, net.die + face]
                if step == len(noise):
                    continue
                action, best = 0, np.float32(-np.inf)
                for a in range(masks.shape[1]):
                    perturbed = policy[LOG_PROBS, a] + noise[step, a, done + game]
                    if (
                        perturbed > best or not masks[i, action]
                    ):  # legal, even if the weights are NaN
                        action, best = (a, perturbed) if masks[i, a] else (action, best)
                out.actions[step, i], out.log_probs[step, i] = action, policy[LOG_PROBS, action]
                out.q_values[step, i] = policy[Q_VALUES, action]
                out.values[step, i] = _value(policy)
                _copy_forecast(work, game, action, out.forecasts[step, i])
                _step(states[i], switches, script, out, step, i)
            done += games
