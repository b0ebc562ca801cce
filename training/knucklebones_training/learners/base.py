"""What the training loop asks of an algorithm."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray

from knucklebones_env.errors import InputError
from knucklebones_env.game.batch import Games
from knucklebones_env.game.state import RECORD
from knucklebones_env.machine import require_memory

from ..config.schema import Config
from ..policies.network import Network
from ..policies.soap import Soap

Arrays: TypeAlias = dict[str, NDArray[Any]]
_WARM_UP = 0.01  # of the run


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names begin with `prefix`, without it."""
    return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}


class Learner(ABC):
    """Trains in rounds. Between two rounds, `state` is all that the rest of the run depends on.

    Each round draws from a generator seeded by the run's seed and the step count, and each game
    carries its own streams, so there is no other random state to save.
    """

    games: Games

    def __init__(self, config: Config) -> None:
        self.config, self.rules = config, config.rules.build()
        self.steps = 0
        self.device = _device(config.device)
        half = config.precision == "bfloat16" and _has_bfloat16(self.device)
        self.network = Network(config.architecture(), self.rules, seed=config.seed, half=half)
        self.network.to(self.device)
        optimizer = Soap if config.optimizer.name == "soap" else torch.optim.Adam
        self.optimizer = optimizer(self.network.parameters(), lr=config.optimizer.learning_rate)

    @abstractmethod
    def advance(self) -> dict[str, float]:
        """Play and learn for one round, add to `steps`, and give the round's statistics."""

    def round_random(self) -> np.random.Generator:
        return np.random.default_rng((self.config.seed, self.steps))

    def learning_rate(self, round_steps: int) -> float:
        """A short warm-up, and then a straight line down to the final fraction."""
        total, settings = self.config.total_steps, self.config.optimizer
        warm = min(1.0, (self.steps + round_steps) / (_WARM_UP * total))
        fall = (1 - settings.final_fraction) * self.steps / total
        return settings.learning_rate * warm * (1 - fall)

    def require_room(self, stored: int, batch: int, keys: str) -> None:
        """Refuse a round that keeps `stored` bytes and trains on `batch` samples at once."""
        widths = sum(self.config.policy.hidden) * (5 if self.config.policy.kind == "rows" else 1)
        needed = stored + batch * (48 * widths + 1000 * self.rules.actions)
        require_memory(needed, "This config", f"Lower {keys}.")

    def state(self) -> Arrays:
        arrays = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, entries in self.optimizer.state_dict()["state"].items():
            arrays |= {f"optimizer/{number}/{name}": value for name, value in entries.items()}
        # Field by field, so that a checkpoint does not depend on how a record is laid out.
        games = {f"games/{name}": self.games.states[name] for name in RECORD.names or ()}
        return games | {name: value.detach().cpu().numpy() for name, value in arrays.items()}

    def restore(self, steps: int, arrays: Arrays) -> None:
        self.steps = steps
        for name, value in under("games/", arrays).items():
            self.games.states[name] = value
        weights = {name: torch.tensor(a) for name, a in under("network/", arrays).items()}
        self.network.load_state_dict(weights)
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in under("optimizer/", arrays).items():
            number, name = key.split("/")
            stored = torch.tensor(array.reshape(()) if name == "step" else array)
            state.setdefault(int(number), {})[name] = stored
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})


def _device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = next((each for each, there in present.items() if there), "cpu")
    if not present.get(name, True):
        raise InputError(f"device is {name}, but torch finds no such GPU. Use device=cpu or auto.")
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is many times slower than float32."""
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported()
    try:
        return bool(get_host_cpu_features().get("avx512bf16"))
    except RuntimeError:  # LLVM cannot read this processor's features
        return False
