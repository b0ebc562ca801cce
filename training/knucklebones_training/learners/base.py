"""`Learner`, the base class of every algorithm. docs/extending.md shows how to write one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from typing import Any, ClassVar, SupportsFloat, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.exported import Exported
from knucklebones_env.envs.common import training_seeds
from knucklebones_env.errors import InputError
from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.machine import cores, keep_freed_memory, require_memory
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.kinds.module import Module
from knucklebones_env.networks.kinds.pieces import PieceJudge

from .. import hardware
from ..config.named import check_fit, starting_point
from ..config.schema import Config, Section, Unread
from ..networks.network import Network
from ..networks.own import ModuleLike, OwnNetwork
from ..networks.soap import Soap

Piece = TypeVar("Piece")
Result = TypeVar("Result")
NETWORK_KEYS = ("policy.kind", "start_from", "algorithm")  # those that choose the kind of network
_WARM_UP = 0.01  # the fraction of a run over which the learning rate rises
_MAX_TORCH_THREADS = 4  # layers this small gain nothing from more


class DivergedError(InputError):
    """A loss or a weight is NaN or infinite, or a weight is absurdly large."""

    def __init__(self, cause: str, folder: object = None) -> None:
        place = f" The last good checkpoint is in place in {folder}." if folder else ""
        super().__init__(cause + place)
        self.cause = cause


class Learner(ABC):
    """An algorithm that trains in iterations. A subclass writes `__init__` and `advance`.

    `__init__` sets `network`, whose export is the run's policy, and `optimizer`. Each call of
    `advance` is one iteration, which some names here call a round.

    A checkpoint holds every attribute whose name has no leading underscore, and a resumed run gets
    it back. So give an underscore to whatever is constant, or is made afresh in each iteration.
    """

    name: ClassVar[str]  # the config's `algorithm`: by default the class's name, in lower case
    sections: ClassVar[Mapping[str, type[Section]]] = {}  # its own blocks of config keys
    # Each `policy.kind` that it trains, with default widths. The first is the default kind.
    networks: ClassVar[Mapping[str, Sequence[int]]] = {
        "mlp": [128, 128],
        "rows": [64],
        "module": [],
    }
    spreads = False  # if true, `spread` gets the run's threads, and torch just one
    move_budget: int | None = None  # set by the benchmark: schedules then follow `moves`

    network: Any  # a torch module with `export()`, such as `make_network` gives
    optimizer: torch.optim.Optimizer

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__).lower()

    @classmethod
    def default_settings(cls, config: Config) -> dict[str, object]:
        """Values for the dotted keys that a config leaves out. Its `policy` is already chosen."""
        interval = max(1, config.total_steps // 10)
        return {"checkpoint_every": interval, "evaluation.every": interval}

    @classmethod
    def unread_settings(cls, config: Config) -> Iterator[Unread]:
        """The keys that are set and would have no effect. A config that gives one is refused."""
        kind = config.policy.kind
        if config.precision != "float32" and issubclass(config.network_class, PieceJudge | Module):
            reason = f"it has no effect on policy.kind {kind}. Remove it."
            yield Unread("precision", reason, NETWORK_KEYS)
        if hardware.device_type(config.device) != "cpu" and issubclass(
            config.network_class, PieceJudge
        ):
            reason = f"policy.kind {kind} trains on the CPU alone. Remove it."
            yield Unread("device", reason, NETWORK_KEYS)

    @classmethod  # noqa: B027
    def check(cls, config: Config) -> None:
        """Raise ValueError, with the fix, for rules or settings that this learner does not fit."""

    @classmethod
    def track(cls, config: Config) -> str | None:
        """The benchmark's track for this learner: `model-free`, `planning` or None.

        It is `model-free` if it sees only observations, masks and rewards, through a generic
        network. It is None if it sees a solved table. `Config.track` also takes account of what
        the run's fixed opponents and its `start_from` know.
        """
        return "planning"

    def __init__(self, config: Config) -> None:
        self.config, self.rules = config, config.rules.build()
        self.device = hardware.find_device(config.device)
        self.steps = 0  # moves that it has made
        self.replies = 0  # moves that opponents other than itself have made
        self.searched = 0  # moves that it has tried while looking ahead
        self._executor: ThreadPoolExecutor | None = None

    @abstractmethod
    def advance(self) -> dict[str, float]:
        """Play and learn for one iteration, add to `steps`, and give statistics to be logged."""

    def export(self) -> Export:
        """A frozen copy of the current policy, which plays without torch."""
        if not hasattr(getattr(self, "network", None), "export"):
            raise InputError(
                f"{type(self).__name__} has no network to export. In __init__, set "
                "self.network = self.make_network(), or self.make_network(YourModule)."
            )
        export: Export = self.network.export()
        return export

    # For subclasses to call.

    @property
    def half(self) -> bool:
        """Whether hidden layers should run in bfloat16."""
        return self.config.precision == "bfloat16" and hardware.has_bfloat16(self.device)

    def make_network(self, module: ModuleLike | None = None) -> Network | OwnNetwork:
        """The config's network on the run's device, or else your own torch `module`.

        Called on observations, it gives unmasked logits [batch, action], and the mover's expected
        reward from -1 to 1: Q [batch, action], or V [batch, 1].
        """
        config = self.config
        if module is None and config.network_class is not Module:
            shape, tuned = config.architecture(), bool(config.start_from)
            built = Network(shape, self.rules, seed=config.seed, half=self.half, tuned=tuned)
            return built.to(self.device)
        chosen = config.own_network() if module is None else module
        return OwnNetwork(chosen, self.rules).to(self.device)

    def make_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        """The config's optimizer, SOAP or Adam."""
        settings = self.config.optimizer
        kind = Soap if settings.name == "soap" else torch.optim.Adam
        return kind(parameters, lr=settings.learning_rate)

    def make_games(self, count: int) -> Games:
        """A batch of `count` new games under the run's rules, seeded from the config."""
        games = Games(self.rules, count)
        games.seed(training_seeds(self.config.seed, count))
        games.reset()
        return games

    @staticmethod
    def step_games(games: Games, actions: Ints) -> tuple[Floats, Ints]:
        """Make a move in every game, and restart those that end. Gives rewards and signs [game].

        A reward is the mover's. The sign turns the next observation's value into the mover's, so a
        TD target is `reward + sign * next_value`. It is 1 if the same player moves next, -1 if the
        other does, and 0 at the end.
        """
        movers = games.states["turn"].copy()
        rewards, ended = games.step_and_restart(actions)
        signs = np.where(games.states["turn"] == movers, 1, -1) * ~ended
        return rewards[games.all_indices, movers], signs

    def tensor(self, array: ArrayLike | Tensor) -> Tensor:
        """`array` as a tensor on the run's device. It shares memory where it can."""
        return torch.as_tensor(array, device=self.device)

    def round_random(self, *key: int) -> np.random.Generator:
        """A NumPy generator for this iteration, seeded by the config's seed, `steps` and `key`.

        A resumed run therefore draws the same numbers. So do two calls with the same `key` and
        `steps`: call it once in an iteration, or give each use a key of its own, from 1 up.
        """
        return np.random.default_rng((self.config.seed, self.steps, *key))

    @property
    def fraction_done(self) -> float:
        """The share of the run that is over, from 0 to 1, for schedules to follow."""
        if self.move_budget:
            return min(1.0, self.moves / self.move_budget)
        return min(1.0, self.steps / self.config.total_steps)

    def learning_rate(self, round_steps: int) -> float:
        """The scheduled rate: a linear warm-up over 1% of the run, times a linear decay.

        `round_steps` is the number of steps that this iteration will add to `steps`. The warm-up
        counts them, so that the first update's rate is not 0.
        """
        total, settings = self.config.total_steps, self.config.optimizer
        warm_up = min(1.0, (self.steps + round_steps) / (_WARM_UP * total))
        decay = (1 - settings.final_fraction) * self.fraction_done
        return settings.learning_rate * warm_up * (1 - decay)

    def update(self, loss: Tensor, round_steps: int) -> None:
        """One step of `optimizer` on `loss`, at the rate `learning_rate(round_steps)`."""
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate(round_steps)
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()

    def spread(self, work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
        """A parallel map: `[work(piece) for piece in pieces]`, on the run's threads.

        It uses the calling thread alone unless the learner sets `spreads`. Only code that releases
        the GIL gains from it.
        """
        threads = min(self.config.threads or cores(), len(pieces))
        if threads < 2 or not self.spreads:
            return [work(piece) for piece in pieces]
        self._executor = self._executor or ThreadPoolExecutor(
            (self.config.threads or cores()) - 1, initializer=torch.set_num_threads, initargs=(1,)
        )
        results: dict[int, Result] = {}
        waiting = iter(list(enumerate(pieces)))

        def worker() -> None:
            for position, piece in waiting:
                results[position] = work(piece)

        futures = [self._executor.submit(worker) for _ in range(threads - 1)]
        try:
            worker()
        finally:
            wait(futures)
        for future in futures:
            future.result()
        return [results[position] for position in range(len(pieces))]

    def require_room(self, stored: int, batch: int, keys: str) -> None:
        """Refuse a config that would not fit in memory, before anything is allocated.

        `stored` is the size of the learner's buffers in bytes, and `batch` the most samples in one
        pass through the network. `keys` names the settings that the error tells the user to lower.
        """
        widths = sum(self.config.policy.hidden) * self.config.network_class.activations_per_unit
        # SOAP keeps several matrices for each layer, and a checkpoint makes copies of them.
        parameters = 200 * sum(width**2 for width in self.config.policy.hidden)
        needed = stored + parameters + batch * (48 * widths + 1000 * self.rules.actions)
        require_memory(needed, "This config", f"Lower policy.hidden, {keys}.")

    # For the training loop, and the benchmark, to call.

    @property
    def moves(self) -> int:
        """Every move made in its games, in either seat."""
        return self.steps + self.replies

    def start(self) -> None:
        """Take the weights of the config's `start_from`, if it has one."""
        if self.config.start_from:
            # `load` alone proves nothing: an SB3 policy has one, which unpickles a file.
            network = getattr(self, "network", None)
            if not (hasattr(network, "export") and hasattr(network, "load")):
                raise InputError(f"algorithm {self.name} starts from no export. Drop start_from.")
            export = starting_point(self.config.start_from, self.rules)
            if self.config.network_class is not Module and not isinstance(self.network, OwnNetwork):
                check_fit(export, self.config.architecture(), self.rules)
            self.network.load(export)

    def agent(self) -> Opponent:
        """A frozen copy of the current policy, as an agent that plays its highest logit."""
        return Exported(self.name, self.export())

    def play_round(self) -> dict[str, float]:
        """Run one iteration: `advance`, with torch seeded, and then a check for divergence."""
        before, seed = self.steps, int(self.round_random(2**32).integers(2**63))
        with (
            _torch_context(self.config, seed, single_thread=self.spreads),
            hardware.explaining_out_of_memory(),
        ):
            logged = self.advance() or {}
        if self.steps <= before:
            raise InputError(
                f"{type(self).__name__}.advance() made no step, so the run would never end. "
                "Add its moves to self.steps."
            )
        self.steps = int(self.steps)
        statistics = {name: float(_detached(value)) for name, value in logged.items()}
        if not (self._weights_in_range() and np.isfinite(list(statistics.values())).all()):
            raise DivergedError(
                f"Training diverged (a NaN, or weights out of all range) after step {before:,}. "
                "Start a new run with a lower optimizer.learning_rate."
            )
        return statistics

    @torch.no_grad()
    def _weights_in_range(self) -> bool:
        modules = [each for each in vars(self).values() if isinstance(each, nn.Module)]
        # The bound leaves room for a forward pass, in which weights multiply.
        return all(bool(w.abs().max() < 1e9) for m in modules for w in m.parameters() if w.numel())


def make_learner(config: Config, *, resuming: bool = False) -> Learner:
    """The config's learner at step 0. When `resuming`, a checkpoint stands in for `start_from`."""
    keep_freed_memory()
    with (
        _torch_context(config, config.seed, single_thread=True),
        hardware.explaining_out_of_memory(),
    ):
        learner: Learner = config.learner_class(config)
        if not resuming:
            learner.start()
    return learner


def torch_threads(threads: int) -> int:
    """Torch's number of threads for a config's `threads`, unless the learner `spreads`."""
    return threads or min(cores(), _MAX_TORCH_THREADS)


def _torch_context(
    config: Config, seed: int, *, single_thread: bool
) -> AbstractContextManager[None]:
    threads = 1 if single_thread else torch_threads(config.threads)
    return hardware.torch_threads_and_seed(threads, seed, hardware.find_device(config.device))


def _detached(value: SupportsFloat) -> SupportsFloat:
    return value.detach() if isinstance(value, Tensor) else value
