"""The rules, as small compiled functions that read or change one struct, `s`, in place.

None of them draws a random number. Chance is explicit: `begin` and `play` leave dice to be rolled,
`roller` says whose comes next, and `apply_roll` takes its face. An *episode* is one game, or with
betting a match of several.

Only kernels can call these. From Python, use `State` for one game, or branches.py for many.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .jit import inlined
from .layout import NOBODY, Struct
from .options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS
from .rows import COUNT, FACE_AT, FILL, LINE_PAIRS, PLACED, REMOVED, SCORE


@inlined
def filled(s: Struct, player: int) -> int:
    """How many dice `player` has on the grid."""
    count: int = FILL[s.rows[player, 0]] + FILL[s.rows[player, 1]] + FILL[s.rows[player, 2]]
    return count


@inlined
def score(s: Struct, player: int) -> int:
    """A row scores face x count ** 2 for each face. Lines adds 2 x face for each aligned pair."""
    total: int = SCORE[s.rows[player, 0]] + SCORE[s.rows[player, 1]] + SCORE[s.rows[player, 2]]
    if s.lines:
        for pair in range(len(LINE_PAIRS)):
            one = FACE_AT[s.rows[player, LINE_PAIRS[pair, 0]], LINE_PAIRS[pair, 1]]
            other = FACE_AT[s.rows[player, LINE_PAIRS[pair, 2]], LINE_PAIRS[pair, 3]]
            total += 2 * one * (one == other)
    return total


@inlined
def held(s: Struct, player: int) -> int:
    """How many dice `player` has in an open hand."""
    count = 0
    for face in range(MAX_FACES):
        count += s.hands[player, face]
    return count


@inlined
def owned(s: Struct, player: int) -> int:
    """How many dice `player` has in a betting purse, on the grid or off it."""
    count = 0
    for slot in range(MAX_WORTH):
        count += s.purses[player, slot]
    return count


@inlined
def worth(s: Struct, player: int) -> int:
    """The total worth of `player`'s purse, which decides a betting match."""
    total = 0
    for slot in range(MAX_WORTH):
        total += (slot + 1) * s.purses[player, slot]
    return total


@inlined
def has_room(s: Struct, row: int) -> bool:
    """Whether the mover's row can take a die."""
    room: bool = FILL[s.rows[s.turn, row]] < CELLS
    return room


@inlined
def is_legal(s: Struct, action: int) -> bool:
    """Whether the mover may take `action`, which must lie inside the action space."""
    if s.over:
        return False
    if s.open_hand:
        in_hand: bool = s.hands[s.turn, action // ROWS] > 0
        return in_hand & has_room(s, action % ROWS)
    return has_room(s, action)


@inlined
def roller(s: Struct) -> int:
    """Whose die is rolled next, or NOBODY. The player about to move rolls first."""
    mover: int = s.turn
    if s.unrolled[mover]:
        return mover
    return 1 - mover if s.unrolled[1 - mover] else NOBODY


@inlined
def apply_roll(s: Struct, player: int, face: int) -> None:
    """Resolve one due die of `player`'s as `face`, from 1."""
    s.unrolled[player] -= 1
    if s.open_hand:
        s.hands[player, face - 1] += 1
    else:
        s.die = face


@inlined
def mark_dice_due(s: Struct) -> None:
    """Mark dice as due: the mover's one die, or with open hand both hands for a new round."""
    if not s.open_hand:
        s.unrolled[s.turn] = 1
        return
    for player in range(2):
        dice = min(GRID, owned(s, player)) if s.betting else GRID
        s.unrolled[player] = dice - filled(s, player)


@inlined
def _clear_board(s: Struct, starter: int) -> None:
    for player in range(2):
        s.unrolled[player] = 0
        for row in range(ROWS):
            s.rows[player, row] = 0
        for face in range(MAX_FACES):
            s.hands[player, face] = 0
    s.die = 0
    s.turn = s.starter = starter


@inlined
def begin(s: Struct, starter: int, grids: NDArray[np.uint16]) -> None:
    """Begin a new episode on `grids`, row codes [player, row]. Its first dice are left due."""
    _clear_board(s, starter)
    for player in range(2):
        for row in range(ROWS):
            s.rows[player, row] = grids[player, row]
    if s.betting:
        for slot in range(MAX_WORTH):
            s.purses[0, slot] = s.purses[1, slot] = s.share[slot]
    s.games_left = s.games - 1
    s.over = False
    s.result = 0
    s.forfeiter = NOBODY
    mark_dice_due(s)


@inlined
def _transfer_cheapest(s: Struct, loser: int, count: int) -> None:
    """Move `loser`'s `count` cheapest dice, or all that they own, to the other purse."""
    for slot in range(MAX_WORTH):
        if count == 0:
            return
        moved = min(count, s.purses[loser, slot])
        s.purses[loser, slot] -= moved
        s.purses[1 - loser, slot] += moved
        count -= moved


@inlined
def end_episode(s: Struct, lead: int) -> None:
    """End the episode. `lead` is player 0's margin, and its sign becomes the result."""
    s.over = True
    s.result = (1 if lead > 0 else 0) - (1 if lead < 0 else 0)


@inlined
def end_game(s: Struct) -> None:
    """Score the grids and end the episode, or with betting pay the stake and maybe play on."""
    lead = score(s, 0) - score(s, 1)
    if not s.betting:
        end_episode(s, lead)
        return
    if lead != 0:
        _transfer_cheapest(s, 1 if lead > 0 else 0, s.stake)
    if s.games_left == 0 or owned(s, 0) == 0 or owned(s, 1) == 0:
        end_episode(s, worth(s, 0) - worth(s, 1))
        return
    s.games_left -= 1
    _clear_board(s, 1 - s.starter)
    mark_dice_due(s)


@inlined
def has_finished(s: Struct, player: int) -> bool:
    """Whether `player` has filled their grid, or with betting has no die left off it."""
    on_grid = filled(s, player)
    return on_grid == GRID or (s.betting and on_grid == owned(s, player))


@inlined
def place(s: Struct, action: int) -> bool:
    """Place a die, remove its matches from the facing row, and pass the turn if it should pass.

    `action` is a row, or with open hand 3 * (face - 1) + row. Returns True if the move ends the
    game, in which case the turn stays and `end_game` must follow.
    """
    mover = s.turn
    other = 1 - mover
    if s.open_hand:
        face, row = action // ROWS + 1, action % ROWS
        s.hands[mover, face - 1] -= 1
    else:
        face, row = s.die, action
        s.die = 0

    facing = s.rows[other, row]
    s.rows[mover, row] = PLACED[s.rows[mover, row], face]
    s.rows[other, row] = REMOVED[facing, face]
    if s.betting:
        _transfer_cheapest(s, other, COUNT[facing, face])

    if has_finished(s, mover):
        return True
    if s.open_hand and held(s, other) > 0:
        s.turn = other
    elif not s.open_hand or held(s, mover) == 0:
        s.turn = other
        mark_dice_due(s)
    return False


@inlined
def play(s: Struct, action: int) -> None:
    """Make a move, which must be legal. Any dice that follow it are left due."""
    if place(s, action):
        end_game(s)


@inlined
def forfeit(s: Struct) -> None:
    """The mover loses the episode."""
    s.forfeiter = s.turn
    end_episode(s, 2 * s.turn - 1)
