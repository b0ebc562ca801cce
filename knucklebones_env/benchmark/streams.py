"""The global random number generators of Python, NumPy and torch: seeding and restoring them."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np


@contextmanager
def seed_global_rngs(seed: int) -> Iterator[None]:
    """Seed all three. If torch is first imported within the block, it is seeded then."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    sys.meta_path.insert(0, hook := _SeedTorchOnImport(seed))
    try:
        yield
    finally:
        sys.meta_path.remove(hook)


class _SeedTorchOnImport:
    """An import hook, so that a learner which needs no torch does not pay for importing it."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :] if name == "torch" else []
        spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(torch: ModuleType) -> None:
                execute(torch)
                torch.manual_seed(self._seed)

            loader.exec_module = execute_and_seed
        return spec


@contextmanager
def preserve_global_rngs() -> Iterator[None]:
    """Restore all three after the block, so that its draws do not change a learner's."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            undo.enter_context(torch.random.fork_rng(gpus))
        yield
