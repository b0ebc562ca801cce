"""Recorded games as an animated GIF."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from PIL import Image, ImageColor

from ..errors import InputError
from ..files import PathLike, atomic_write
from ..game.state import State
from . import picture
from .moves import move_of
from .scene import scene_of

MAX_MOVES = 1000  # Pillow keeps every frame in memory until the file is written
_END_BEATS = 4  # how long a game's last frame stays, where a move's frame stays for 1


class RecordLike(Protocol):
    """The part of a `GameRecord` that is drawn. Views lie below `records/`, so cannot import it."""

    @property
    def players(self) -> tuple[str, str]: ...
    @property
    def actions(self) -> tuple[int, ...]: ...
    @property
    def forfeit(self) -> bool: ...
    def replay(self) -> list[State]: ...


def write_gif(
    path: PathLike, records: Sequence[RecordLike], *, seconds: float, force: bool = False
) -> None:
    """Write a looping GIF that plays `records` one after another, at `seconds` a move."""
    if (moves := sum(len(record.actions) for record in records)) > MAX_MOVES:
        raise InputError(
            f"A GIF holds at most {MAX_MOVES:,} moves, and this would have {moves:,}. "
            "Choose fewer games, or a shorter one."
        )
    palette, frames, durations = _palette(), [], []
    for record in records:
        for image, beats in _frames(record):
            frames.append(image.quantize(palette=palette, dither=Image.Dither.NONE))
            durations.append(round(1000 * seconds * beats))
    with atomic_write(path, force=force) as stream:
        frames[0].save(
            stream, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )


def _frames(record: RecordLike) -> Iterator[tuple[Image.Image, int]]:
    """Each frame of a game, with its duration in beats.

    A move has one frame, and a second if it removes dice. The end of each game of a betting match
    has one too.
    """
    states, last = record.replay(), None
    for state, action in zip(states[:-1], record.actions, strict=False):
        scene, move = scene_of(state, record.players), move_of(state, action, record.players)
        yield picture.draw_picture(scene, last), 1
        if move.removed:
            pairs = zip(scene.sides, move.after.sides, strict=True)
            sides = tuple(replace(side, hand=after.hand) for side, after in pairs)
            struck = replace(scene, sides=sides, status=move.text)
            yield picture.draw_picture(struck, move, show_removal=True), 1
        if move.ending:
            yield picture.draw_picture(replace(move.after, status=move.ending), move), _END_BEATS
        last = None if move.ending else move
    end = scene_of(states[-1], record.players)
    if record.forfeit:
        loser = end.sides[states[-1].mover].name
        end = replace(end, mover=None, status=f"An illegal move by {loser} forfeits.")
    yield picture.draw_picture(end, last), _END_BEATS


def _palette() -> Image.Image:
    """One palette for all frames, so that colours do not flicker and only changes are stored."""
    inks = {picture.INK, picture.DIM, picture.GOLD, picture.RED, picture.GREEN}
    inks.update(picture.DIE_COLOURS.values())
    background = ImageColor.getrgb(picture.TABLE)
    colours = [*background, *ImageColor.getrgb(picture.TRAY), *ImageColor.getrgb(picture.CELL)]
    for ink in sorted(inks):
        for step in range(2, 9):  # smoothed edges fade from an ink to the background
            pairs = zip(background, ImageColor.getrgb(ink), strict=True)
            colours += [dark + (light - dark) * step // 8 for dark, light in pairs]
    image = Image.new("P", (1, 1))
    image.putpalette(colours)
    return image
