"""A Stable-Baselines3 model as an agent. Torch is imported only once there is a model."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....errors import InputError
from ....game.batch import Games
from ....game.layout import Floats, Ints, Masks
from ....game.options import Rules
from ...base import RatingOpponent
from ...choices import Probs, Ratings, softmax
from ..probe import probe_games

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from torch import Tensor

_TOLERANCE = 1e-4  # in a logit or an action's value


def is_model(agent: object) -> bool:
    """Whether `agent` is an SB3 model. It cannot be one unless SB3 has been imported already."""
    library = sys.modules.get("stable_baselines3.common.base_class")
    return library is not None and isinstance(agent, library.BaseAlgorithm)


def model_rules(model: BaseAlgorithm) -> Rules:
    from .environment import trained_rules

    return trained_rules(model)


class Model(RatingOpponent):
    """An SB3 model that takes its most likely legal action, or with DQN the one of highest Q.

    It holds the model itself and not a copy, so it follows any further training.
    """

    def __init__(self, model: BaseAlgorithm, rules: Rules, seed: int | None = None) -> None:
        from .environment import check_inputs

        super().__init__(type(model).__name__, rules, seed)
        policy = model.policy
        self._model: Any = model  # what its policy offers depends on the algorithm
        self._q_net = getattr(policy, "q_net", None) or getattr(policy, "quantile_net", None)
        supported = self._q_net is not None or hasattr(policy, "get_distribution")
        if not supported or hasattr(policy, "lstm_actor"):
            raise InputError(
                f"A {self.name} model cannot be read directly, as MaskablePPO, PPO, A2C and DQN "
                "can. Give evaluate a function of the observation that calls its predict."
            )
        self.has_critic = check_inputs(model, rules)
        self._check_against_predict()

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        observations, masks = games.observe(index=index)
        return np.where(masks, self._scores(observations), -np.inf)

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        if self._q_net is not None:
            return self.action_probs(games, index)
        return softmax(self.rate(games, index))

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        if not self.has_critic:
            return super().critic(games, index)
        if self._q_net is not None or not len(index):
            values = self.rate(games, index).max(axis=1)
        else:
            with self._inference(games.observe(index=index)[0]) as inputs:
                values = self._model.policy.predict_values(inputs)[:, 0].cpu().numpy()
        # The critic predicts a reward, from -1 to 1.
        scores: NDArray[np.floating] = ((values + 1) / 2).clip(0, 1)
        return scores

    def _normalised(self, observations: Floats) -> Floats:
        vec_normalize = self._model.get_vec_normalize_env()
        return observations if vec_normalize is None else vec_normalize.normalize_obs(observations)

    @contextmanager
    def _inference(self, observations: Floats) -> Iterator[Tensor]:
        """Observations as the policy's input, with the policy in eval mode and no gradients."""
        import torch

        policy = self._model.policy
        training = policy.training
        policy.set_training_mode(False)
        try:
            with torch.no_grad():
                yield policy.obs_to_tensor(self._normalised(observations))[0]
        finally:
            policy.set_training_mode(training)

    def _scores(self, observations: Floats) -> Ratings:
        """[game, action]: logits, or with DQN Q-values, before any mask."""
        if not len(observations):
            return np.zeros((0, self.rules.actions))
        with self._inference(observations) as inputs:
            if self._q_net is None:
                outputs = self._model.policy.get_distribution(inputs).distribution.logits
            else:
                outputs = self._q_net(inputs)
                outputs = (
                    outputs.mean(dim=1) if outputs.ndim == 3 else outputs
                )  # QR-DQN's quantiles
        scores: Ratings = outputs.cpu().numpy().astype(np.float64)
        if not np.isfinite(scores).all():
            raise InputError(f"The {self.name} model has diverged. Use an earlier checkpoint.")
        return scores

    def _check_against_predict(self) -> None:
        """Refuse a model whose actions are not its network's argmax.

        A subclass can change them in `predict`, or in the forward pass that training uses.
        """
        observations, masks = probe_games(self.rules).observe()
        scores, model = self._scores(observations), self._model
        mask_kwargs = {}
        if "action_masks" in inspect.signature(model.policy.predict).parameters:
            mask_kwargs, scores = {"action_masks": masks != 0}, np.where(masks, scores, -np.inf)
        with self._inference(observations) as inputs:
            actions = [
                model.predict(self._normalised(observations), deterministic=True, **mask_kwargs)[0]
            ]
            if self._q_net is None:
                actions.append(
                    model.policy(inputs, deterministic=True, **mask_kwargs)[0].cpu().numpy()
                )
        if not all(are_best(scores, each) for each in actions):
            raise InputError(
                f"This {self.name} does not take the moves that its network rates best: a subclass "
                "changes them. Give evaluate a function of the observation that calls its predict."
            )


def are_best(ratings: Ratings, actions: ArrayLike) -> bool:
    """Whether each of `actions` has its row's highest rating, to within rounding."""
    taken = np.reshape(actions, (-1, 1)) == np.arange(ratings.shape[1])
    best = ratings.max(axis=1, keepdims=True)
    return bool((taken & (ratings >= best - _TOLERANCE * (1 + abs(best)))).any(axis=1).all())
