"""Trains Knucklebones agents. Needs the `train` extra.

`__init__.pyi` lists the public names. Each is imported on first use, as torch is slow to load.
"""

from typing import Any

import lazy_loader

from knucklebones_env.errors import require_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        require_extra("train", name, "torch", "sb3_contrib", "pydantic")
    return _load(name)
