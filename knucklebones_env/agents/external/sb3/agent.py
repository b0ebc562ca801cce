"""A Stable-Baselines3 model as an agent. Torch is imported only once there is a model."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....errors import InputError
from ....game.batch import Games
from ....game.layout import Floats, Ints, Masks
from ....game.options import Rules
from ...base import RatingOpponent
from ...choices import Probs, Ratings, softmax
from ..probe import probe_games

_TOLERANCE = 1e-4  # in a logit or an action's value


def is_model(agent: Any) -> bool:
    library = sys.modules.get("stable_baselines3.common.base_class")
    return library is not None and isinstance(agent, library.BaseAlgorithm)


def model_rules(model: Any) -> Rules:
    from .environment import trained_rules

    return trained_rules(model)


class Model(RatingOpponent):
    """Takes the model's most likely legal move, or with DQN the legal move that it values most.

    It reads the model as it stands, so it follows any further training.
    """

    def __init__(self, model: Any, rules: Rules, seed: int | None = None) -> None:
        from .environment import check_inputs

        super().__init__(type(model).__name__, rules, seed)
        policy = model.policy
        self._model = model
        self._q_net = getattr(policy, "q_net", None) or getattr(policy, "quantile_net", None)
        known = self._q_net is not None or hasattr(policy, "get_distribution")
        if not known or hasattr(policy, "lstm_actor"):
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
            with self._inference(games.observe(index=index)[0]) as seen:
                values = self._model.policy.predict_values(seen)[:, 0].cpu().numpy()
        scores: NDArray[np.floating] = ((values + 1) / 2).clip(0, 1)
        return scores

    def _normalised(self, observations: Floats) -> Any:
        vec_normalize = self._model.get_vec_normalize_env()
        return observations if vec_normalize is None else vec_normalize.normalize_obs(observations)

    @contextmanager
    def _inference(self, observations: Floats) -> Iterator[Any]:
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
        """[game, action]: logits or action values, unmasked."""
        if not len(observations):
            return np.zeros((0, self.rules.actions))
        with self._inference(observations) as seen:
            if self._q_net is None:
                found = self._model.policy.get_distribution(seen).distribution.logits
            else:
                found = self._q_net(seen)
                found = found.mean(dim=1) if found.ndim == 3 else found  # QR-DQN's quantiles
        scores: Ratings = found.cpu().numpy().astype(np.float64)
        if not np.isfinite(scores).all():
            raise InputError(f"The {self.name} model has diverged. Use an earlier checkpoint.")
        return scores

    def _check_against_predict(self) -> None:
        """A subclass may move otherwise than its network says, in `predict` or in training."""
        observations, masks = probe_games(self.rules).observe()
        scores, model = self._scores(observations), self._model
        masked = {}
        if "action_masks" in inspect.signature(model.policy.predict).parameters:
            masked, scores = {"action_masks": masks != 0}, np.where(masks, scores, -np.inf)
        with self._inference(observations) as seen:
            moves = [model.predict(self._normalised(observations), deterministic=True, **masked)[0]]
            if self._q_net is None:
                moves.append(model.policy(seen, deterministic=True, **masked)[0].cpu().numpy())
        if not all(are_best(scores, each) for each in moves):
            raise InputError(
                f"This {self.name} does not take the moves that its network rates best: a subclass "
                "changes them. Give evaluate a function of the observation that calls its predict."
            )


def are_best(ratings: Ratings, moves: Any) -> bool:
    """Whether each of `moves` has its row's highest rating, but for rounding."""
    taken = np.reshape(moves, (-1, 1)) == np.arange(ratings.shape[1])
    best = ratings.max(axis=1, keepdims=True)
    return bool((taken & (ratings >= best - _TOLERANCE * (1 + abs(best)))).any(axis=1).all())
