"""Describes a move: which dice it placed and removed, and sentences that explain its effects.

The effects are found by comparing the states before and after, so no rule is repeated here. Only
`Move.text` uses the word "row", so a view that draws rows as columns has one string to change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..game.layout import AGENTS
from ..game.options import GRID, ROWS, RuleOptions
from ..game.position import Grid
from ..game.state import State
from .scene import (
    MATCH_WORDS,
    YOU,
    Scene,
    Side,
    conjugate,
    dice_count,
    dice_on,
    game_title,
    line_pairs,
    possessive,
    scene_of,
)


@dataclass(frozen=True)
class Move:
    """One move and its effects. Rows and cells count from 0, except in the sentences."""

    mover: int
    face: int
    row: int
    cell: int
    removed: tuple[int, ...]  # the cells of the facing row that lost their dice
    after: Scene  # before any further roll, and before the grids are cleared for another game
    text: str  # such as "Ann puts a 5 in row 1, removing two 5s."
    ending: str | None  # how a game of a betting match came out, if this move ended one
    changes: tuple[str, ...]  # a sentence for each score or purse that changed, with its cause
    reason: str | None  # why the game ended, if it did; and the match, if that did too


def choices(state: State) -> dict[int, tuple[int, int]]:
    """{action: (face, row)} for each legal action. Open hand's action is 3 * (face - 1) + row."""
    if state.rules.open_hand:
        return {action: (action // ROWS + 1, action % ROWS) for action in state.legal_actions}
    return {action: (state.hands[state.mover][0], action) for action in state.legal_actions}


def move_of(before: State, action: int, names: Sequence[str] = AGENTS) -> Move:
    """Describe what the legal `action` does in the state `before`, for players called `names`."""
    after, mover, other = before.play(action), before.mover, 1 - before.mover
    face, row = choices(before)[action]
    old, scene, uncleared = scene_of(before, names).sides, scene_of(after, names), after
    cleared = after.games_left != before.games_left
    if cleared:
        # The match has gone on to its next game. The same move without betting leaves the grids.
        plain: RuleOptions = {"faces": before.rules.faces, "lines": before.rules.lines}
        uncleared = State.start(before.position, first=mover, **plain).roll(face).play(row)
        pairs = zip(scene_of(uncleared, names).sides, scene.sides, strict=True)
        sides = (replace(s, hand=(), purse=owner.purse, worth=owner.worth) for s, owner in pairs)
        scene = replace(scene, sides=tuple(sides), mover=None)
    new, kept = scene.sides, uncleared.grids[other][row]
    removed = tuple(cell for cell, die in enumerate(before.grids[other][row]) if die not in kept)
    cell = len(before.grids[mover][row])

    text = f"{conjugate(new[mover].name, 'put')} a {face} in row {row + 1}"
    changes = [
        _score_change_text(
            old[mover], new[mover], _gains(old[mover], new[mover], uncleared.grids[mover], row)
        )
    ]
    if removed:
        lost = f"{('a', 'two', 'three')[len(removed) - 1]} {face}" + "s" * (len(removed) > 1)
        text += f", removing {lost}"
        changes.append(
            _score_change_text(old[other], new[other], _losses(old[other], new[other], row, lost))
        )

    ending = None
    if before.rules.betting:
        # A player gives up their cheapest dice, and a purse lists those first.
        captured = before.purses[other][: len(removed)]
        held = Counter(before.purses[mover] + captured)
        won, paid = Counter(after.purses[mover]) - held, held - Counter(after.purses[mover])
        stake = list((won + paid).elements())
        winner, loser = (mover, other) if won else (other, mover)
        if captured:
            changes.append(_transfer_text("Captured", captured, new[other], new[mover]))
        if stake:
            changes.append(_transfer_text("The stake", stake, new[loser], new[winner]))
        if cleared or after.over:
            ending = _ending_text(game_title(before), len(stake), new)
    if cleared:
        scene = replace(scene, status=ending or "")
    reason = (
        _reason_text(after, new, mover, uncleared.grids[mover]) if cleared or after.over else None
    )
    return Move(mover, face, row, cell, removed, scene, f"{text}.", ending, tuple(changes), reason)


def _score_change_text(old: Side, new: Side, parts: Iterator[tuple[int, str]]) -> str:
    causes = ", ".join(f"{points:+} for {cause}" for points, cause in parts if points)
    return f"{possessive(new.name)} score goes from {old.score} to {new.score}: {causes}."


def _gains(old: Side, new: Side, grid: Grid, row: int) -> Iterator[tuple[int, str]]:
    """The mover's change of score, split into (points, cause). `grid` is theirs after the move."""
    face, place = grid[row][-1], (row, len(grid[row]) - 1)
    yield face, "the die"
    yield (
        new.rows[row].score - old.rows[row].score - face,
        f"a {MATCH_WORDS[grid[row].count(face)]}",
    )
    slanted = sorted({slope != 0 for *ends, slope in line_pairs(grid) if place in ends})
    ways = " and ".join("diagonally" if each else "across" for each in slanted)
    yield (new.bonus or 0) - (old.bonus or 0), f"matching {ways}"


def _losses(old: Side, new: Side, row: int, lost: str) -> Iterator[tuple[int, str]]:
    """The other player's change of score, split into (points, cause)."""
    yield new.rows[row].score - old.rows[row].score, f"losing {lost}"
    lines = (new.bonus or 0) - (old.bonus or 0)
    yield lines, "lines broken" if lines < 0 else "lines made as the other dice close up"


def _transfer_text(title: str, worths: Sequence[int], giver: Side, taker: Side) -> str:
    source, target = (("your" if s.name == YOU else possessive(s.name)) for s in (giver, taker))
    dice = f"{dice_count(len(worths))}, worth {sum(worths)}"
    return f"{title}: {dice}, from {source} purse to {target} purse."


def _ending_text(title: str, stake: int, sides: Sequence[Side]) -> str:
    loser, winner = sorted(sides, key=lambda side: side.score)
    if winner.score == loser.score:
        return f"{title} is drawn at {winner.score} each."
    paid = f", and a stake of {dice_count(stake)}" if stake else ""
    return f"{title}: {conjugate(winner.name, 'win')} {winner.score} to {loser.score}{paid}."


def _reason_text(after: State, sides: Sequence[Side], mover: int, grid: Grid) -> str:
    """Why the game has ended, and why the betting match has, if it has too."""
    name = sides[mover].name
    cause = f"{possessive(name)} grid is full"
    if dice_on(grid) < GRID:
        cause = f"{name} {'have' if name == YOU else 'has'} no dice left to place"
    reason = f"{cause}, which ends the game."
    if not (after.rules.betting and after.over):
        return reason
    for side in sides:
        if not side.purse:
            return f"{reason} {possessive(side.name)} purse is now empty, which ends the match."
    return f"{reason} That was the last game, so the purses' worth decides the match."
