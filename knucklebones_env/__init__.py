"""Knucklebones, a two-player dice game, as a solved reinforcement-learning benchmark.

`__init__.pyi` lists the public names. Each is imported on first use, which keeps Numba out of
programs that do not need it.
"""

import lazy_loader

from .envs.registry import register as _register

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_register()
