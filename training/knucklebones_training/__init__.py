"""Trains Knucklebones agents. Needs the `train` extra.

Begin with `train`, which runs a config. To add an algorithm, subclass `Learner`.
"""

import lazy_loader

from knucklebones_env.errors import require_extra

# `__init__.pyi` lists the public names. Each is imported on first use, as torch is slow to load.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__:
        require_extra("train", name, "torch", "sb3_contrib", "pydantic")
    return _load(name)
