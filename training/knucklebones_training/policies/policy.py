"""Our networks behind the interface of sb3-contrib's maskable policies."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from .network import Network

_NEVER = -1e9  # the logit of a masked action; infinity would make the entropy NaN


class NetworkPolicy(MaskableActorCriticPolicy):
    """Values come in pairs: of the observation, and of the action taken in it.

    The two are the same unless the network judges each action's position. The critic is trained
    on the second.
    """

    def __init__(self, *args: Any, network: Network, optimizer: torch.optim.Optimizer) -> None:
        super().__init__(*args)
        self.network, self.optimizer = network, optimizer
        self.random = np.random.default_rng()  # the learner replaces it every round

    def _build(self, lr_schedule: Any) -> None:
        """The network and its optimizer arrive ready-made."""

    def _judge(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        logits, rewards = self.network(observations)
        legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
        return logits.masked_fill(~legal, _NEVER).log_softmax(1), rewards.expand_as(logits)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, rewards = self._judge(obs, action_masks)
        ranks = log_chances
        if not deterministic:  # the highest, after Gumbel noise, is a draw from the policy
            waits = self.random.standard_exponential(tuple(ranks.shape), np.float32)
            ranks = ranks - torch.from_numpy(waits).to(ranks.device).clamp_min(1e-20).log()
        actions = ranks.argmax(1, keepdim=True)
        expected = (log_chances.exp() * rewards).sum(1, keepdim=True)
        values = torch.cat([expected, rewards.gather(1, actions)], 1)
        return actions[:, 0], values, log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, rewards = self._judge(obs, action_masks)
        entropy = -(log_chances.exp() * log_chances).sum(1)
        taken = actions[:, None]
        return rewards.gather(1, taken), log_chances.gather(1, taken)[:, 0], entropy

    @torch.no_grad()
    def value(self, observations: Tensor, masks: np.ndarray) -> np.ndarray:
        """The mover's expected reward under the policy."""
        log_chances, rewards = self._judge(observations, masks)
        return (log_chances.exp() * rewards).sum(1).cpu().numpy()

    def predict_values(self, obs: Any) -> Tensor:
        """SB3 gives no masks here, so the buffer values a rollout's last observation itself."""
        return torch.zeros(len(obs))
