"""The gradient of update.py's `ppo_loss`, worked out by hand, and the loop over minibatches.

`_loss_backward` differentiates the loss with respect to the network's outputs. The `backward` of
networks/compiled/ takes that to the weights, and adds the consistency term on the way.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.memory import prefetch

from ...networks.compiled.network import add_shards, refresh
from ...networks.compiled.passes import backward, forward
from ...networks.compiled.soap import RIGHT_COVARIANCE, soap_task
from ...networks.compiled.state import SHARPNESS, Inputs, Net, Workspace
from ...networks.compiled.tables import MatrixTable, matrix
from ...networks.compiled.tasks import KIND, NO_TASK, Queue, finish, take
from .compiled_rollout import LOG_PROBS, PROBS, Q_VALUES, masked_policy
from .update import Batch

# Kinds of task, after SOAP's. Python runs the negative ones.
GRADIENT, ADD_SHARDS, REFRESH = range(RIGHT_COVARIANCE + 1, RIGHT_COVARIANCE + 4)
OPTIMIZER, UPDATE_BASES = -1, -2


class UpdateBuffers(NamedTuple):
    """All that the tasks of one update read and write."""

    batch: Batch
    order: Ints  # the minibatches' indices, end to end
    moments: NDArray[np.float64]  # [minibatch, 3]: the advantages' mean and std, and 1 / size
    coefficients: tuple[float, ...]  # clip_range, value_weight, entropy and consistency
    statistics: Floats  # [minibatch, shard, statistic]
    shards: Floats  # [shard, weight]: each shard's gradient
    gradients: Ints  # [shard]: a `MatrixTable` of the same
    total: Floats  # [weight]: their sum
    parameters: MatrixTable  # the torch network's own weights
    soap: Ints  # `CompiledSoap.tables`
    scalars: Floats  # `CompiledSoap.scalars`


@inlined
def _loss_backward(
    net: Net, work: Workspace, buffers: UpdateBuffers, game: int, i: int, minibatch: int, shard: int
) -> None:
    """Replace the network's outputs for sample i by the loss's gradient with respect to them.

    In update.py's symbols, let a be the action played and H the policy's entropy. Let u be
    A * ratio, or 0 where the clip holds, and e = Q(a) + c . (z - p) - G. Then, for each action b:

        d logit(b)     = pi(b) * (u + entropy * (log pi(b) + H)) - u * [b = a]
        d sharpness    = sum_b Q(b) * d logit(b)
        d atanh(Q(a))  = 2 * value_weight * e * (1 - Q(a)^2)
        d c            = 2 * value_weight * e * (z - p)
        d p            = -2 * (z - p)

    Each is divided by the minibatch's size. The logits read Q through a stop-gradient, so Q's own
    gradient comes from the value loss alone.
    """
    batch, outputs, faces = buffers.batch, work.outputs, buffers.batch.dice.shape[1]
    clip_range, value_weight, entropy_weight, _ = buffers.coefficients
    mean, std, scale = buffers.moments[minibatch]
    mask, action = batch.masks[i], batch.actions[i]
    statistics = buffers.statistics[minibatch, shard]
    masked_policy(net, work, game, mask)
    policy, d_sharpness = work.policy, matrix(buffers.gradients[shard], SHARPNESS)

    # `policy_loss`. Where the minimum takes the clipped term, that has no gradient.
    advantage = (batch.advantages[i] - mean) / (std + 1e-8)
    log_ratio = policy[LOG_PROBS, action] - batch.old_log_probs[i]
    ratio = np.exp(log_ratio)
    clipped_ratio = min(max(ratio, 1 - clip_range), 1 + clip_range)
    unclipped = advantage * ratio * (advantage * ratio <= advantage * clipped_ratio)

    # `value_loss` and `die_loss`. The forecast holds c and then p, and is replaced by dc and dp.
    value_error, entropy_loss = policy[Q_VALUES, action] - batch.returns[i], 0.0
    forecast = outputs[work.offsets[game, action, 0], work.offsets[game, action, 1] + 2 :]
    for face in range(faces):
        value_error += forecast[face] * (batch.dice[i, face] - forecast[faces + face])
    for face in range(faces):
        d_residual = 2 * scale * (batch.dice[i, face] - forecast[faces + face])
        forecast[face] = value_weight * value_error * d_residual
        forecast[faces + face] = -d_residual

    # `entropy_loss`, and then the gradient of each action's first two outputs.
    for a in range(len(mask)):
        entropy_loss += policy[PROBS, a] * policy[LOG_PROBS, a]
    per_action = outputs.shape[1] // (1 if net.pooled else len(mask))
    for a in range(len(mask)):
        if mask[a] or not net.pooled:
            item, column = work.offsets[game, a, 0], work.offsets[game, a, 1]
            q = policy[Q_VALUES, a]
            d_logit = unclipped + entropy_weight * (policy[LOG_PROBS, a] - entropy_loss)
            d_logit = scale * (policy[PROBS, a] * d_logit - unclipped * (a == action))
            d_value = 2 * value_weight * value_error * (1 - q * q)
            outputs[item, column] = scale * d_value * (a == action)
            outputs[item, column + 1] = d_logit
            for k in range(2 + 2 * faces * (a == action), per_action):
                outputs[item, column + k] = 0  # only the played action's forecast is trained
            d_sharpness[0, 0] += d_logit * q

    # In the order of STATISTICS.
    statistics[0] -= scale * min(advantage * ratio, advantage * clipped_ratio)
    statistics[1] += scale * value_error * value_error
    statistics[2] += scale * entropy_loss
    statistics[3] += scale * (ratio - 1 - log_ratio)
    statistics[4] += scale * (ratio != clipped_ratio)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]  # or the passes compile once more
def _shard_gradient(
    net: Net, work: Workspace, buffers: UpdateBuffers, minibatch: int, shard: int, samples: Ints
) -> None:
    """Set one shard's gradient: `ppo_loss` and its backward pass, a block of samples at a time."""
    batch, consistency = buffers.batch, buffers.coefficients[3] * buffers.moments[minibatch, 2]
    inputs = Inputs(batch.observations, batch.masks, batch.actions, batch.next_observations)
    for k in range(buffers.shards.shape[1]):
        buffers.shards[shard, k] = 0
    while len(samples):
        for i in samples[:64]:
            prefetch(batch.masks, i * batch.masks.shape[1])
            prefetch(batch.actions, i)
            prefetch(batch.old_log_probs, i)
            prefetch(batch.returns, i)
            prefetch(batch.advantages, i)
            prefetch(batch.dice, i * batch.dice.shape[1])
        games = forward(net, work, inputs, samples)
        for game in range(games):
            _loss_backward(net, work, buffers, game, samples[game], minibatch, shard)
        backward(net, work, inputs, samples[:games], consistency, buffers.gradients[shard])
        samples = samples[games:]


@kernel
def run_tasks(
    net: Net, work: Workspace, buffers: UpdateBuffers, queue: Queue, claimed: int
) -> tuple[int, bool]:
    """Run tasks until one is Python's or must wait, and give that answer from `take`.

    This is the `compiled` function of `tasks.worker`.
    """
    while True:
        number, ready = take(queue, claimed)
        if not ready or queue.tasks[number, KIND] < 0:
            return number, ready
        task = queue.tasks[number]
        kind, which, start, stop = task[KIND], task[1], task[2], task[3]
        if kind == GRADIENT:
            _shard_gradient(net, work, buffers, task[4], which, buffers.order[start:stop])
        elif kind == ADD_SHARDS:
            add_shards(buffers.shards[:which], buffers.total, start, stop)
        elif kind == REFRESH:
            refresh(net, buffers.parameters, which, start, stop)
        else:
            soap_task(kind, buffers.soap[which], start, stop, buffers.scalars, work.soap)
        finish(queue.counters)
        claimed = NO_TASK
