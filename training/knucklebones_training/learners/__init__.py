"""The algorithms, one to a file or folder. Read base.py first, and then ppo/.

Every concrete subclass of `Learner` in here can be a config's `algorithm`. saved.py checkpoints a
learner's attributes. The loop that drives them is in `runs/`.
"""

import importlib
import pkgutil
from types import ModuleType


def every_module() -> list[ModuleType]:
    """Each module in this folder, so that a new learner needs only its own file."""
    return [importlib.import_module(m.name) for m in pkgutil.iter_modules(__path__, f"{__name__}.")]
