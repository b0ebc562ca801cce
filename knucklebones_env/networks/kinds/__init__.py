"""A subclass of `Architecture` for each `policy.kind`. Read mlp.py first.

Every file here is imported, so a new file is all that a new kind needs. architecture.py says what
goes in it.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
