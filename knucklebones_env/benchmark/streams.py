"""The random generators of a learner's process: seeding them, and putting them back."""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import compress, filterfalse
from typing import Any

import numpy as np


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def torch_is_unseeded() -> bool:
    """Left alone, torch takes a seed of over 32 bits, which is none that a run or a user gives."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.initial_seed() >= 2**32


@contextmanager
def streams_kept() -> Iterator[None]:
    """Put every random generator of Python, NumPy and torch back as it was.

    An agent often shares a generator with its learner, in a closure or deep in a library. So they
    are found through the garbage collector, the global ones among them.
    """
    objects, torch = gc.get_objects(), sys.modules.get("torch")
    kinds: tuple[type, ...] = (random.Random, np.random.RandomState, np.random.BitGenerator)
    wanted = {kind for kind in set(map(type, objects)) if issubclass(kind, kinds)}
    wanted.discard(random.SystemRandom)
    with ExitStack() as undo:
        for found in _of_types(objects, wanted):
            if isinstance(found, random.Random):
                undo.callback(found.setstate, found.getstate())
            elif isinstance(found, np.random.RandomState):
                undo.callback(found.set_state, found.get_state(legacy=False))
            else:
                undo.callback(setattr, found, "state", found.state)
        if torch is not None:
            for own in _held(objects, torch.Generator):
                undo.callback(own.set_state, own.get_state())
            if torch.cuda.is_initialized():
                undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield


def _held(objects: list[Any], kind: type) -> Iterator[Any]:
    """The collector lists neither torch's generators, nor a dict or tuple of nothing else."""
    while objects:
        held = _of_types(gc.get_referents(*objects), {kind, dict, tuple})
        yield from _of_types(held, {kind})
        objects = list({id(each): each for each in filterfalse(gc.is_tracked, held)}.values())


def _of_types(objects: list[Any], types: set[type]) -> list[Any]:
    """With no loop in Python, since there are millions."""
    return list(compress(objects, map(types.__contains__, map(type, objects))))
