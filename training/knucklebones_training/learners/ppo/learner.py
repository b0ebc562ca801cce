"""PPO with action masks, by self-play against a pool. Gamma is 1."""

from __future__ import annotations

import functools
import itertools
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Ints
from knucklebones_env.game.observation import Layout

from ...config.schema import Config, Count, Section, Share, Weight
from ...networks.divided import Divided
from ..base import Learner
from .pool import OpponentsConfig, Pool
from .rollout import NEVER, Rollout, Samples

_STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
_PIECE = 1024  # games or samples for one thread at a time


class PpoConfig(Section):
    n_envs: Count = 2048
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2, le=2**22)] = 2048
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    gae_lambda: Share = 0.7
    average_rolls: bool = False
    return_weight: Share = 1.0
    clip_range: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.005
    value_weight: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class Ppo(Learner):
    """A round is one rollout and its update. A step is one move by the learner."""

    sections: ClassVar = {"ppo": PpoConfig, "opponents": OpponentsConfig}
    networks: ClassVar = {
        "rows": [64],
        "mlp": [128, 128],
        "afterstate": [128, 64, 32],
        "module": [],
        "equivariant": [128, 64, 32],
        "flat": [256, 128, 64],
    }

    @classmethod
    def check(cls, config: Config) -> None:
        if config.ppo.average_rolls and config.rules.open_hand:
            raise ValueError(
                "ppo.average_rolls needs one die a turn, which open_hand lacks. Set it to false."
            )

    @classmethod
    def track(cls, config: Config) -> str | None:
        teachers = config.opponents.fixed + [config.start_from] * bool(config.start_from)
        if any(word in name.lower() for name in teachers for word in ("perfect", "champion")):
            return None
        generic = not (config.architecture().uses_rules or config.ppo.average_rolls)
        return "model-free" if generic and not teachers else "planning"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        ppo = config.ppo
        self._round = ppo.n_envs * ppo.n_steps
        self.require_room(
            self._round * 4 * (Layout.of(self.rules).size + self.rules.actions + 14),
            max(ppo.n_envs, min(2 * ppo.batch_size, self._round)),
            "ppo.n_envs, ppo.n_steps or ppo.batch_size",
        )
        self.network = self.make_network()
        if not self.network.architecture.has_critic:
            raise InputError("PPO needs a critic. Have forward() return logits and values.")
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(ppo.n_envs)
        self.pool = Pool(config.opponents, self.rules, ppo.n_envs, self.network.export)
        # A user's module may keep state as it runs, so it gets whole batches and torch's threads.
        self.spreads = self.device.type == "cpu" and config.policy.kind != "module"
        self._divided = Divided(self.network, self.spread, self.device)
        self._samples = Samples.empty(ppo.n_steps, self.games)
        parts = self._pieces(ppo.n_envs)
        self._rollouts = [Rollout(self._divided, self.games, self.pool, part) for part in parts]
        self._prepared = False

    def advance(self) -> dict[str, float]:
        ppo, opponents, random = self.config.ppo, self.config.opponents, self.round_random()
        if opponents.snapshots and self.steps % opponents.snapshot_every < self._round:
            self.pool.add_snapshot()
        if self.steps == 0:
            self.pool.begin(self.games, self.games.everyone, random)
        if not self._prepared:
            self._divided.prepare()
            self._prepared = True

        self.network.eval()
        self.spread(self._collect, range(len(self._rollouts)))
        self.replies += self.pool.end_round()

        self.network.train()
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate(self._round)
        # Even batches: a last one of a single sample could not normalise its advantages.
        count = max(1, self._round // ppo.batch_size)
        statistics = [
            self._learn_from(batch)
            for _ in range(ppo.epochs)
            for batch in np.array_split(random.permutation(self._round), count)
        ]
        self.steps += self._round
        self.searched += self._round * self._looks()
        return dict(zip(_STATISTICS, torch.stack(statistics).mean(0).tolist(), strict=True))

    def _collect(self, number: int) -> None:
        ppo = self.config.ppo
        self._rollouts[number].collect(
            self._samples,
            self.round_random(number + 1),
            decay=ppo.gae_lambda,
            return_weight=ppo.return_weight,
            average_rolls=ppo.average_rolls,
        )

    def _learn_from(self, batch: Ints) -> Tensor:
        advantages = self._samples.advantages.reshape(-1)
        spread = advantages[batch].std(ddof=1) if len(batch) > 1 else 1
        study = functools.partial(
            self._loss, centre=float(advantages[batch].mean()), spread=float(spread), of=len(batch)
        )
        statistics = self._divided.backward(study, [batch[p] for p in self._pieces(len(batch))])
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.config.ppo.max_grad_norm)
        self.optimizer.step()
        self._divided.prepare()
        return statistics

    def _loss(self, piece: Ints, centre: float, spread: float, of: int) -> tuple[Tensor, Tensor]:
        """The loss and the statistics of `piece`, as its share of the mean over a whole batch."""
        ppo = self.config.ppo
        flat: list[Any] = [array.reshape(self._round, *array.shape[2:]) for array in self._samples]
        observations, masks, actions, old, returns, advantages = (a.take(piece, 0) for a in flat)
        advantages = self.tensor((advantages - centre) / (spread + 1e-8))
        taken = self.tensor(actions[None])

        logits, rewards = self._divided(observations)
        # Actions go first, as a softmax along a short last axis is slow.
        log_chances = logits.T.masked_fill(self.tensor(masks.T == 0), NEVER).log_softmax(0)
        change = log_chances.gather(0, taken)[0] - self.tensor(old)
        ratio = change.exp()
        clipped = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
        policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).sum()
        values = rewards[:, 0] if rewards.shape[1] == 1 else rewards.T.gather(0, taken)[0]
        value_loss = (values - self.tensor(returns)).square().sum()
        entropy_loss = (log_chances.exp() * log_chances).sum()
        loss = policy_loss + ppo.value_weight * value_loss + ppo.entropy * entropy_loss
        with torch.no_grad():
            drift, cut = (ratio - 1 - change).sum(), (ratio != clipped).sum()
            statistics = torch.stack([policy_loss, value_loss, entropy_loss, drift, cut])
        return loss / of, statistics / of

    def _pieces(self, size: int) -> list[slice]:
        count = max(1, size // _PIECE) if self.spreads else 1
        edges = [size * k // count for k in range(count + 1)]
        return [slice(*ends) for ends in itertools.pairwise(edges)]

    def _looks(self) -> int:
        """Positions beyond the game's own that are valued for each step."""
        faces = self.rules.faces if self.config.ppo.average_rolls else 1
        return faces * self.rules.actions if self.config.policy.kind == "afterstate" else faces - 1
