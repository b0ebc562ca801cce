"""Knucklebones, a two-player dice game, as a solved reinforcement-learning benchmark.

The names in `__all__` are the public interface. Each is imported on first use, which keeps Numba
out of programs that do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .envs.registry import register as _register

if TYPE_CHECKING:
    from . import knucklebones_v0
    from .agents.base import Opponent
    from .agents.load import load_opponent
    from .agents.mcts.search import TreeSearch
    from .benchmark.logger import RunLogger
    from .envs.aec import env, raw_env
    from .envs.batch import BatchEnv
    from .envs.model import BatchModel
    from .evaluation.analysis import analyze, move_values
    from .evaluation.card import evaluate
    from .evaluation.exact import best_response, policy_values
    from .evaluation.gap import gap
    from .evaluation.ratings import tournament
    from .evaluation.review import review
    from .game.options import Rules
    from .game.state import State
    from .judges.find import load_judge
    from .records.arrays import load_arrays
    from .records.datasets import record_games
    from .records.format import GameRecord, read_records
    from .records.minari_export import to_minari

__version__ = "0.1.0"
__all__ = [
    "BatchEnv",
    "BatchModel",
    "GameRecord",
    "Opponent",
    "Rules",
    "RunLogger",
    "State",
    "TreeSearch",
    "analyze",
    "best_response",
    "env",
    "evaluate",
    "gap",
    "knucklebones_v0",
    "load_arrays",
    "load_judge",
    "load_opponent",
    "move_values",
    "policy_values",
    "raw_env",
    "read_records",
    "record_games",
    "review",
    "to_minari",
    "tournament",
]

_HOMES = {
    "BatchEnv": ".envs.batch",
    "BatchModel": ".envs.model",
    "GameRecord": ".records.format",
    "Opponent": ".agents.base",
    "Rules": ".game.options",
    "RunLogger": ".benchmark.logger",
    "State": ".game.state",
    "TreeSearch": ".agents.mcts.search",
    "analyze": ".evaluation.analysis",
    "best_response": ".evaluation.exact",
    "env": ".envs.aec",
    "evaluate": ".evaluation.card",
    "gap": ".evaluation.gap",
    "load_arrays": ".records.arrays",
    "load_judge": ".judges.find",
    "load_opponent": ".agents.load",
    "move_values": ".evaluation.analysis",
    "policy_values": ".evaluation.exact",
    "raw_env": ".envs.aec",
    "read_records": ".records.format",
    "record_games": ".records.datasets",
    "review": ".evaluation.review",
    "to_minari": ".records.minari_export",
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
