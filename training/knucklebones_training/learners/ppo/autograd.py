"""PPO's loss in torch, for any network on any device."""

from __future__ import annotations

import functools

import numpy as np
import torch
from torch import Tensor

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks

from ...networks.divided import Divided, Spread
from ...networks.every_roll import under_every_roll
from ...networks.network import Network
from ...networks.own import OwnNetwork
from .rollout import NEVER, Samples, View
from .settings import PpoConfig, divide

_PIECE = 1024  # games or samples for one thread at a time, or more


class Autograd:
    """Runs the network for rollouts, and updates it. `whole` keeps each batch in one piece."""

    def __init__(
        self, network: Network | OwnNetwork, ppo: PpoConfig, spread: Spread, *, whole: bool
    ) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._divided = Divided(network, spread, self._device)
        self._pieces = functools.partial(divide, least=_PIECE, most=1 if whole else 2**22)
        self.parts = self._pieces(ppo.n_envs)  # of the games
        self._hindsight = ppo.hindsight

    def prepare(self) -> None:
        """Call this after any change to the weights but `learn`."""
        self._divided.prepare()

    @torch.no_grad()
    def look(self, part: int, observations: Floats, masks: Masks) -> View:
        logits, rewards, *forecasts = (part.cpu().numpy() for part in self._run(observations))
        return _view(logits.T, rewards.T, masks.T, *forecasts)

    @torch.no_grad()
    def look_at_every_roll(self, games: Games, index: Ints, masks: Masks) -> View:
        """With an axis for the die's face before the games'."""
        return _view(*under_every_roll(self._divided, games, index), masks.T[:, None])

    def learn(
        self,
        optimizer: torch.optim.Optimizer,
        ppo: PpoConfig,
        samples: Samples,
        batch: Ints,
        scale: tuple[float, float],
    ) -> Floats:
        """One update, with advantages normalised by `scale`. Gives the batch's `STATISTICS`."""

        def study(piece: Ints) -> tuple[Tensor, Tensor]:
            some = Samples._make(array.take(piece, 0) for array in samples)
            loss, statistics = self._loss(ppo, some, *scale)
            return loss / len(batch), statistics / len(batch)

        statistics = self._divided.backward(study, [batch[p] for p in self._pieces(len(batch))])
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), ppo.max_grad_norm)
        optimizer.step()
        self._divided.prepare()
        return statistics.cpu().numpy()

    def _run(self, observations: Floats) -> tuple[Tensor, ...]:
        """Logits and expected rewards, and with hindsight the forecasts too."""
        network = self._network
        if not (self._hindsight and isinstance(network, Network)):
            return self._divided(observations)
        given = torch.as_tensor(observations, device=self._device)
        return network.architecture.with_forecasts(network.ops(), network.rules, given)

    def _loss(
        self, ppo: PpoConfig, samples: Samples, centre: float, spread: float
    ) -> tuple[Tensor, Tensor]:
        """The loss and the statistics, summed over `samples`."""
        tensor = functools.partial(torch.as_tensor, device=self._device)
        advantages = tensor((samples.advantages - centre) / (spread + 1e-8))
        taken = tensor(samples.actions[None])

        logits, rewards, *forecasts = self._run(samples.observations)
        # Actions go first, as a softmax along a short last axis is slow.
        log_chances = logits.T.masked_fill(tensor(samples.masks.T == 0), NEVER).log_softmax(0)
        change = log_chances.gather(0, taken)[0] - tensor(samples.log_chances)
        ratio = change.exp()
        clipped = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
        policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).sum()
        values = rewards[:, 0] if rewards.shape[1] == 1 else rewards.T.gather(0, taken)[0]
        die_loss = torch.zeros((), device=self._device)
        if samples.dice.size:
            worths, chances = forecasts[0][torch.arange(len(values)), taken[0]].chunk(2, dim=1)
            surprises = tensor(samples.dice) - chances
            values = values + (worths * surprises.detach()).sum(1)
            die_loss = surprises.square().sum()
        value_loss = (values - tensor(samples.returns)).square().sum()
        entropy_loss = (log_chances.exp() * log_chances).sum()
        loss = policy_loss + ppo.value_weight * value_loss + ppo.entropy * entropy_loss + die_loss
        with torch.no_grad():
            drift, cut = (ratio - 1 - change).sum(), (ratio != clipped).sum()
            return loss, torch.stack([policy_loss, value_loss, entropy_loss, drift, cut])


def _view(logits: Floats, rewards: Floats, masks: Masks, forecasts: Floats | None = None) -> View:
    # With the actions on the first axis, NumPy's sums over so few are many times quicker.
    masked = np.ascontiguousarray(np.where(masks, logits, np.float32(NEVER)))
    masked -= masked.max(axis=0)
    weights = np.exp(masked)
    total = weights.sum(axis=0)
    each = np.broadcast_to(rewards, masked.shape)
    return View(masked - np.log(total), each, (weights * each).sum(axis=0) / total, forecasts)
