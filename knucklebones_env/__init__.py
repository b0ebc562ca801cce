"""Knucklebones, a two-player dice game, as a solved reinforcement-learning benchmark.

`__init__.pyi` lists the public names. Each is imported on first use, which keeps Numba out of
programs that do not need it.
"""

import os

import lazy_loader

from .envs.registry import register as _register

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# These libraries report on their use unless told not to, and read that as they are imported.
_NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime
    "HF_HUB_DISABLE_TELEMETRY": "1",  # the Hugging Face Hub, and through it TRL and Transformers
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",  # Hugging Face's datasets
    "RAY_USAGE_STATS_ENABLED": "0",
}
for _variable, _off in _NO_TELEMETRY.items():
    os.environ.setdefault(_variable, _off)

_register()
