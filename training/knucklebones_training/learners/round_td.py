"""Self-play TD(λ) for open hand, whose targets come from a search of the round of dice.

Here a round is open hand's: both hands are rolled, and then placed with no further chance, so
alpha-beta can search it. Learning from a search's value is RootStrap (Veness and others, 2009).

Two piece nets learn by regression. The target of `ends`, for the position between two rounds, is
the mean over the next hands of that round's searched value. The target of `within`, for a round in
progress, is a λ-return over its searched values v, from player 0's side:

    G[t] = v[t] + λ * (G[t+1] - v[t])

λ is `trace`, or 0 where the search reached the round's end, or the move was random.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from knucklebones_env.agents.choices import sample_legal
from knucklebones_env.game.batch import observe
from knucklebones_env.game.chance import seed_streams
from knucklebones_env.game.layout import Floats, Ints, States
from knucklebones_env.game.state import openings
from knucklebones_env.game.transitions import copied, joined, play_each, roll_all
from knucklebones_env.judges.base import Scores, for_player
from knucklebones_env.judges.rounds.search import RoundSearch, estimated_nodes, in_round
from knucklebones_env.networks.ops import NumpyOps
from knucklebones_env.networks.piece_net.net import PieceNet, RoundNets
from knucklebones_env.networks.piece_net.pieces import Pieces, PieceSplitter

from ..config.schema import Config, Count, Section, Share
from ..networks.piece_network import RoundsNetwork
from .base import Learner

Samples = tuple[Pieces, Floats]  # [n, piece], and the next mover's expected reward [n]
_GAMES_PER_TASK = 256
_MAX_REPLAY = 2**18  # samples for each net
_MAX_NODES = 2**17  # for the search of one roll
_SIDE_LINE = 8  # dice that may be left where a side line leaves a game


class RoundTDConfig(Section):
    n_envs: Count = 256
    move_nodes: Annotated[int, Field(ge=1, le=10**8)] = 400
    effort: Annotated[int, Field(ge=1, le=10**10)] = 24_000
    hands: Annotated[int, Field(ge=1, le=1024)] = 48
    side_lines: Share = 0.5
    batch_size: Count = 768
    updates: Annotated[int, Field(ge=1, le=1000)] = 5
    end_updates: Annotated[int, Field(ge=1, le=1000)] = 18
    replay: Share = 0.3
    trace: Share = 0.8
    explore: Share = 0.03


class RoundTD(Learner):
    """A step is one move. In an iteration each game plays a round, while the nets learn."""

    name = "round-td"
    sections: ClassVar = {"rounds": RoundTDConfig}
    networks: ClassVar = {"rounds": [128, 64, 32]}
    spreads = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._settings: RoundTDConfig = config.rounds
        count = self._settings.n_envs
        self.require_room(10_000 * count, self._settings.batch_size, "rounds.n_envs or batch_size")
        self.network = RoundsNetwork(config.architecture(), self.rules, config.seed)
        self.optimizer = self.make_optimizer(self.network.parameters())
        self._openings = openings(self.rules)
        # These games stand as a round leaves them, before the next roll.
        self.games = self.make_games(count)
        self.games.states[:] = copied(self._openings, np.arange(count) % 2)
        self._nets = self.network.within, self.network.ends
        self.kept: tuple[Samples, ...] = tuple(  # a replay buffer for each net
            (np.zeros((0, PieceSplitter(net.rules).width), np.uint16), np.zeros(0, np.float32))
            for net in self._nets
        )

    def advance(self) -> dict[str, float]:
        export = self.network.export()
        nets = RoundNets(NumpyOps(export.weights), self.rules, export.architecture.hidden)
        starts = range(0, self._settings.n_envs, _GAMES_PER_TASK)
        rng, *task_rngs = self.round_random().spawn(1 + len(starts))
        playing = [
            partial(self._collect, nets, *task) for task in zip(starts, task_rngs, strict=True)
        ]
        tasks: list[Callable[[], Any]] = [partial(self._update, rng), *playing]
        losses, *played = self.spread(lambda task: task(), tasks)
        *samples, moves, searched = zip(*played, strict=True)
        self.steps += sum(moves)
        self.searched += sum(searched)
        self.kept = tuple(map(self._extend_replay, self.kept, samples))
        return dict(zip(("value_loss", "end_loss"), losses, strict=True))

    def _extend_replay(self, old: Samples, new: tuple[Samples, ...]) -> Samples:
        """The replay buffer with `new` added. It grows, as targets go stale ever more slowly."""
        pieces, targets = (np.concatenate(part) for part in zip(old, *new, strict=True))
        fresh = len(targets) - len(old[1])
        size = max(min(len(old[1]) + int(self._settings.replay * fresh), _MAX_REPLAY), 2 * fresh)
        return pieces[-size:], targets[-size:]

    def _update(self, rng: np.random.Generator) -> list[float]:
        settings, means = self._settings, []
        counts = settings.updates, settings.end_updates
        for net, (pieces, targets), count in zip(self._nets, self.kept, counts, strict=True):
            losses = []
            for _ in range(count if len(targets) else 0):
                batch = rng.integers(len(targets), size=settings.batch_size)
                errors = net(pieces.take(batch, axis=0)) - torch.from_numpy(targets[batch])
                self.update(loss := errors.square().mean(), 0)
                losses.append(loss.item())
            means.append(float(np.mean(losses or [0])))
        return means

    def _collect(
        self, nets: RoundNets, first: int, rng: np.random.Generator
    ) -> tuple[Samples, Samples, int, int]:
        """A round of some of the games. Gives samples for both nets, the moves and the nodes."""
        settings, games = self._settings, self.games.states[first : first + _GAMES_PER_TASK]
        shallow, deep = (RoundSearch(nets, n) for n in (settings.move_nodes, _MAX_NODES))
        seed_streams(games, _seeds(rng, len(games)))
        roll_all(games)
        visited, values = self._play_round(shallow, games, rng)

        # Side lines: a search also reads the values of ends that play never reaches, and is drawn
        # to any that are overrated. So some late positions get a random move, and are played out.
        late = np.flatnonzero(visited["hands"].sum(axis=(1, 2)) <= _SIDE_LINE)
        ends = copied(visited, late[rng.random(len(late)) < settings.side_lines])
        self._move(ends, np.arange(len(ends)), self._random_moves(ends, rng))
        while len(live := in_round(ends)):
            self._move(ends, live, shallow.best(copied(ends, live)).moves)
        ends = joined([ends, games, self._openings])
        # A search that stops short is biased. So a costly end is searched in full, but less often.
        rolled, effort = copied(ends), settings.effort
        seed_streams(rolled, _seeds(rng, len(ends)))
        roll_all(rolled)
        costs = estimated_nodes(rolled).clip(0, _MAX_NODES)
        affordable = rng.random(len(ends)) ** 2 * costs < effort
        ends = copied(ends, np.flatnonzero(affordable & ~ends["over"]))
        after = deep.before_rolls(ends, _seeds(rng, len(ends)), settings.hands, effort)
        order = rng.permutation(len(after.games))
        one_each = order[np.unique(after.games[order], return_index=True)[1]]
        rolled, rolled_values = copied(after.states, one_each), after.scores[one_each]

        games[games["over"]] = self._openings[rng.integers(2, size=games["over"].sum())]
        within = _samples(nets.within, joined([visited, rolled]), np.append(values, rolled_values))
        nodes = shallow.searched + deep.searched
        return within, _samples(nets.ends, ends, after.means), len(visited), nodes

    def _play_round(
        self, search: RoundSearch, games: States, rng: np.random.Generator
    ) -> tuple[States, Scores]:
        """Play `games` to their round's end. Gives the positions on the way, and their targets."""
        # The net is asked about poor moves too, so a few games have a far higher ε.
        epsilons, steps = 3 * self._settings.explore * np.linspace(0, 1, len(games)) ** 2, []
        while len(live := in_round(games)):
            states, exploring = copied(games, live), rng.random(len(live)) < epsilons[live]
            result = search.best(states)
            moves = np.where(exploring, self._random_moves(states, rng), result.moves)
            self._move(games, live, moves)
            goes_on = np.isin(live, in_round(games))  # a game can end at any move
            td_lambda = self._settings.trace * (goes_on & ~exploring & ~result.settled)
            steps.append((states, live, result.scores, td_lambda))
        returns, targets = np.zeros(len(games)), []
        for _, live, scores, td_lambda in reversed(steps):
            returns[live] = scores + td_lambda * (returns[live] - scores)
            targets.append(returns[live])
        return joined(step[0] for step in reversed(steps)), np.concatenate(targets)

    def _random_moves(self, states: States, rng: np.random.Generator) -> Ints:
        return sample_legal(observe(states, self.rules)[1], rng)

    def _move(self, states: States, index: Ints, moves: Ints) -> None:
        moved = copied(states, index)
        play_each(moved, moves, self.rules.actions)
        states[index] = moved


def _seeds(rng: np.random.Generator, count: int) -> NDArray[np.uint64]:
    return rng.integers(2**63, size=count, dtype=np.uint64)


def _samples(net: PieceNet, states: States, scores: Scores) -> Samples:
    """Inputs and targets for `net`, from states and player 0's expected scores in them."""
    return net.split(states), (2 * for_player(states["turn"], scores) - 1).astype(np.float32)
