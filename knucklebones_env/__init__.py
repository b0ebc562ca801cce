"""Knucklebones, a two-player dice game, as a solved reinforcement-learning benchmark.

The names in `__all__` are the public interface. Each is imported on first use, which keeps Numba
out of programs that do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .envs.registry import register as _register

if TYPE_CHECKING:
    from . import knucklebones_v0
    from .envs.aec import env, raw_env
    from .envs.batch import BatchEnv
    from .evaluation.analysis import analyze, move_values
    from .evaluation.card import evaluate
    from .evaluation.datasets import record_games
    from .evaluation.ratings import tournament
    from .evaluation.records import GameRecord, read_records
    from .game.snapshot import State
    from .opponents.base import Opponent
    from .opponents.lookup import load_opponent

__version__ = "0.1.0"
__all__ = [
    "BatchEnv",
    "GameRecord",
    "Opponent",
    "State",
    "analyze",
    "env",
    "evaluate",
    "knucklebones_v0",
    "load_opponent",
    "move_values",
    "raw_env",
    "read_records",
    "record_games",
    "tournament",
]

_HOMES = {
    "BatchEnv": ".envs.batch",
    "GameRecord": ".evaluation.records",
    "Opponent": ".opponents.base",
    "State": ".game.snapshot",
    "analyze": ".evaluation.analysis",
    "env": ".envs.aec",
    "evaluate": ".evaluation.card",
    "load_opponent": ".opponents.lookup",
    "move_values": ".evaluation.analysis",
    "raw_env": ".envs.aec",
    "read_records": ".evaluation.records",
    "record_games": ".evaluation.datasets",
    "tournament": ".evaluation.ratings",
}


def __getattr__(name: str) -> Any:
    if name == "knucklebones_v0":
        return import_module(".knucklebones_v0", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_register()
