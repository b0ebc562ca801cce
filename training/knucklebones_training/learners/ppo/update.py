"""PPO's update in plain torch (Schulman and others, 2017), from advantages to the optimizer's step.

Users' own networks train here. The kernels of compiled_update.py compute the same, and are tested
against this file. Gamma is 1, and every value is seen by the player who is to move.

With a critic V(s), and `hindsight` and `consistency` off, this is ordinary PPO with GAE. The
`selfplay` recipe has a critic Q(s, a), and both of them on.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import MAX_FACES, ROWS

from .policy import MASKED_LOGIT, TorchPolicy
from .rollout import Rollout
from .settings import PpoConfig


class Batch(NamedTuple):
    """One iteration's samples. Each array's first axis is the sample."""

    observations: Floats  # [sample, entry]
    masks: Masks  # [sample, action]
    actions: Ints
    next_observations: Floats  # the mover's own, just after the move; no width without consistency
    log_probs: Floats  # of the actions, under the policy that chose them
    returns: Floats
    advantages: Floats
    dice: Floats  # [sample, face]: the next die, one-hot; no width without hindsight


def lambda_returns(
    rewards: Floats, signs: Floats, q_values: Floats, next_values: Floats, gae_lambda: float
) -> Floats:
    """G[t] = r[t] + sign[t] * (V[t+1] + lambda * (G[t+1] - Q[t+1])). Arrays are [step, game].

    The sign is 1 if the same player moves next, -1 if the other does, and 0 at an episode's end.
    With Q = V and signs of 0 or 1, G - V is GAE (Schulman and others, 2016).
    """
    returns = np.empty_like(rewards)
    error = np.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        returns[step] = rewards[step] + signs[step] * (next_values[step] + gae_lambda * error)
        error = returns[step] - q_values[step]
    return returns


def make_batch(rollout: Rollout, ppo: PpoConfig) -> Batch:
    """Add returns and advantages to a rollout, and flatten its steps and games into samples."""
    # Hindsight: luck = worths . (die - probabilities) is a control variate for the next roll. Once
    # the forecast probabilities are right its mean is 0, whatever the forecast worths are.
    dice, luck = rollout.dice, np.zeros_like(rollout.rewards)
    if dice.size:
        worths, die_probs = rollout.forecasts[..., :MAX_FACES], rollout.forecasts[..., MAX_FACES:]
        luck = np.einsum("...f,...f", worths, dice - die_probs)

    q_values = rollout.q_values
    returns = lambda_returns(
        rollout.rewards, rollout.signs, q_values + luck, rollout.next_values, ppo.gae_lambda
    )
    # What the critic expects the action to gain, and a share of what then happened.
    advantages = q_values - rollout.values + ppo.return_weight * (returns - q_values - luck)

    arrays = rollout.observations[:-1], rollout.masks[:-1], rollout.actions
    others = rollout.next_observations, rollout.log_probs, returns, advantages, dice
    return Batch._make(a.reshape(returns.size, *a.shape[2:]) for a in (*arrays, *others))


def advantage_moments(batch: Batch, minibatch: Ints) -> tuple[float, float]:
    """The mean and standard deviation by which a minibatch's advantages are normalised."""
    advantages = batch.advantages[minibatch]
    return float(advantages.mean()), float(advantages.std(ddof=1)) if len(minibatch) > 1 else 1.0


def ppo_loss(
    policy: TorchPolicy, ppo: PpoConfig, batch: Batch, moments: tuple[float, float]
) -> tuple[Tensor, Tensor]:
    """The loss and the `STATISTICS`, each summed over `batch`."""
    tensor = functools.partial(torch.as_tensor, device=policy.device)
    advantages = tensor((batch.advantages - moments[0]) / (moments[1] + 1e-8))
    actions, samples = tensor(batch.actions), torch.arange(len(batch.actions))
    logits, values, forecasts, move_embeddings = policy.outputs(batch.observations)

    # The clipped surrogate. Actions go first, as a softmax along a short last axis is slow.
    log_probs = logits.T.masked_fill(tensor(batch.masks.T == 0), MASKED_LOGIT).log_softmax(0)
    log_ratio = log_probs.gather(0, actions[None])[0] - tensor(batch.log_probs)
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
    policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).sum()

    # The critic, V(s) or Q(s, a), regresses on the return. With hindsight it is first told the
    # next roll's luck, and the forecast of that roll regresses on the die that came.
    values = values[:, 0] if values.shape[1] == 1 else values.T.gather(0, actions[None])[0]
    die_loss = torch.zeros((), device=policy.device)
    if batch.dice.size:
        worths, die_probs = forecasts[samples, actions].chunk(2, dim=1)
        surprises = tensor(batch.dice) - die_probs
        values = values + (worths * surprises.detach()).sum(1)
        die_loss = surprises.square().sum()
    value_loss = (values - tensor(batch.returns)).square().sum()

    # The entropy bonus, as a loss.
    entropy_loss = (log_probs.exp() * log_probs).sum()

    loss = policy_loss + ppo.value_weight * value_loss + ppo.entropy * entropy_loss + die_loss

    # Consistency, as in SPR (Schwarzer and others, 2021): the embedding of a row that is marked
    # with a move should equal the embedding of that row once the move has been made.
    if ppo.consistency:
        targets = policy.row_embeddings(batch.next_observations)[samples, actions % ROWS]
        errors = move_embeddings[samples, actions] - targets.detach()
        loss = loss + ppo.consistency * errors.square().mean(1).sum()

    with torch.no_grad():
        approx_kl, clip_fraction = (ratio - 1 - log_ratio).sum(), (ratio != clipped).sum()
        return loss, torch.stack([policy_loss, value_loss, entropy_loss, approx_kl, clip_fraction])


def update(
    policy: TorchPolicy,
    optimizer: torch.optim.Optimizer,
    ppo: PpoConfig,
    batch: Batch,
    minibatches: Sequence[Ints],
) -> Floats:
    """Take a step for each minibatch of indices, and give the `STATISTICS` [minibatch, 5]."""

    def mean_loss(
        minibatch: Ints, moments: tuple[float, float], shard: slice
    ) -> tuple[Tensor, Tensor]:
        samples = Batch._make(array.take(minibatch[shard], 0) for array in batch)
        loss, statistics = ppo_loss(policy, ppo, samples, moments)
        return loss / len(minibatch), statistics / len(minibatch)

    statistics = []
    for minibatch in minibatches:
        # As `loss.backward()`, but with the minibatch's shards on the run's threads.
        loss = functools.partial(mean_loss, minibatch, advantage_moments(batch, minibatch))
        statistics.append(policy.sharded.backward(loss, policy.shards(len(minibatch))))
        torch.nn.utils.clip_grad_norm_(policy.network.parameters(), ppo.max_grad_norm)
        optimizer.step()
        policy.prepare()
    return torch.stack(statistics).cpu().numpy()
