"""Random streams. Every game has its own, so results do not depend on batch size or threads.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). Its state is a 64-bit counter: a draw
adds the odd constant gamma to it, and returns a hash of the sum. A struct holds two such counters,
`dice_stream` for the dice and the starter, and `choice_stream` for agents.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .jit import inlined, kernel
from .layout import NOBODY, Ints, States, Struct
from .rules import apply_roll, roller

_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # the counter's increment: 2**64 over the golden ratio
_GAMMA_INVERSE = np.uint64(pow(int(_GAMMA), -1, 2**64))  # modulo 2**64
_HALF = np.uint64(32)


@inlined
def _mix64(x: np.uint64) -> np.uint64:
    """SplitMix64's output hash: a bijection in which each input bit flips about half the bits."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def _uniform_int(counter: np.uint64, bound: int) -> int:
    """Map a counter into range(bound) by multiply and shift. The bias is about 1 in 10**9."""
    return int(np.int64(((_mix64(counter) >> _HALF) * np.uint64(bound)) >> _HALF))


@inlined
def draw(s: Struct, bound: int) -> int:
    """A uniform integer in range(bound), from the game's dice stream."""
    s.dice_stream += _GAMMA
    return _uniform_int(s.dice_stream, bound)


@inlined
def draw_choice(s: Struct, bound: int) -> int:
    """A uniform integer in range(bound) for an agent's random choice. It leaves the dice alone."""
    s.choice_stream += _GAMMA
    return _uniform_int(s.choice_stream, bound)


@inlined
def roll_dice(s: Struct, script: NDArray[np.int8]) -> None:
    """Roll every die that is due: from the game's scripted rolls while they last, then at random.

    `script` is shared by the batch, and holds lists of faces that each end with a 0. A game's next
    face is `script[-s.scripted]`, and `s.scripted` is 0 if it has none. Counting from the end lets
    a reset put a new list in front without moving any other game's place.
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
        apply_roll(s, player, face)
        player = roller(s)


@kernel
def seed_streams(states: States, seeds: NDArray[np.uint64]) -> None:
    """Seed both streams of each game. Seeds are hashed, so that s and s + 1 give unrelated dice."""
    for i in range(len(states)):
        s: Struct = states[i]
        s.dice_stream = _mix64(seeds[i] + _GAMMA)
        s.choice_stream = _mix64(s.dice_stream + _GAMMA)


@kernel
def _replay_draws(streams: NDArray[np.uint64], counts: Ints, bound: int, out: Ints) -> None:
    """Write the next `counts[i]` draws of each stream into `out`, one stream after another."""
    at = 0
    for i in range(len(streams)):
        counter = streams[i]
        for _ in range(counts[i]):
            counter += _GAMMA
            out[at] = _uniform_int(counter, bound)
            at += 1


def replay_rolls(states: States, seeds: NDArray[np.uint64]) -> list[Ints]:
    """For each game, every face that it has rolled, in order, recovered from its stream.

    The games must be in their first episode since they were seeded with `seeds`, and have no
    scripted dice.
    """
    fresh = states.copy()
    seed_streams(fresh, seeds)
    streams = fresh["dice_stream"] + _GAMMA  # the first draw was for who starts
    # Each draw adds gamma, so the number of draws is (counter - start) / gamma, modulo 2**64.
    counts = ((states["dice_stream"] - streams) * _GAMMA_INVERSE).astype(np.int64)
    faces = np.empty(counts.sum(), np.int64)
    _replay_draws(streams, counts, int(states["faces"][0]), faces)
    return np.split(faces + 1, counts.cumsum()[:-1])


def consecutive_seeds(seed: int, count: int) -> NDArray[np.uint64]:
    """`seed`, `seed` + 1 and so on: how Gymnasium seeds the games of a vector env."""
    return np.uint64(seed % 2**64) + np.arange(count, dtype=np.uint64)


def unrelated_seeds(key: int | tuple[int, ...] | None, count: int) -> NDArray[np.uint64]:
    """`count` consecutive seeds from a hash of `key`, so that nearby keys share no game.

    With None, they begin from the operating system's entropy.
    """
    return consecutive_seeds(
        int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0]), count
    )
