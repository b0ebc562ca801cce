"""PPO's view of a position and the gradient of its loss, as kernels. autograd.py has the loss."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.memory import aligned, prefetch
from knucklebones_env.networks.architecture import TIE_STEP
from knucklebones_env.networks.model_free import forecast_size

from ...networks.compiled.network import CompiledNetwork
from ...networks.compiled.passes import BLOCK, Net, Weights, Work, backward, forward
from ...networks.compiled.soap import CompiledSoap
from ...networks.divided import Spread
from ...networks.network import Network
from .rollout import NEVER, Samples, View
from .settings import STATISTICS, PpoConfig, divide

_PIECE = 512  # games or samples for one thread at a time, or more
_MOST_PIECES = 8  # of a batch, as each has a gradient of its own to be summed
_ONE = np.float32(1)


@inlined
def _policy(net: Net, work: Work, game: int, mask: Masks, out: Floats) -> None:
    """Fill `out` [3, action] with the legal actions' log chances, chances and expected rewards."""
    outputs, top, total = work.layers[-1], np.float32(NEVER), np.float32(0)
    for a in range(len(mask)):
        if mask[a]:
            item, column = work.places[game, a, 0], work.places[game, a, 1]
            out[2, a] = _ONE - np.float32(2) / (
                np.exp(np.float32(2) * outputs[item, column]) + _ONE
            )
            logit = net.weights.sharpness[0] * out[2, a] + outputs[item, column + 1]
            out[0, a] = logit - np.float32(TIE_STEP * a)
            top = max(top, out[0, a])
    for a in range(len(mask)):
        out[1, a] = np.exp(out[0, a] - top) if mask[a] else 0
        total += out[1, a]
    top += np.log(total)
    for a in range(len(mask)):
        out[0, a] = out[0, a] - top if mask[a] else NEVER
        out[1, a] /= total
        out[2, a] *= mask[a]


@kernel
def _look(
    net: Net,
    work: Work,
    policy: Floats,
    observations: Floats,
    masks: Masks,
    picks: Ints,
    view: Any,  # a View that has forecasts
) -> None:
    done = 0
    while done < len(masks):
        games = forward(net, work, observations, masks, picks[done:])
        for game in range(games):
            i = done + game
            _policy(net, work, game, masks[i], policy)
            view.expected[i] = 0
            for a in range(masks.shape[1]):
                view.log_chances[a, i], view.rewards[a, i] = policy[0, a], policy[2, a]
                view.expected[i] += policy[1, a] * policy[2, a]
                item, column = work.places[game, a, 0], work.places[game, a, 1] + 2
                for k in range(view.forecasts.shape[2] * masks[i, a]):
                    view.forecasts[i, a, k] = work.layers[-1][item, column + k]
        done += games


@kernel
def _differentiate(
    net: Net,
    work: Work,
    policy: Floats,
    samples: Samples,
    picks: Ints,
    settings: tuple[float, ...],
    gradient: Weights,
    statistics: Floats,
) -> None:
    centre, spread, share, clip_range, value_weight, entropy_weight = settings
    outputs, faces, done = work.layers[-1], samples.dice.shape[1], 0
    each = outputs.shape[1] // (1 if net.pooled else samples.masks.shape[1])
    while done < len(picks):
        for i in picks[done : done + BLOCK // 2]:
            prefetch(samples.actions, i)
            prefetch(samples.log_chances, i)
            prefetch(samples.returns, i)
            prefetch(samples.advantages, i)
            prefetch(samples.dice, i * faces)
        games = forward(net, work, samples.observations, samples.masks, picks[done:])
        for game in range(games):
            i = picks[done + game]
            mask, taken = samples.masks[i], samples.actions[i]
            _policy(net, work, game, mask, policy)
            advantage = (samples.advantages[i] - centre) / (spread + 1e-8)
            change = policy[0, taken] - samples.log_chances[i]
            ratio = np.exp(change)
            clipped = min(max(ratio, 1 - clip_range), 1 + clip_range)
            push = advantage * ratio * (advantage * ratio <= advantage * clipped)
            error, order = policy[2, taken] - samples.returns[i], 0.0  # order is minus the entropy
            forecast = outputs[work.places[game, taken, 0], work.places[game, taken, 1] + 2 :]
            for face in range(faces):
                error += forecast[face] * (samples.dice[i, face] - forecast[faces + face])
            for face in range(faces):
                surprise = 2 * share * (samples.dice[i, face] - forecast[faces + face])
                forecast[face], forecast[faces + face] = value_weight * error * surprise, -surprise
            for a in range(len(mask)):
                order += policy[1, a] * policy[0, a]
            for a in range(len(mask)):
                if mask[a] or not net.pooled:
                    item, column = work.places[game, a, 0], work.places[game, a, 1]
                    of_logit = policy[1, a] * (push + entropy_weight * (policy[0, a] - order))
                    of_logit = share * (of_logit - push * (a == taken))
                    of_value = 2 * value_weight * error * (1 - policy[2, a] * policy[2, a])
                    outputs[item, column] = share * of_value * (a == taken)
                    outputs[item, column + 1] = of_logit
                    for k in range(2 + 2 * faces * (a == taken), each):
                        outputs[item, column + k] = 0
                    gradient.sharpness[0] += of_logit * policy[2, a]
            statistics[0] -= share * min(advantage * ratio, advantage * clipped)
            statistics[1] += share * error * error
            statistics[2] += share * order
            statistics[3] += share * (ratio - 1 - change)
            statistics[4] += share * (ratio != clipped)
        backward(net, work, games, gradient)
        done += games


class Compiled:
    """Does what `Autograd` does, for a `flat` or `equivariant` network on a CPU."""

    def __init__(self, network: Network, ppo: PpoConfig, spread: Spread) -> None:
        self._spread = spread
        self.parts = divide(ppo.n_envs, _PIECE, _MOST_PIECES)
        self._network = CompiledNetwork(network, _MOST_PIECES)
        self._policies = [aligned(3, network.rules.actions) for _ in range(_MOST_PIECES)]
        self._statistics = [aligned(len(STATISTICS)) for _ in range(_MOST_PIECES)]
        self._forecast = forecast_size(network.rules)
        self._in_order = np.arange(ppo.n_envs)

    def prepare(self) -> None:
        self._network.prepare()

    def look(self, part: int, observations: Floats, masks: Masks) -> View:
        network, picks = self._network, self._in_order[: len(masks)]
        log_chances, rewards = np.empty((2, *masks.shape[::-1]), np.float32)
        forecasts = np.empty((*masks.shape, self._forecast), np.float32)
        view = View(log_chances, rewards, np.empty(len(masks), np.float32), forecasts)
        _look(network.net, network.work, self._policies[part], observations, masks, picks, view)
        return view

    def learn(
        self,
        optimizer: torch.optim.Optimizer,
        ppo: PpoConfig,
        samples: Samples,
        batch: Ints,
        scale: tuple[float, float],
    ) -> Floats:
        network, pieces = self._network, divide(len(batch), _PIECE, _MOST_PIECES)
        weights = 1 / len(batch), ppo.clip_range, ppo.value_weight, ppo.entropy
        settings = tuple(map(float, (*scale, *weights)))

        def differentiate(k: int) -> Floats:
            statistics = self._statistics[k]
            statistics[:] = 0
            given = self._policies[k], samples, batch[pieces[k]], settings
            _differentiate(network.net, network.work, *given, network.new_gradient(k), statistics)
            return statistics

        statistics: Floats = np.sum(self._spread(differentiate, range(len(pieces))), axis=0)
        network.set_gradients(len(pieces), ppo.max_grad_norm)
        if isinstance(optimizer, CompiledSoap):
            optimizer.update()
        else:
            optimizer.step()
        network.prepare()
        return statistics
