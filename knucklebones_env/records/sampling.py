"""Positions drawn from play, with the exact value of every move, in a train and a test split."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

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
from ..game.layout import Flags, Floats, Ints, Masks, States, blank_states
from ..game.observation import Layout
from ..game.options import RulesLike
from ..game.transitions import copied, joined
from ..judges.base import Judge
from ..machine import require_memory
from ..oversight import report_answer_key
from .answer_key import answer_key

SPLITS = ("train", "test")
STAGES = {"early": 0, "middle": 8, "late": 13}  # the fewest dice on both grids together
_TEST_EVERY = 5  # one board in so many belongs to the test split
_EPSILON = 0.5
_BATCH_SIZE = 4096
_STREAM = 0x706F73  # keeps these games apart from those that a match plays from the same seed


class Positions(TypedDict):
    """What `sample_positions` returns. Each position is seen from its mover's side."""

    observations: Floats  # [position, entry]
    masks: Masks  # [position, action]
    values: Floats  # [position, action]: the expected score under perfect play; NaN where masked
    stages: Ints  # [position]: 0 early, 1 middle, 2 late


def sample_positions(
    count: int,
    *,
    rules: RulesLike | None = None,
    split: str = "train",
    stage: str | None = None,
    seed: int = 0,
) -> Positions:
    """Draw `count` positions of a solved game, labelled with the exact value of every move.

    It returns `observations`, `masks`, `values` and `stages`. `values` [position, action] is the
    mover's expected score under perfect play, and NaN where masked. `stages` is 0 for early, 1 for
    middle and 2 for late, and a name in `stage` keeps that stage alone.

    The positions come from games in which half the moves are perfect and half random, and repeat as
    often as such play repeats them. A hash of the grids decides the `split`, whatever the seed and
    the order of their rows, so "train" and "test" share no position. A smaller count gives the
    first part of a larger one.
    """
    game_rules = rules_for(None, rules)
    count, seed = whole_number("count", count, 1), whole_number("seed", seed, 0)
    require_choice("split", split, SPLITS)
    if stage is not None:
        require_choice("stage", stage, STAGES)
    size = Layout.of(game_rules).size
    bytes_each = 4 * size + 5 * game_rules.actions + 24 + blank_states(game_rules, 0).itemsize
    require_memory(count * bytes_each, f"A sample of {count:,} positions", "Ask for fewer.")
    report_answer_key("kb.sample_positions")
    judge = answer_key(game_rules)
    states, filled, rng = blank_states(game_rules, count), 0, np.random.default_rng(seed)
    for visited, _ in visited_positions(judge, seed):
        wanted = in_test_split(visited) == (split == "test")
        if stage is not None:
            wanted &= stages_of(visited) == list(STAGES).index(stage)
        taken = rng.permutation(np.flatnonzero(wanted))[: count - filled]
        states[filled : filled + len(taken)] = copied(visited, taken)
        if (filled := filled + len(taken)) == count:
            break
    observations, masks = observe(states, game_rules)
    return {
        "observations": observations,
        "masks": masks,
        "values": judge.action_values(states),
        "stages": stages_of(states),
    }


def visited_positions(judge: Judge, seed: int) -> Iterator[tuple[States, Ints]]:
    """Batch after batch of the positions that epsilon-greedy perfect play visits.

    Each comes with [position], the index of each one's game within that batch.
    """
    player = Mixed(JudgePlayer("perfect", judge), _EPSILON)
    games_seed = int(np.random.SeedSequence((_STREAM, seed)).generate_state(1, np.uint64)[0])
    visited: list[tuple[States, Ints]] = []

    def keep(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        visited.append((copied(batch.states, index), index))

    for batch in batches(judge.rules, MAX_GAMES, games_seed, size=_BATCH_SIZE):
        visited.clear()
        batch.play_out((player, player), keep)
        yield (
            joined([states for states, _ in visited]),
            np.concatenate([games for _, games in visited]),
        )


def stages_of(states: States) -> Ints:
    """[game]: the index in STAGES of its stage, by the number of dice on the grids."""
    on_grids = rows.FILL[states["rows"]].sum(axis=(1, 2))
    stages: Ints = np.digitize(on_grids, list(STAGES.values())) - 1
    return stages


def board_hashes(states: States) -> NDArray[np.uint64]:
    """[game]: a hash of the grids as the mover sees them, in any order of rows and of dice.

    The splits and the frozen text problems depend on it, so it never changes.
    """
    boards = np.sort(duels().of_movers(states, np.arange(len(states)))[0], axis=1)
    hashes: NDArray[np.uint64] = boards.astype(np.uint64) @ np.array([2**32, 2**16, 1], np.uint64)
    for _ in range(3):
        hashes = (hashes + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


def in_test_split(states: States) -> Flags:
    inside: Flags = board_hashes(states) % np.uint64(_TEST_EVERY) == 0
    return inside
