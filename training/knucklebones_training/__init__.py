"""Trains Knucklebones agents. Needs the `train` extra.

The names in `__all__` are the public interface. Each is imported on first use, as torch is slow
to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config.schema import Section
    from .learners.base import Learner
    from .runs.loop import train
    from .sb3.env import make_vec_env
    from .sb3.export import export_policy

__all__ = ["Learner", "Section", "export_policy", "make_vec_env", "train"]
_HOMES = {
    "Learner": ".learners.base",
    "Section": ".config.schema",
    "export_policy": ".sb3.export",
    "make_vec_env": ".sb3.env",
    "train": ".runs.loop",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from knucklebones_env.errors import require_extra

    require_extra("train", name, "torch", "sb3_contrib", "pydantic")
    return getattr(import_module(_HOMES[name], __name__), name)
