"""The opponent pool of self-play: the latest policy, snapshots of its past, and fixed agents."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Literal, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from knucklebones_env.agents.exported import Exported
from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.export import Export

from ...config.named import opponent
from ...config.schema import Names, Section, Steps, Unread, Weight
from ..base import NETWORK_KEYS
from ..saved import Arrays, under

LATEST = -1  # the learner takes both seats, and both players' moves are data
_SCORE_MEMORY = 2000  # games: the horizon of the moving average in `Pool.scores`


class OpponentsConfig(Section):
    """The `opponents` section of a config.

    Each episode draws its opponent in proportion to `latest`, `snapshots` and `fixed_weight`.
    """

    latest: Weight = 0.8
    snapshots: Weight = 0.2
    fixed: Names = Field(default=[])
    fixed_weight: Weight = 1.0
    snapshot_every: Steps = 1_000_000
    max_snapshots: Annotated[int, Field(ge=1, le=64)] = 4
    sampling: Literal["uniform", "hardest"] = "uniform"

    def check(self) -> None:
        """For a learner's `check` to call, once the defaults have been chosen."""
        if not (self.latest or self.snapshots or (self.fixed and self.fixed_weight)):
            raise ValueError(
                "opponents leaves nobody to play. Raise latest or snapshots, or list fixed."
            )
        others = [name for name in ("latest", "snapshots") if getattr(self, name)]
        if self.fixed and others and "fixed_weight" not in self.model_fields_set:
            raise ValueError(
                "opponents.fixed has no weight, and the learner would play itself too. To play the "
                f"fixed opponents alone, add {' '.join(f'opponents.{name}=0' for name in others)}. "
                f"To play them in half the games, add "
                f"opponents.fixed_weight={self.latest + self.snapshots:g}."
            )

    def unread(self) -> Iterator[Unread]:
        """The keys that are set and would have no effect, for a learner's `unread_settings`."""
        given, fields = self.model_fields_set, type(self).model_fields
        if given == set(fields):  # a resolved config lists them all, read or not
            given = {name for name in given if getattr(self, name) != fields[name].default}
        for name in ("snapshot_every", "max_snapshots", "sampling"):
            if not self.snapshots and (
                name in given or getattr(self, name) != fields[name].default
            ):
                reason = "no snapshots are played. Set opponents.snapshots above 0, or remove it."
                yield Unread(f"opponents.{name}", reason, ("opponents.snapshots", *NETWORK_KEYS))
        if "fixed_weight" in given and not self.fixed:
            reason = "there are no fixed opponents. List some in opponents.fixed, or remove it."
            yield Unread("opponents.fixed_weight", reason, ("opponents.fixed",))

    def shares(self) -> dict[str, float]:
        """Each opponent's share of the games, by a name for it."""
        weights = {"itself": self.latest, "its snapshots": self.snapshots}
        for spec in self.fixed:  # one that is listed twice is drawn twice as often
            weights[spec] = weights.get(spec, 0) + self.fixed_weight / len(self.fixed)
        return {name: w / sum(weights.values()) for name, w in weights.items() if w}


class Pool:
    """Draws an opponent for each episode, and makes the opponents' moves in batches.

    The learner is player 0, and against `LATEST` player 1 too. `export_latest` gives its current
    policy, for snapshots. Snapshots play greedily. Threads may share a pool if they play different
    games.
    """

    def __init__(
        self, config: OpponentsConfig, rules: Rules, games: int, export_latest: Callable[[], Export]
    ) -> None:
        self._config, self._export_latest = config, export_latest
        self._fixed = [opponent(spec, rules) for spec in config.fixed]
        self._snapshots: list[Exported] = []  # a ring, in which the newest replaces the oldest
        self._snapshots_taken = 0
        self.scores = np.full(config.max_snapshots, 0.5)  # the learner's recent mean against each
        # [game]: LATEST, or an index into the fixed opponents followed by the snapshots.
        self.opponent_ids = np.full(games, LATEST)
        self.latest_only = not (config.fixed or config.snapshots)
        self._lock = threading.Lock()
        self._replies = 0
        self._played, self._points = np.zeros((2, config.max_snapshots))  # in this iteration

    def begin_iteration(
        self, games: Games, steps: int, iteration_steps: int, rng: np.random.Generator
    ) -> None:
        """Take a snapshot if one is due, and at step 0 draw the first opponents."""
        if self._config.snapshots and steps % self._config.snapshot_every < iteration_steps:
            self.add_snapshot()
        if steps == 0:
            self.begin(games, games.all_indices, rng)

    def add_snapshot(self) -> None:
        """Freeze the current policy. Once the pool is full, it replaces the oldest snapshot."""
        slot = self._snapshots_taken % self._config.max_snapshots
        self._snapshots[slot : slot + 1] = [Exported("snapshot", self._export_latest())]
        self.scores[slot] = 0.5
        self._snapshots_taken += 1

    def probabilities(self) -> NDArray[np.float64]:
        """How likely each opponent is: the latest policy, then the fixed, then the snapshots.

        `hardest` is prioritised fictitious self-play (Vinyals and others, 2019): a snapshot's
        weight is (1 - the learner's score against it)^2, plus a little so that none is dropped.
        """
        config = self._config
        past = np.ones(len(self._snapshots))
        if config.sampling == "hardest":
            past = (1 - self.scores[: len(past)]) ** 2 + 1e-3
        fixed = np.ones(len(self._fixed))
        weights = np.concatenate(
            [
                [config.latest],
                config.fixed_weight * fixed / max(len(fixed), 1),
                config.snapshots * past / (past.sum() or 1),
            ]
        )
        probs: NDArray[np.float64] = weights / weights.sum()
        return probs

    def begin(self, games: Games, index: Ints, rng: np.random.Generator) -> None:
        """Draw opponents for the new episodes `index`, and make their moves if they go first."""
        probs = self.probabilities()
        self.opponent_ids[index] = rng.choice(len(probs), len(index), p=probs) + LATEST
        self._reply(games, index)

    def play(
        self, games: Games, index: Ints, actions: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Make the learner's moves and the replies, and restart the games that end.

        Gives each mover's reward and a sign, both [game]. The sign is 1 if the same player moves
        next, -1 if the other does, and 0 where a new episode has begun.
        """
        movers = games.states["turn"][index]
        games.step(actions, index)
        return self.finish_step(games, index, movers, rng)

    def finish_step(
        self, games: Games, index: Ints, movers: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The rest of `play`, once the players `movers` have made their moves."""
        states, sides = games.states, 1 - 2 * movers.astype(np.float32)
        self._reply(games, index)
        results, over = states["result"][index], states["over"][index]
        games.reset(index[over])
        if not self.latest_only:
            self.record(index[over], results[over])
            self.begin(games, index[over], rng)
        return sides * results, sides * (1 - 2 * states["turn"][index]) * ~over

    def record(self, index: Ints, rewards: Floats) -> None:
        """Count the learner's rewards from finished episodes towards its `scores`."""
        slots = self.opponent_ids[index] - len(self._fixed)
        past, size = slots >= 0, len(self.scores)
        with self._lock:  # halves add up exactly, in any order
            self._played += np.bincount(slots[past], minlength=size)
            self._points += np.bincount(slots[past], (rewards[past] + 1) / 2, minlength=size)

    def end_iteration(self) -> int:
        """Update `scores`, and give how many moves the opponents made in this iteration."""
        played, replies = self._played, self._replies
        self.scores += (self._points - played * self.scores) / (_SCORE_MEMORY + played)
        self._played[:] = self._points[:] = self._replies = 0
        return replies

    def _reply(self, games: Games, index: Ints) -> None:
        """Move for the opponents until it is the learner's turn, which may take several moves."""
        index = index[self.opponent_ids[index] != LATEST]
        while len(index := games.to_move(1, index)):
            actions, opponent_ids = np.empty(len(index), np.int64), self.opponent_ids[index]
            for number, player in enumerate([*self._fixed, *self._snapshots]):
                if (its_games := opponent_ids == number).any():
                    # Not every opponent can be asked by two threads at once, but an export can.
                    with nullcontext() if isinstance(player, Exported) else self._lock:
                        actions[its_games] = player.choose(games, index[its_games])
            games.step(actions, index)
            with self._lock:
                self._replies += len(index)

    def state(self) -> Arrays:
        arrays: Arrays = {"seated": self.opponent_ids, "taken": np.array([self._snapshots_taken])}
        if self._config.snapshots:
            arrays["scores"] = self.scores
        for slot, snapshot in enumerate(self._snapshots):
            weights = cast(Export, snapshot.export).weights  # never ONNX
            arrays |= {f"{slot}/{name}": weight for name, weight in weights.items()}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        template = self._export_latest()
        self.opponent_ids[:], self._snapshots_taken = arrays["seated"], int(arrays["taken"][0])
        if self._config.snapshots:
            self.scores[:] = arrays["scores"]
        self._snapshots = [
            Exported(
                "snapshot", replace(template, weights=template.weights | under(f"{slot}/", arrays))
            )
            for slot in range(min(self._snapshots_taken, self._config.max_snapshots))
        ]
