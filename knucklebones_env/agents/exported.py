"""Opponents that run an exported policy, by its most likely legal move or by sampling."""

from __future__ import annotations

import json
import re

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks
from ..game.options import Rules
from ..networks.export import Export
from ..oversight import Origin
from ..solver.storage import rule_flags
from .base import Opponent, RatingOpponent
from .choices import Probs, Ratings, sample, softmax
from .external.onnx_file import OnnxExport
from .identity import derived_fingerprint

_ANSWER_KEYS = re.compile(r'[":/](perfect|champion(-2|-net)?)"', re.IGNORECASE)


class Exported(RatingOpponent):
    """Takes an export's most likely legal move. `sha256` is that of the file that it came from."""

    def __init__(
        self,
        name: str,
        export: Export | OnnxExport,
        seed: int | None = None,
        sha256: str | None = None,
    ) -> None:
        super().__init__(name, export.rules, seed)
        self.export = export
        self.has_critic, self._sha256 = export.has_critic, sha256
        self.origin = origin_of(export)

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        observations, masks = games.observe(index=index)
        logits = self.export.logits(observations)
        if not np.isfinite(logits).all():
            logits = np.nan_to_num(logits)
        return np.where(masks, logits.astype(np.float64), -np.inf)

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        return softmax(self.rate(games, index))

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        if not self.has_critic:
            return super().critic(games, index)
        values: Floats = self.export.values(*games.observe(index=index))
        return values

    def priors_and_values(
        self, games: Games, observations: Floats, masks: Masks
    ) -> tuple[Probs, NDArray[np.floating]]:
        logits, values = self.export.logits_and_values(observations, masks)  # in one pass
        return softmax(np.where(masks, logits.astype(np.float64), -np.inf)), values

    def fingerprint(self) -> str | None:
        return self._sha256


class Sampled(Opponent):
    """Draws each move from a policy's own probabilities."""

    def __init__(self, policy: Opponent, seed: int | None = None) -> None:
        super().__init__(f"sample:{policy.name}", policy.rules, seed)
        self.policy, self.has_critic = policy, policy.has_critic
        self.origin = policy.origin

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        probs = self.policy.policy_probs(games, index)
        if masks is None:
            return probs
        # Where a caller's mask leaves none of the policy's moves, the rest are equally likely.
        masked = probs * masks
        masked = np.where(masked.any(axis=1, keepdims=True), masked, masks)
        normalised: Probs = masked / masked.sum(axis=1, keepdims=True)
        return normalised

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        return sample(games, index, self.action_probs(games, index, masks))

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        return self.policy.critic(games, index)

    def fingerprint(self) -> str | None:
        return derived_fingerprint("sample", self.policy)


def origin_of(export: Export | OnnxExport) -> Origin:
    """Whether an export was trained, uses the rules or learned from the answer key.

    The benchmark's tracks depend on it. It is read from the network's kind and the export's header.
    """
    stored, config = export.origin, export.origin.get("config")
    answer_key = stored.get("answer_key") is True
    if isinstance(config, dict):
        answer_key |= config.get("algorithm") == "fit"
        if "answer_key" not in stored:  # before 0.3.0, only the config told of a run's teachers
            teachers = [config.get("start_from"), config.get("opponents")]
            answer_key |= bool(_ANSWER_KEYS.search(json.dumps(teachers)))
    by_rules = export.architecture.uses_rules or stored.get("uses_rules") is True
    return Origin(answer_key=answer_key, rules=by_rules, trained=config is not None)


def check_fit(name: str, agent_rules: Rules, rules: Rules) -> None:
    """Refuse a player that was made for other rules."""
    if agent_rules != rules:
        flags = rule_flags(agent_rules).strip()
        fix = (
            f"Pass its rule options (on the command line: {flags})"
            if flags
            else "Drop the rule options"
        )
        raise InputError(
            f"{name} plays the rules '{agent_rules}', but the rules asked for are '{rules}'. "
            f"{fix}, or choose another agent."
        )
