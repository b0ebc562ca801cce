"""Random streams. Every game has its own, so results do not depend on batch size or threads.

The generator is SplitMix64 (Steele, Lea and Flood, 2014): a 64-bit counter, scrambled on the way
out. A stream is just its counter, which moves on by one fixed odd step for each draw.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import inlined, kernel
from .layout import NOBODY, Ints, States, Struct
from .rules import give_roll, roller

_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_GAMMA_INVERSE = np.uint64(pow(int(_GAMMA), -1, 2**64))  # multiplying by it divides by the step
_HALF = np.uint64(32)


@inlined
def _mix64(x: Any) -> Any:
    """A one-to-one mix, in which each bit of `x` flips about half the bits of the result."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def _uniform_int(counter: Any, bound: int) -> Any:
    # Scaling 32 bits is uneven by about one part in a billion.
    return np.int64(((_mix64(counter) >> _HALF) * np.uint64(bound)) >> _HALF)


@inlined
def draw(s: Struct, bound: int) -> Any:
    """A number below `bound` from the game's dice stream."""
    s.dice_stream += _GAMMA
    return _uniform_int(s.dice_stream, bound)


@inlined
def draw_choice(s: Struct, bound: int) -> Any:
    """A number below `bound` for an agent's own use."""
    s.choice_stream += _GAMMA
    return _uniform_int(s.choice_stream, bound)


@inlined
def roll_dice(s: Struct, script: NDArray[np.int8]) -> None:
    """Roll all that the rules call for: the game's listed rolls first, and then at random.

    `script` holds lists with a 0 between them, and `s.scripted` counts back from its end.
    """
    player = roller(s)
    while player != NOBODY:
        if s.scripted:
            face = script[len(script) - s.scripted]
            s.scripted -= 1
            if s.scripted and not script[len(script) - s.scripted]:
                s.scripted = 0
        else:
            face = draw(s, s.faces) + 1
        give_roll(s, player, face)
        player = roller(s)


@kernel
def seed_streams(states: States, seeds: NDArray[np.uint64]) -> None:
    """Start the streams at scrambled counters, so that neighbouring seeds share no run of draws."""
    for i in range(len(states)):
        s: Struct = states[i]
        s.dice_stream = _mix64(seeds[i] + _GAMMA)
        s.choice_stream = _mix64(s.dice_stream + _GAMMA)


@kernel
def _replay_draws(streams: NDArray[np.uint64], counts: Ints, bound: int, out: Ints) -> None:
    at = 0
    for i in range(len(streams)):
        counter = streams[i]
        for _ in range(counts[i]):
            counter += _GAMMA
            out[at] = _uniform_int(counter, bound)
            at += 1


def rolls_so_far(states: States, seeds: NDArray[np.uint64]) -> list[Ints]:
    """Every face rolled in the first episode after `seeds`, for games with no listed dice."""
    fresh = states.copy()
    seed_streams(fresh, seeds)
    streams = fresh["dice_stream"] + _GAMMA  # the first draw was for who starts
    # How far a counter has moved tells how many draws were made.
    counts = ((states["dice_stream"] - streams) * _GAMMA_INVERSE).astype(np.int64)
    faces = np.empty(counts.sum(), np.int64)
    _replay_draws(streams, counts, int(states["faces"][0]), faces)
    return np.split(faces + 1, counts.cumsum()[:-1])


def consecutive_seeds(seed: int, count: int) -> NDArray[np.uint64]:
    """`seed`, `seed` + 1 and so on: how Gymnasium seeds the games of a vector env."""
    return np.uint64(seed % 2**64) + np.arange(count, dtype=np.uint64)


def unrelated_seeds(key: int | tuple[int, ...] | None, count: int) -> NDArray[np.uint64]:
    """Seeds that share no game with those of a nearby `key`. None draws from the system."""
    return consecutive_seeds(
        int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0]), count
    )
