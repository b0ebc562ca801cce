"""TD(λ) (Sutton, 1988) on afterstates, by self-play under any rules. It trains a judge.

An afterstate is the position after a move and before the next roll. The piece net learns its value
V by regression on G. With values from player 0's side, and λ as `trace`:

    B(s) = mean over the next roll of V(the mover's best afterstate)
    G[t] = B(s[t]) + λ * (G[t+1] - V(s[t+1]))

The expected backup B has no luck in it, so later moves add only the net's own TD errors. Play is
ε-greedy, and as in Watkins's Q(λ), a random move cuts the trace.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field

from knucklebones_env.game.branches import (
    after_moves,
    after_next_die,
    after_sampled_rolls,
    dice_due,
)
from knucklebones_env.game.layout import Flags, Floats, States
from knucklebones_env.game.state import openings
from knucklebones_env.game.transitions import copied
from knucklebones_env.networks.ops import NumpyOps
from knucklebones_env.networks.piece_net.net import PieceNet
from knucklebones_env.networks.piece_net.pieces import Pieces, PieceSplitter

from ..config.schema import Config, Count, Section, Share
from ..networks.piece_network import PieceNetwork
from .base import Learner

_GAMES_PER_TASK = 1024
_HAND_SAMPLES = 24  # two new hands have too many outcomes to list


class PieceTDConfig(Section):
    n_envs: Count = 512
    n_steps: Annotated[int, Field(ge=1, le=1024)] = 8
    batch_size: Count = 2048
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    trace: Share = 0.8
    explore: Share = 0.06


class PieceTD(Learner):
    """A step is one move, or with open hand a roll of both hands.

    An iteration learns from the previous one's samples, while other threads play with a frozen copy
    of the net.
    """

    name = "piece-td"
    sections: ClassVar = {"judge": PieceTDConfig}
    networks: ClassVar = {"judge": [128, 64, 32]}
    spreads = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._settings: PieceTDConfig = config.judge
        count, steps = self._settings.n_envs, self._settings.n_steps
        self.require_room(
            1000 * count * steps,
            min(self._settings.batch_size, count * steps),
            "judge.n_envs, judge.n_steps or judge.batch_size",
        )
        self.network = PieceNetwork(config.architecture(), self.rules, config.seed)
        self.optimizer = self.make_optimizer(self.network.parameters())
        self._openings = openings(self.rules)
        # These games stand as a move leaves them, before any roll.
        self.games = self.make_games(count)
        self.games.states[:] = copied(self._openings, np.arange(count) % 2)
        self.pieces = np.zeros((count * steps, PieceSplitter(self.rules).width), np.uint16)
        self.targets = np.zeros(count * steps, np.float32)
        self.rolls = 0  # steps that rolled both hands

    @property
    def moves(self) -> int:
        """With open hand, a roll of both hands is a step and no move."""
        return self.steps - self.rolls

    def advance(self) -> dict[str, float]:
        export, count = self.network.export(), self._settings.n_envs
        net = PieceNet(NumpyOps(export.weights), self.rules, export.architecture.hidden)
        starts = range(0, count, _GAMES_PER_TASK)
        rng, *task_rngs = self.round_random().spawn(1 + len(starts))
        playing = [
            partial(self._collect, net, *task) for task in zip(starts, task_rngs, strict=True)
        ]
        tasks: list[Callable[[], Any]] = [partial(self._update, rng), *playing]
        loss, *played = self.spread(lambda task: task(), tasks)
        pieces, targets, searched, rolls = zip(*played, strict=True)
        self.pieces, self.targets = np.concatenate(pieces), np.concatenate(targets)
        self.steps += len(self.targets)
        self.searched += sum(searched)
        self.rolls += sum(rolls)
        return {"value_loss": loss}

    def _update(self, rng: np.random.Generator) -> float:
        """Regress on the stored targets for `epochs`, and give the mean loss."""
        size, losses = len(self.targets), []
        for _ in range(self._settings.epochs if self.steps else 0):
            batches = max(1, size // self._settings.batch_size)
            for batch in np.array_split(rng.permutation(size), batches):
                values = self.network(self.pieces.take(batch, axis=0))
                loss = (values - torch.from_numpy(self.targets[batch])).square().mean()
                self.update(loss, size)
                losses.append(loss.item())
        return float(np.mean(losses or [0]))

    def _collect(
        self, net: PieceNet, first: int, rng: np.random.Generator
    ) -> tuple[Pieces, Floats, int, int]:
        """Play the games from `first` on, for `n_steps` moves each.

        Gives pieces [n, piece], the next mover's targets [n], the moves tried and the hands rolled.
        """
        settings, games = self._settings, self.games.states[first : first + _GAMES_PER_TASK]
        # The net is asked about poor moves too, so a few games have a far higher ε.
        epsilons = 3 * settings.explore * np.linspace(0, 1, len(games)) ** 2
        states, steps, searched, rolls = copied(games), [], 0, 0
        for _ in range(settings.n_steps):
            exploring = rng.random(len(states)) < epsilons
            rolls += int(np.count_nonzero(dice_due(states))) * self.rules.open_hand
            step = _hand_step if self.rules.open_hand else _die_step
            backups, next_states, next_values, tried = step(net, states, exploring, rng)
            ended, searched = next_states["over"], searched + tried
            td_lambda = settings.trace * ~(exploring | ended)
            steps.append(
                (net.split(states), 1 - 2 * states["turn"], backups, next_values, td_lambda)
            )
            next_states[ended] = self._openings[rng.integers(2, size=ended.sum())]
            states = next_states
        games[:] = states

        targets, target = [], steps[-1][3]
        for _, signs, backups, next_values, td_lambda in reversed(steps):
            target = backups + td_lambda * (target - next_values)
            targets.append(signs * target)
        pieces = np.concatenate([step[0] for step in reversed(steps)])
        return pieces, np.concatenate(targets).clip(-1, 1).astype(np.float32), searched, rolls


class _Step(NamedTuple):
    """One step of each game. Values are player 0's expected reward."""

    backups: Floats  # [game]: B of the afterstate that the step began from
    next_states: States  # the next afterstates
    next_values: Floats  # [game]: V of those
    searched: int  # how many states the net valued


def _move(
    net: PieceNet, rolled: States, n_rolls: int, exploring: Flags, rng: np.random.Generator
) -> _Step:
    """Back up the best move's value, averaged over the `n_rolls` of each game in `rolled`.

    Each game then goes on from one of its rolls, by the best move, or if `exploring` a random one.
    """
    actions = net.rules.actions
    moved, slots = after_moves(rolled, np.ones((len(rolled), actions), np.bool_))
    values, signs = net.rewards(moved), 1 - 2 * rolled["turn"]
    starts = np.searchsorted(slots, np.arange(len(rolled) + 1) * actions)
    mover_values = values * signs.repeat(np.diff(starts))
    backups = (
        (np.maximum.reduceat(mover_values, starts[:-1]) * signs).reshape(-1, n_rolls).mean(axis=1)
    )

    taken = n_rolls * np.arange(len(exploring)) + rng.integers(n_rolls, size=len(exploring))
    choices = starts[taken, None] + np.arange(actions)
    # The noise also breaks ties between identical rows.
    noise = np.where(exploring, 1e3, 1e-6)[:, None] * rng.random(choices.shape)
    ranks = np.where(
        choices < starts[taken + 1, None], mover_values.take(choices, mode="clip") + noise, -2
    )
    chosen = starts[taken] + ranks.argmax(axis=1)
    return _Step(backups, copied(moved, chosen), values[chosen], len(moved))


def _die_step(net: PieceNet, states: States, exploring: Flags, rng: np.random.Generator) -> _Step:
    faces = net.rules.faces
    return _move(net, after_next_die(states, faces), faces, exploring, rng)


def _hand_step(net: PieceNet, states: States, exploring: Flags, rng: np.random.Generator) -> _Step:
    """With open hand, rolling both hands is a step of its own."""
    due = dice_due(states) > 0
    rolling, moving = np.flatnonzero(due), np.flatnonzero(~due)
    backups, next_values = np.empty((2, len(states)), np.float32)
    next_states = copied(states)
    backups[moving], next_states[moving], next_values[moving], tried = _move(
        net, copied(states, moving), 1, exploring[moving], rng
    )
    seeds = rng.integers(2**63, size=len(rolling), dtype=np.uint64)
    rolled = after_sampled_rolls(copied(states, rolling), seeds, _HAND_SAMPLES)
    values = net.rewards(rolled).reshape(-1, _HAND_SAMPLES)
    backups[rolling], next_values[rolling] = values.mean(axis=1), values[:, 0]
    next_states[rolling] = rolled[::_HAND_SAMPLES]
    return _Step(backups, next_states, next_values, tried + len(rolled))
