"""PPO's update in plain torch (Schulman and others, 2017), from advantages to the optimizer's step.

The loss on one sample is the sum of these terms, where sg is a stop-gradient:

    policy        -min(ratio * A, clip(ratio, 1 - clip_range, 1 + clip_range) * A)
    value         value_weight * (Q(s, a) + c . sg(z - p) - G)^2
    entropy       entropy * sum_b pi(b|s) log pi(b|s)
    die           |z - p|^2
    consistency   consistency * mean((the move's embedding - sg(its row's next embedding))^2)

Here ratio = pi(a|s) / pi_old(a|s), G is the lambda-return, and A is the normalised advantage.
Gamma is 1, and every value is an expected reward, from -1 to 1, for the player who is to move.

Ordinary PPO with GAE is the first three terms, with a critic V(s) in place of Q(s, a), and c = 0.
The `selfplay` recipe (docs/selfplay.md) adds four things:

- The critic is Q(s, a), and V(s) is its mean under the policy.
- `hindsight` takes the next roll's noise out of the targets, with the control variate c . (z - p),
  which the manual calls luck. z is the next die, one-hot. For each action the network forecasts p,
  the die's probabilities, and the coefficients c: what each face would add to the value. The die
  term fits p. Once p is right the control variate has mean 0, so no error in c can add bias.
- `consistency` is a self-predictive auxiliary loss, as in SPR (Schwarzer and others, 2021).
- `critic_epochs` are further epochs without the policy and entropy terms: see `critic_only`.

For the model-free networks on a CPU, the kernels of compiled_update.py compute the same, and are
tested against this file. Every other network trains here.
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
    masks: Masks  # [sample, action]: 1 where it is legal
    actions: Ints
    next_observations: Floats  # the mover's own, just after the move; width 0 without consistency
    old_log_probs: Floats  # of the actions, under the policy that chose them
    returns: Floats  # G, the critic's targets
    advantages: Floats  # not yet normalised
    dice: Floats  # [sample, face]: z, the next die, one-hot; width 0 without hindsight


def lambda_returns(
    rewards: Floats, signs: Floats, q_values: Floats, next_values: Floats, gae_lambda: float
) -> Floats:
    """The lambda-return of each move, for the player who made it. Arrays are [step, game].

        G[t] = r[t] + sign[t] * (V[t+1] + lambda * (G[t+1] - Q[t+1]))

    The game is zero-sum, so the sign takes the place of gamma * (1 - done): it is 1 if the same
    player moves next, -1 if the other does, and 0 at an episode's end. The last step bootstraps
    from V alone. With Q = V and signs of 0 or 1, G - V is GAE (Schulman and others, 2016).
    """
    returns = np.empty_like(rewards)
    residual = np.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        returns[step] = rewards[step] + signs[step] * (next_values[step] + gae_lambda * residual)
        residual = returns[step] - q_values[step]
    return returns


def make_batch(rollout: Rollout, ppo: PpoConfig) -> Batch:
    """Add returns and advantages to a rollout, and flatten its steps and games into samples.

        advantage = (Q - V) + return_weight * (G - Q - control variate)

    The first part is the critic's own estimate of the advantage, and the second corrects it by
    what followed. With a critic V(s), a `return_weight` of 1 and no hindsight, that is G - V.
    """
    dice, control_variates = rollout.dice, np.zeros_like(rollout.rewards)
    if dice.size:  # hindsight: c . (z - p)
        coefs, die_probs = rollout.forecasts[..., :MAX_FACES], rollout.forecasts[..., MAX_FACES:]
        control_variates = np.einsum("...f,...f", coefs, dice - die_probs)

    q_values, rewards, signs = rollout.q_values, rollout.rewards, rollout.signs
    q_after_roll = q_values + control_variates  # so later steps add none of their rolls' noise to G
    returns = lambda_returns(rewards, signs, q_after_roll, rollout.next_values, ppo.gae_lambda)
    residuals = returns - q_values - control_variates
    advantages = q_values - rollout.values + ppo.return_weight * residuals

    arrays = rollout.observations[:-1], rollout.masks[:-1], rollout.actions
    others = rollout.next_observations, rollout.log_probs, returns, advantages, dice
    return Batch._make(a.reshape(returns.size, *a.shape[2:]) for a in (*arrays, *others))


def critic_only(batch: Batch) -> Batch:
    """The same samples for a critic epoch, with the action that was played as the only legal one.

    That action then has probability 1 whatever the logits are. So the policy and entropy terms are
    constants with no gradient, and the value, die and consistency terms are as before. The policy
    still shifts where it shares weights with the critic, or builds its logits on Q.
    """
    one_hot = np.eye(batch.masks.shape[1], dtype=np.int8)
    return batch._replace(masks=one_hot.take(batch.actions, axis=0))


def advantage_moments(batch: Batch, minibatch: Ints) -> tuple[float, float]:
    """The mean and standard deviation by which a minibatch's advantages are normalised."""
    advantages = batch.advantages[minibatch]
    return float(advantages.mean()), float(advantages.std(ddof=1)) if len(minibatch) > 1 else 1.0


def ppo_loss(
    policy: TorchPolicy, ppo: PpoConfig, batch: Batch, moments: tuple[float, float]
) -> tuple[Tensor, Tensor]:
    """The loss at the top of this file, and the `STATISTICS`, each summed over `batch`.

    `batch` may be one shard of a minibatch, so `moments` are the whole minibatch's, and `update`
    divides by its size.
    """
    tensor = functools.partial(torch.as_tensor, device=policy.device)
    mean, std = moments
    advantages = tensor((batch.advantages - mean) / (std + 1e-8))
    actions, samples = tensor(batch.actions), torch.arange(len(batch.actions))
    logits, values, forecasts, move_embeddings = policy.outputs(batch.observations)

    # The clipped surrogate. Actions go first, as a softmax along a short last axis is slow.
    log_probs = logits.T.masked_fill(tensor(batch.masks.T == 0), MASKED_LOGIT).log_softmax(0)
    log_ratio = log_probs.gather(0, actions[None])[0] - tensor(batch.old_log_probs)
    ratio = log_ratio.exp()
    clipped_ratio = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
    policy_loss = -torch.minimum(advantages * ratio, advantages * clipped_ratio).sum()

    # The value loss: V(s) or Q(s, a) regresses on the return. With hindsight the prediction gains
    # the control variate, which trains c, and the die loss is the Brier score of p.
    values = values[:, 0] if values.shape[1] == 1 else values.T.gather(0, actions[None])[0]
    die_loss = torch.zeros((), device=policy.device)
    if batch.dice.size:
        coefs, die_probs = forecasts[samples, actions].chunk(2, dim=1)
        die_residuals = tensor(batch.dice) - die_probs
        values = values + (coefs * die_residuals.detach()).sum(1)
        die_loss = die_residuals.square().sum()
    value_loss = (values - tensor(batch.returns)).square().sum()

    # The entropy bonus, as a loss: minus the entropy.
    entropy_loss = (log_probs.exp() * log_probs).sum()

    loss = policy_loss + ppo.value_weight * value_loss + ppo.entropy * entropy_loss + die_loss

    # Consistency: the network embeds the row that a move plays in, marked with the move's die. That
    # should predict the same row's embedding once the move has been made.
    if ppo.consistency:
        targets = policy.row_embeddings(batch.next_observations)[samples, actions % ROWS]
        errors = move_embeddings[samples, actions] - targets.detach()
        loss = loss + ppo.consistency * errors.square().mean(1).sum()

    with torch.no_grad():  # the estimate of KL(pi_old || pi) is the one that SB3 and CleanRL log
        approx_kl = (ratio - 1 - log_ratio).sum()
        clip_fraction = (ratio != clipped_ratio).sum()
        return loss, torch.stack([policy_loss, value_loss, entropy_loss, approx_kl, clip_fraction])


def update(
    policy: TorchPolicy,
    optimizer: torch.optim.Optimizer,
    ppo: PpoConfig,
    batch: Batch,
    minibatches: Sequence[Ints],
) -> Floats:
    """Take one gradient step on each minibatch, which is an array of indices into `batch`.

    Gives each step's mean `STATISTICS`, as [minibatch, statistic].
    """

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
