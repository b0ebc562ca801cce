"""A scene as a picture, drawn with Pillow. Each row's first cell is nearest the middle."""

from __future__ import annotations

import functools

from PIL import Image, ImageDraw, ImageFont

from ..game.options import CELLS
from .moves import Move
from .scene import Scene, Side, dice_count

SIZE = (640, 416)  # multiples of 16, which video encoders would otherwise pad or scale to
TABLE, TRAY, CELL = "#17211f", "#22302d", "#1a2523"
INK, DIM, GOLD, RED, GREEN = "#f3ecdc", "#a3b3ac", "#f0c14b", "#f0695a", "#4fd18b"
DIE_COLOURS = {1: "#f3ecdc", 2: "#f0c14b", 3: "#7cc7f0"}  # by `Die.match`
PIPS = {  # places on a three by three grid, row by row
    1: (4,),
    2: (2, 6),
    3: (2, 4, 6),
    4: (0, 2, 6, 8),
    5: (0, 2, 4, 6, 8),
    6: (0, 2, 3, 5, 6, 8),
}

_MIDDLE = SIZE[0] // 2
_DIE, _HAND_DIE = 56, 28
_INNER, _OUTER = 8, 296  # a tray's edges, from the middle
_FIRST_CELL, _CELL_PITCH = 104, 76
_FIRST_ROW, _ROW_PITCH = 110, 74
_OVERSAMPLE = 4  # Pillow does not smooth the edges of shapes, so dice are drawn large and shrunk


def draw_picture(
    scene: Scene, last: Move | None = None, *, show_removal: bool = False
) -> Image.Image:
    """An RGB image of `SIZE`, with player 0 on the left and the cell of the `last` move outlined.

    With `show_removal`, `scene` must be the one before that move. The move's die is then drawn in,
    and the dice that it removes are crossed out.
    """
    image = Image.new("RGB", SIZE, TABLE)
    for seat, side in enumerate(scene.sides):
        _draw_side(image, seat, side, scene.mover == seat)
    pen = ImageDraw.Draw(image)
    if last is not None:
        x, y = _cell_centre(last.mover, last.row, last.cell)
        edge = _DIE // 2 + 5
        pen.rounded_rectangle((x - edge, y - edge, x + edge - 1, y + edge - 1), 14, None, GREEN, 3)
        if show_removal:
            _paste(image, _die(last.face, 1, _DIE), x, y)
            for cell in last.removed:
                _paste(image, _cross(), *_cell_centre(1 - last.mover, last.row, cell))
    _draw_text(pen, (_MIDDLE, SIZE[1] - 22), scene.status, 18, INK, "mm", SIZE[0] - 24)
    return image


def _x_of(seat: int, from_middle: int) -> int:
    return _MIDDLE + (from_middle if seat else -from_middle)


def _cell_centre(seat: int, row: int, cell: int) -> tuple[int, int]:
    return _x_of(seat, _FIRST_CELL + cell * _CELL_PITCH), _FIRST_ROW + row * _ROW_PITCH


def _draw_side(image: Image.Image, seat: int, side: Side, to_move: bool) -> None:
    pen = ImageDraw.Draw(image)
    inner, outer = ("lm", "rm") if seat else ("rm", "lm")
    left, right = sorted((_x_of(seat, _INNER), _x_of(seat, _OUTER)))
    _draw_text(
        pen, (_x_of(seat, _OUTER - 4), 30), side.name, 20, GOLD if to_move else INK, outer, 195
    )
    _draw_text(pen, (_x_of(seat, _INNER + 8), 30), str(side.score), 34, INK, inner)
    if side.bonus is not None:
        _draw_text(pen, (_x_of(seat, _INNER + 8), 58), f"lines +{side.bonus}", 14, DIM, inner)
    if side.purse is not None:
        purse = f"purse: {dice_count(len(side.purse))}, worth {side.worth}"
        _draw_text(pen, (_x_of(seat, _OUTER - 4), 58), purse, 14, DIM, outer)

    for row, shown in enumerate(side.rows):
        y = _cell_centre(seat, row, 0)[1]
        pen.rounded_rectangle((left, y - 35, right, y + 34), 12, TRAY)
        _draw_text(
            pen, (_x_of(seat, 38), y), str(shown.score), 22, INK if shown.dice else DIM, "mm"
        )
        for cell in range(CELLS):
            x, half = _cell_centre(seat, row, cell)[0], _DIE // 2
            pen.rounded_rectangle((x - half, y - half, x + half - 1, y + half - 1), 10, CELL)
            if cell < len(shown.dice):
                _paste(image, _die(shown.dice[cell].face, shown.dice[cell].match, _DIE), x, y)

    size = _DIE if len(side.hand) == 1 else _HAND_DIE
    for place, face in enumerate(side.hand):
        offset = round((place - (len(side.hand) - 1) / 2) * (size + 4))
        _paste(image, _die(face, 1, size), (left + right) // 2 + offset, 336)


def _paste(image: Image.Image, sprite: Image.Image, x: int, y: int) -> None:
    image.paste(sprite, (x - sprite.width // 2, y - sprite.height // 2), sprite)


@functools.cache
def _die(face: int, match: int, size: int) -> Image.Image:
    big = size * _OVERSAMPLE
    image = Image.new("RGBA", (big, big))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, big - 1, big - 1), big * 0.18, DIE_COLOURS[match])
    # One ring for a double and two for a triple, so that the mark does not rest on colour alone.
    for ring in range(match - 1):
        inset = big * (0.045 + 0.05 * ring)
        box = (inset, inset, big - 1 - inset, big - 1 - inset)
        pen.rounded_rectangle(box, big * 0.18 - inset, None, TABLE, round(big * 0.02))
    for place in PIPS[face]:
        x, y = (big * (0.28 + 0.22 * step) for step in (place % 3, place // 3))
        radius = big * 0.085
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), TABLE)
    return image.resize((size, size), Image.Resampling.BOX)


@functools.cache
def _cross() -> Image.Image:
    big = _DIE * _OVERSAMPLE
    image = Image.new("RGBA", (big, big))
    pen = ImageDraw.Draw(image)
    near, far = big * 0.08, big * 0.92
    for stroke in ((near, near, far, far), (near, far, far, near)):
        pen.line(stroke, RED, big // 8)
    return image.resize((_DIE, _DIE), Image.Resampling.BOX)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _draw_text(
    pen: ImageDraw.ImageDraw,
    at: tuple[int, int],
    text: str,
    size: int,
    colour: str,
    anchor: str,
    max_width: int = SIZE[0],
) -> None:
    """Draw `text` at the font `size`, or smaller if it would be wider than `max_width` pixels."""
    while size > 8 and pen.textlength(text, _font(size)) > max_width:
        size -= 1
    pen.text(at, text, colour, _font(size), anchor)
