"""The gradient of update.py's `ppo_loss`, and the loop over minibatches, as kernels."""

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
from ...networks.compiled.state import SHARPNESS, Inputs, Net, Work
from ...networks.compiled.tables import Table, matrix
from ...networks.compiled.tasks import KIND, NO_TASK, Queue, finish, take
from .compiled_rollout import LOG_PROBS, PROBS, Q_VALUES, masked_policy
from .update import Batch

# Kinds of task, after SOAP's. Python runs the negative ones.
GRADIENT, ADD_SHARDS, REFRESH = range(RIGHT_COVARIANCE + 1, RIGHT_COVARIANCE + 4)
OPTIMIZER, UPDATE_BASES = -1, -2


class Job(NamedTuple):
    """All that the tasks of one update read and write."""

    batch: Batch
    order: Ints  # the minibatches' indices, end to end
    moments: NDArray[np.float64]  # [minibatch, 3]: the advantages' mean and deviation, and 1 / size
    coefficients: tuple[float, ...]  # clip_range, value_weight, entropy and consistency
    statistics: Floats  # [minibatch, shard, statistic]
    shards: Floats  # [shard, weight]: each shard's gradient
    gradients: Ints  # [shard]: a `Table` of the same
    total: Floats  # [weight]: their sum
    parameters: Table
    soap: Ints  # `CompiledSoap.tables`
    scalars: Floats  # `CompiledSoap.scalars`


@inlined
def _differentiate_outputs(
    net: Net, work: Work, job: Job, game: int, i: int, minibatch: int, shard: int
) -> None:
    """Replace the outputs for sample i by the loss's gradient with respect to them.

    For logit b that is p[b] * (s + entropy * (log p[b] + H)) - s * (b is the action), where H is
    the policy's entropy, and s is advantage * ratio, or 0 where the clip holds.
    """
    batch, outputs, faces = job.batch, work.outputs, job.batch.dice.shape[1]
    clip_range, value_weight, entropy_weight, _ = job.coefficients
    mean, deviation, share = job.moments[minibatch]
    mask, action, statistics = batch.masks[i], batch.actions[i], job.statistics[minibatch, shard]
    masked_policy(net, work, game, mask)
    policy, of_sharpness = work.policy, matrix(job.gradients[shard], SHARPNESS)

    advantage = (batch.advantages[i] - mean) / (deviation + 1e-8)
    log_ratio = policy[LOG_PROBS, action] - batch.log_probs[i]
    ratio = np.exp(log_ratio)
    clipped = min(max(ratio, 1 - clip_range), 1 + clip_range)
    surrogate = advantage * ratio * (advantage * ratio <= advantage * clipped)

    error, entropy_loss = policy[Q_VALUES, action] - batch.returns[i], 0.0
    forecast = outputs[work.places[game, action, 0], work.places[game, action, 1] + 2 :]
    for face in range(faces):
        error += forecast[face] * (batch.dice[i, face] - forecast[faces + face])
    for face in range(faces):
        surprise = 2 * share * (batch.dice[i, face] - forecast[faces + face])
        forecast[face], forecast[faces + face] = value_weight * error * surprise, -surprise

    for a in range(len(mask)):
        entropy_loss += policy[PROBS, a] * policy[LOG_PROBS, a]
    per_action = outputs.shape[1] // (1 if net.pooled else len(mask))
    for a in range(len(mask)):
        if mask[a] or not net.pooled:
            item, column, q = work.places[game, a, 0], work.places[game, a, 1], policy[Q_VALUES, a]
            of_logit = surrogate + entropy_weight * (policy[LOG_PROBS, a] - entropy_loss)
            of_logit = share * (policy[PROBS, a] * of_logit - surrogate * (a == action))
            of_value = 2 * value_weight * error * (1 - q * q)
            outputs[item, column] = share * of_value * (a == action)
            outputs[item, column + 1] = of_logit
            for k in range(2 + 2 * faces * (a == action), per_action):
                outputs[item, column + k] = 0
            of_sharpness[0, 0] += of_logit * q

    statistics[0] -= share * min(advantage * ratio, advantage * clipped)
    statistics[1] += share * error * error
    statistics[2] += share * entropy_loss
    statistics[3] += share * (ratio - 1 - log_ratio)
    statistics[4] += share * (ratio != clipped)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]  # or the passes compile once more
def _shard_gradient(
    net: Net, work: Work, job: Job, minibatch: int, shard: int, picks: Ints
) -> None:
    batch, consistency = job.batch, job.coefficients[3] * job.moments[minibatch, 2]
    inputs = Inputs(batch.observations, batch.masks, batch.actions, batch.next_observations)
    for k in range(job.shards.shape[1]):
        job.shards[shard, k] = 0
    while len(picks):
        for i in picks[:64]:
            prefetch(batch.masks, i * batch.masks.shape[1])
            prefetch(batch.actions, i)
            prefetch(batch.log_probs, i)
            prefetch(batch.returns, i)
            prefetch(batch.advantages, i)
            prefetch(batch.dice, i * batch.dice.shape[1])
        games = forward(net, work, inputs, picks)
        for game in range(games):
            _differentiate_outputs(net, work, job, game, picks[game], minibatch, shard)
        backward(net, work, inputs, picks[:games], consistency, job.gradients[shard])
        picks = picks[games:]


@kernel
def run_tasks(net: Net, work: Work, job: Job, queue: Queue, held: int) -> tuple[int, bool]:
    """The `compiled` of `tasks.worker`."""
    while True:
        number, ready = take(queue, held)
        if not ready or queue.tasks[number, KIND] < 0:
            return number, ready
        task = queue.tasks[number]
        kind, which, start, stop = task[KIND], task[1], task[2], task[3]
        if kind == GRADIENT:
            _shard_gradient(net, work, job, task[4], which, job.order[start:stop])
        elif kind == ADD_SHARDS:
            add_shards(job.shards[:which], job.total, start, stop)
        elif kind == REFRESH:
            refresh(net, job.parameters, which, start, stop)
        else:
            soap_task(kind, job.soap[which], start, stop, job.scalars, work.soap)
        finish(queue.counters)
        held = NO_TASK
