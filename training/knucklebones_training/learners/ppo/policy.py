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

from ...networks.every_roll import under_every_roll
from ...networks.network import Network
from ...networks.own import OwnNetwork
from ...networks.sharded import ParallelMap, Sharded
from .settings import PpoConfig, divide

MASKED_LOGIT = -1e9  # infinity would make the entropy NaN
_SHARD = 1024  # games or samples for one thread at a time, or more


class Prediction(NamedTuple):
    """What the network makes of each game as it stands."""

    log_probs: Floats  # [action, game]
    q_values: Floats  # [action, game]; all alike where the critic values the observation alone
    values: Floats  # [game]: the mean of the Q-values under the policy
    forecasts: Floats | None = None  # [game, action, k]


class TorchPolicy:
    """`whole` keeps each batch in one shard."""

    def __init__(
        self, network: Network | OwnNetwork, ppo: PpoConfig, parallel: ParallelMap, *, whole: bool
    ) -> None:
        self.network, self.device = network, next(network.parameters()).device
        self.sharded = Sharded(network, parallel, self.device)
        self.shards = functools.partial(divide, least=_SHARD, most=1 if whole else 2**22)
        self._hindsight = ppo.hindsight

    def prepare(self) -> None:
        """Call this after any change to the weights."""
        self.sharded.prepare()

    def outputs(self, observations: Floats) -> Outputs:
        """Only the model-free networks have forecasts and embeddings."""
        network = self.network
        if isinstance(network, Network) and isinstance(network.architecture, ModelFree):
            given = torch.as_tensor(observations, device=self.device)
            return network.architecture.outputs(network.ops(), network.rules, given)
        return Outputs(*self.sharded(observations), None, None)

    def row_embeddings(self, observations: Floats) -> Tensor:
        network, given = self.network, torch.as_tensor(observations, device=self.device)
        assert isinstance(network, Network) and isinstance(network.architecture, Gated)
        found: Tensor = network.architecture.row_embeddings(network.ops(), network.rules, given)
        return found

    @torch.no_grad()
    def predict(self, observations: Floats, masks: Masks) -> Prediction:
        outputs = self.outputs(observations)[: 2 + self._hindsight]
        logits, q_values, *forecasts = (part.cpu().numpy() for part in outputs)
        return _prediction(logits.T, q_values.T, masks.T, *forecasts)

    @torch.no_grad()
    def predict_every_roll(self, games: Games, index: Ints, masks: Masks) -> Prediction:
        """With an axis for the die's face before the games'."""
        return _prediction(*under_every_roll(self.sharded, games, index), masks.T[:, None])


def _prediction(
    logits: Floats, q_values: Floats, masks: Masks, forecasts: Floats | None = None
) -> Prediction:
    # With the actions on the first axis, NumPy's sums over so few are many times quicker.
    masked = np.ascontiguousarray(np.where(masks, logits, np.float32(MASKED_LOGIT)))
    masked -= masked.max(axis=0)
    weights = np.exp(masked)
    total = weights.sum(axis=0)
    each = np.broadcast_to(q_values, masked.shape)
    return Prediction(masked - np.log(total), each, (weights * each).sum(axis=0) / total, forecasts)
