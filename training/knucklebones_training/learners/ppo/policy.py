"""Runs any network in torch, on any device: to choose moves, and for the loss in update.py."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.networks.kinds.model_free import Gated, ModelFree, Outputs

from ...networks.every_roll import outputs_for_every_roll
from ...networks.network import Network
from ...networks.own import OwnNetwork
from ...networks.sharded import ParallelMap, Sharded
from .settings import PpoConfig, divide

MASKED_LOGIT = -1e9  # infinity would make the entropy NaN
_SHARD = 1024  # the fewest games or samples that are worth a shard of their own


class Prediction(NamedTuple):
    """The masked policy and the critic, for the player to move in each game."""

    log_probs: Floats  # [action, game]; about MASKED_LOGIT for an illegal action
    q_values: Floats  # [action, game]; all alike where the critic values the observation alone
    values: Floats  # [game]: the mean of the Q-values under the policy
    forecasts: Floats | None = None  # [game, action, 2 * face]: hindsight's c, and then its p


class TorchPolicy:
    """The actor and the critic, as rollout.py and update.py call them.

    Batches are cut into shards for the run's threads, unless `one_shard` is set.
    """

    def __init__(
        self,
        network: Network | OwnNetwork,
        ppo: PpoConfig,
        parallel: ParallelMap,
        *,
        one_shard: bool,
    ) -> None:
        self.network, self.device = network, next(network.parameters()).device
        self.sharded = Sharded(network, parallel, self.device)
        self.shards = functools.partial(
            divide, min_size=_SHARD, max_shards=1 if one_shard else 2**22
        )
        self._hindsight = ppo.hindsight

    def prepare(self) -> None:
        """Call this after any change to the weights."""
        self.sharded.prepare()

    def outputs(self, observations: Floats) -> Outputs:
        """Unmasked logits and values. Forecasts and embeddings are None if the network has none."""
        network = self.network
        if isinstance(network, Network) and isinstance(network.architecture, ModelFree):
            inputs = torch.as_tensor(observations, device=self.device)
            return network.architecture.outputs(network.ops(), network.rules, inputs)
        return Outputs(*self.sharded(observations), None, None)

    def row_embeddings(self, observations: Floats) -> Tensor:
        """[batch, row, width]: the targets of the consistency loss."""
        network, inputs = self.network, torch.as_tensor(observations, device=self.device)
        assert isinstance(network, Network) and isinstance(network.architecture, Gated)
        embeddings: Tensor = network.architecture.row_embeddings(
            network.ops(), network.rules, inputs
        )
        return embeddings

    @torch.no_grad()
    def predict(self, observations: Floats, masks: Masks) -> Prediction:
        outputs = self.outputs(observations)[: 2 + self._hindsight]
        logits, q_values, *forecasts = (part.cpu().numpy() for part in outputs)
        return _prediction(logits.T, q_values.T, masks.T, *forecasts)

    @torch.no_grad()
    def predict_every_roll(self, games: Games, index: Ints, masks: Masks) -> Prediction:
        """For `ppo.average_rolls`: a prediction for each face of the die, as [..., face, game]."""
        return _prediction(*outputs_for_every_roll(self.sharded, games, index), masks.T[:, None])


def _prediction(
    logits: Floats, q_values: Floats, masks: Masks, forecasts: Floats | None = None
) -> Prediction:
    """The masked log-softmax, and V = sum_a pi(a) Q(a). Inputs are [action, ...]."""
    # With the actions on the first axis, NumPy's sums over so few are many times quicker.
    masked = np.ascontiguousarray(np.where(masks, logits, np.float32(MASKED_LOGIT)))
    masked -= masked.max(axis=0)
    exps = np.exp(masked)
    total = exps.sum(axis=0)
    q_per_action = np.broadcast_to(q_values, masked.shape)
    return Prediction(
        masked - np.log(total), q_per_action, (exps * q_per_action).sum(axis=0) / total, forecasts
    )
