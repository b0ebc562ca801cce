"""What there is to see in a state or a move, as plain data that every view draws alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..game.options import ROWS
from ..game.position import Grid
from ..game.rows import LINE_PAIRS, row_score
from ..game.snapshot import State
from ..game.state import AGENTS

YOU = "You"
NAME_WIDTH = 24
MATCH_WORDS = {1: "", 2: "double", 3: "triple"}


@dataclass(frozen=True)
class Die:
    face: int
    match: int  # 2 in a double and 3 in a triple, along any line that scores; otherwise 1


@dataclass(frozen=True)
class RowScene:
    dice: tuple[Die, ...]  # in cell order
    score: int


@dataclass(frozen=True)
class Side:
    name: str
    rows: tuple[RowScene, ...]
    score: int
    bonus: int | None  # what columns and diagonals add to the rows' scores; None without Lines
    hand: tuple[int, ...]
    purse: tuple[int, ...] | None  # each die's worth; None without betting
    worth: int | None


@dataclass(frozen=True)
class Scene:
    sides: tuple[Side, ...]  # player 0's first
    mover: int | None  # None once the game on the grids is over
    open_hand: bool
    status: str


@dataclass(frozen=True)
class Move:
    """One move, and what came of it."""

    mover: int
    face: int
    row: int
    cell: int
    removed: tuple[int, ...]  # the cells of the facing row that lost their dice
    after: Scene  # before any further roll, and before the grids are cleared for another game
    text: str
    ending: str | None  # how a game of a betting match ended, if this move ended one


def scene_of(state: State, names: Sequence[str] = AGENTS) -> Scene:
    rules, names = state.rules, [_shown_name(name) for name in names]
    sides = []
    for name, grid, score, hand, purse in zip(
        names, state.grids, state.scores, state.hands, state.purses, strict=True
    ):
        rows = _rows(grid, rules.lines)
        bonus = score - sum(row.score for row in rows) if rules.lines else None
        owned, worth = (purse, sum(purse)) if rules.betting else (None, None)
        sides.append(Side(name, rows, score, bonus, hand, owned, worth))
    mover = None if state.over else state.mover
    return Scene(tuple(sides), mover, rules.open_hand, _status(state, names))


def choices(state: State) -> dict[int, tuple[int, int]]:
    """Each legal action, as the face that it plays and the row that takes it."""
    if state.rules.open_hand:
        return {action: (action // ROWS + 1, action % ROWS) for action in state.legal_actions}
    return {action: (state.hands[state.mover][0], action) for action in state.legal_actions}


def move_of(before: State, action: int, names: Sequence[str] = AGENTS) -> Move:
    """Find out from the engine what `action` does."""
    after, mover = before.play(action), before.mover
    face, row = choices(before)[action]
    scene, laid = scene_of(after, names), after
    cleared = after.games_left != before.games_left
    if cleared:
        # The match has gone on to its next game. The same move without betting leaves the grids.
        plain = {"faces": before.rules.faces, "lines": before.rules.lines}
        laid = State.start(before.position, first=mover, **plain).roll(face).play(row)
    facing, kept = before.grids[1 - mover][row], laid.grids[1 - mover][row]
    removed = tuple(cell for cell, die in enumerate(facing) if die not in kept)

    text = f"{_does(scene.sides[mover].name, 'put')} a {face} in row {row + 1}"
    if removed:
        text += f", removing {('a', 'two', 'three')[len(removed) - 1]} {face}"
        text += "s" * (len(removed) > 1)
    ending = None
    if before.rules.betting and (cleared or after.over):
        stake = abs(len(after.purses[mover]) - len(before.purses[mover]) - len(removed))
        ending = _ending(_game_title(before), laid.scores, stake, scene.sides)
    if cleared:
        sides = tuple(
            replace(side, hand=(), purse=owner.purse, worth=owner.worth)
            for side, owner in zip(scene_of(laid, names).sides, scene.sides, strict=True)
        )
        scene = replace(scene, sides=sides, mover=None, status=ending or "")
    return Move(mover, face, row, len(before.grids[mover][row]), removed, scene, text + ".", ending)


def printable(text: str) -> str:
    """`text` with nothing in it that could steer a terminal or break a line."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _shown_name(name: str) -> str:
    """A name that fits its place. A long path keeps its end."""
    name = printable(name)
    return name if len(name) <= NAME_WIDTH else "..." + name[3 - NAME_WIDTH :]


def dice_count(count: int) -> str:
    return "1 die" if count == 1 else f"{count} dice"


def _rows(grid: Grid, lines: bool) -> tuple[RowScene, ...]:
    faces = {(row, cell): face for row, dice in enumerate(grid) for cell, face in enumerate(dice)}
    matches = {place: grid[place[0]].count(face) for place, face in faces.items()}
    partners: Counter[tuple[tuple[int, int], int]] = Counter()
    for row, cell, other_row, other_cell in LINE_PAIRS.tolist() if lines else ():
        ends = (row, cell), (other_row, other_cell)
        if ends[0] in faces and faces[ends[0]] == faces.get(ends[1]):
            slope = (other_cell - cell) // (other_row - row)  # tells the lines through a die apart
            partners.update((end, slope) for end in ends)
    for (place, _), count in partners.items():
        matches[place] = max(matches[place], count + 1)
    return tuple(
        RowScene(tuple(Die(f, matches[row, cell]) for cell, f in enumerate(dice)), row_score(dice))
        for row, dice in enumerate(grid)
    )


def _does(name: str, verb: str) -> str:
    return f"{name} {verb}" + "s" * (name != YOU)


def _game_title(state: State) -> str:
    games = state.rules.games
    return f"Game {games - state.games_left} of {games}" if games else ""


def _status(state: State, names: Sequence[str]) -> str:
    if state.over:
        if not any(state.rewards):
            return "A draw."
        wins = _does(names[state.rewards.index(1)], "win")
        return f"{wins} the match." if state.rules.betting else f"{wins}."
    mover, hand = names[state.mover], state.hands[state.mover]
    game = f"{_game_title(state)}. " if state.rules.betting else ""
    task = "move" if state.rules.open_hand or not hand else f"place a {hand[0]}"
    return f"{game}{'Your turn' if mover == YOU else mover} to {task}."


def _ending(title: str, scores: tuple[int, int], stake: int, sides: Sequence[Side]) -> str:
    high, low = max(scores), min(scores)
    if high == low:
        return f"{title} is drawn at {high} each."
    winner = sides[scores.index(high)].name
    paid = f", and a stake of {dice_count(stake)}" if stake else ""
    return f"{title}: {_does(winner, 'win')} {high} to {low}{paid}."
