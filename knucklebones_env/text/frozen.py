"""The frozen problems: classic positions with exact move values, which need no table.

The test problems are some of the card's test positions, and the training problems some of the
selection set. Each keeps to its own side of `sample_positions`' split, so the two share no grids
in any order of rows. Any change to which they are, or to their order, needs a new VERSION.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
from typing import TypedDict

import numpy as np

from ..errors import require_choice, whole_number
from ..evaluation.positions import SUITE_RULES, Suite, selection, suite
from ..game.layout import Ints
from ..game.options import ROWS
from ..game.state import state_of
from ..game.transitions import copied
from ..oversight import report_answer_key
from ..records.sampling import SPLITS, STAGES, board_hashes, in_test_split, stages_of
from .prompts import prompt

VERSION = 1
SIZES = {"test": 10_000, "train": 15_000}
_MIN_WORST_REGRET = 0.01  # below this, the choice of move hardly matters
_ROW_ORDERS = tuple(itertools.permutations(range(ROWS)))


class Problem(TypedDict):
    """One position to answer, seen from its mover's side."""

    id: str
    prompt: str
    values: list[float | None]  # [row]: the exact expected score after it; None for a full row
    position: str  # as `State.at` takes it
    die: int
    stage: str  # "early", "middle" or "late"


def problems(count: int | None = None, *, split: str = "test", seed: int = 0) -> list[Problem]:
    """The first `count` problems of `split`, or all of them, as dicts of plain JSON.

    Each has an `id`, a `prompt`, its `position`, `die` and `stage`, and `values`: the mover's exact
    expected score for each row, with None for a full one. `seed` shuffles the rows of each problem,
    and changes neither which problems there are nor their ids.
    """
    report_answer_key("text.problems")
    positions, ids = shuffled(count, split, seed)
    stages, result = stages_of(positions.states), list[Problem]()
    for k, problem_id in enumerate(ids):
        state = state_of(SUITE_RULES, positions.states, k)
        result.append(
            {
                "id": problem_id,
                "prompt": prompt(state),
                "values": [
                    None if np.isnan(v) else round(float(v), 5) for v in positions.values[k]
                ],
                "position": state.position,
                "die": state.hands[0][0],
                "stage": list(STAGES)[stages[k]],
            }
        )
    return result


def shuffled(count: int | None, split: str, seed: int) -> tuple[Suite, list[str]]:
    """The problems as positions, with their rows permuted by `seed`, and their ids."""
    require_choice("split", split, SPLITS)
    size, seed = SIZES[split], whole_number("seed", seed, 0)
    count = (
        size if count is None else whole_number(f"The count of {split} problems", count, 1, size)
    )
    source, indices = _problem_indices(split)
    indices, ids = indices[:count], [f"{split}-{VERSION}-{k:05d}" for k in range(count)]
    # A hash, since NumPy does not promise the same random numbers from one version to the next.
    digests = (hashlib.sha256(f"{problem_id} {seed}".encode()).digest() for problem_id in ids)
    orders = np.array(
        [_ROW_ORDERS[int.from_bytes(digest) % len(_ROW_ORDERS)] for digest in digests]
    )
    states = copied(source.states, indices)
    states["rows"] = np.take_along_axis(states["rows"], orders[:, None], axis=2)
    values = np.take_along_axis(source.values[indices], orders, axis=1)
    return Suite(states, values, source.sources[indices]), ids


@functools.cache
def _problem_indices(split: str) -> tuple[Suite, Ints]:
    """A split's source of positions, and the indices [problem] of its problems there."""
    source = suite() if split == "test" else selection()
    worst_regret = np.nanmax(source.values, axis=1) - np.nanmin(source.values, axis=1)
    eligible = (in_test_split(source.states) == (split == "test")) & (
        worst_regret >= _MIN_WORST_REGRET
    )
    # Multiplying by the die scatters the problems that share their grids.
    keys = board_hashes(source.states) * (2 * source.states["die"].astype(np.uint64) + 1)
    order = np.argsort(keys[eligible], kind="stable")
    return source, np.flatnonzero(eligible)[order][: SIZES[split]]
