"""Positions drawn from play, with the exact value of every move, in a train and a test split."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.load import rules_for
from ..agents.mixed import Mixed
from ..agents.playout import MAX_GAMES, Batch, batches
from ..agents.valued import JudgePlayer
from ..errors import require_choice, whole_number
from ..game import rows
from ..game.batch import observe
from ..game.duels import duels
from ..game.layout import Flags, Ints, States, blank_states
from ..game.observation import Layout
from ..game.options import RulesLike
from ..game.transitions import copied, joined
from ..judges.base import Judge
from ..machine import require_memory
from ..oversight import tell_of_answer_key
from .answer_key import answer_key

SPLITS = ("train", "test")
STAGES = {"early": 0, "middle": 8, "late": 13}  # the fewest dice on both grids together
_TEST_EVERY = 5  # one board in so many belongs to the test split
_RANDOM_MOVES = 0.5
_GAMES_AT_ONCE = 4096
_STREAM = 0x706F73  # keeps these games apart from those that a match plays from the same seed


def sample_positions(
    count: int,
    *,
    rules: RulesLike | None = None,
    split: str = "train",
    stage: str | None = None,
    seed: int = 0,
) -> dict[str, NDArray[Any]]:
    """`count` positions of a solved game, as their movers see them.

    Gives `observations`, `masks`, `values` [position, action] under perfect play, which are NaN
    where masked, and `stages` (0 early, 1 middle, 2 late). `stage` keeps one of those alone.

    They come from games in which half the moves are perfect and half random, and repeat as often
    as such play repeats them. The grids alone decide the `split`, whatever the seed and the order
    of their rows, so "train" and "test" share no position. A smaller count gives the first part
    of a larger one.
    """
    chosen = rules_for(None, rules)
    count, seed = whole_number("count", count, 1), whole_number("seed", seed, 0)
    require_choice("split", split, SPLITS)
    if stage is not None:
        require_choice("stage", stage, STAGES)
    size = Layout.of(chosen).size
    each = 4 * size + 5 * chosen.actions + 24 + blank_states(chosen, 0).itemsize
    require_memory(count * each, f"A sample of {count:,} positions", "Ask for fewer.")
    tell_of_answer_key("kb.sample_positions")
    judge = answer_key(chosen)
    states, found, random = blank_states(chosen, count), 0, np.random.default_rng(seed)
    for met, _ in met_in_play(judge, seed):
        wanted = in_test_split(met) == (split == "test")
        if stage is not None:
            wanted &= stages_of(met) == list(STAGES).index(stage)
        taken = random.permutation(np.flatnonzero(wanted))[: count - found]
        states[found : found + len(taken)] = copied(met, taken)
        if (found := found + len(taken)) == count:
            break
    observations, masks = observe(states, chosen)
    return {
        "observations": observations,
        "masks": masks,
        "values": judge.options(states),
        "stages": stages_of(states),
    }


def met_in_play(judge: Judge, seed: int) -> Iterator[tuple[States, Ints]]:
    """Endless batches of positions from epsilon-greedy perfect play, each with its game number."""
    player = Mixed(JudgePlayer("perfect", judge), _RANDOM_MOVES)
    games_seed = int(np.random.SeedSequence((_STREAM, seed)).generate_state(1, np.uint64)[0])
    met: list[tuple[States, Ints]] = []

    def keep(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        met.append((copied(batch.states, index), index))

    for batch in batches(judge.rules, MAX_GAMES, games_seed, size=_GAMES_AT_ONCE):
        met.clear()
        batch.play_out((player, player), keep)
        yield joined([states for states, _ in met]), np.concatenate([games for _, games in met])


def stages_of(states: States) -> Ints:
    """[game]: its place in STAGES."""
    on_grids = rows.FILL[states["rows"]].sum(axis=(1, 2))
    stages: Ints = np.digitize(on_grids, list(STAGES.values())) - 1
    return stages


def board_hashes(states: States) -> NDArray[np.uint64]:
    """[game]: a hash of the grids as the mover sees them, in any order of rows and of dice.

    The splits and the frozen text problems depend on it, so it never changes.
    """
    boards = np.sort(duels().of_movers(states, np.arange(len(states)))[0], axis=1)
    mixed: NDArray[np.uint64] = boards.astype(np.uint64) @ np.array([2**32, 2**16, 1], np.uint64)
    for _ in range(3):
        mixed = (mixed + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed


def in_test_split(states: States) -> Flags:
    inside: Flags = board_hashes(states) % np.uint64(_TEST_EVERY) == 0
    return inside
