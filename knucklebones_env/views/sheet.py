"""A one-page board to print: two facing grids, the rules in brief, and a scorecard."""

from __future__ import annotations

import io

from reportlab.lib import pagesizes
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from ..game.options import CELLS, ROWS, Rules
from ..game.rows import row_score

PAPERS = {"a4": pagesizes.A4, "letter": pagesizes.LETTER}
CELL = 20 * mm  # a 16 mm die, and room for fingers
_GAP = 3 * mm
_WIDTH = 180 * mm  # the same drawing fits both papers, within any printer's margins
_HEIGHT = 254 * mm
_GAMES = 10
_BETTING = Rules(betting=True)

_CLASSIC = (
    "<b>Play.</b> Roll to see who starts. On your turn, roll one die and put it in the first free "
    "cell of one of your rows, nearest the middle.",
    "<b>Remove.</b> Every die of that face in the facing row is removed. The dice that are left "
    "close up towards the middle.",
    "<b>Score.</b> Add up your dice. In a row, each die of a double counts twice, and each die of "
    f"a triple three times: 5 5 1 is {row_score((5, 5, 1))}, 6 6 is {row_score((6, 6))}, and "
    f"5 5 5 is {row_score((5, 5, 5))}.",
    "<b>End.</b> The game ends as soon as either grid is full. The higher score wins, whoever "
    "filled the grid. Equal scores are a draw.",
)
_VARIATIONS = (
    "<b>Lines.</b> A die also counts once more for each of your dice of its face in its column or "
    "diagonal. Removal is still by rows.",
    "<b>Open hand.</b> Both players roll a die for each empty cell, in view, and take turns to "
    "play one. If only you hold dice, play on. Roll again when both hands are empty.",
    f"<b>Betting.</b> Take {len(_BETTING.purse or ())} dice each, and keep those that you remove. "
    "A game also ends when the mover has no die left off the grid. Its loser pays "
    f"{_BETTING.stake} dice. Take turns to start. After {_BETTING.games} games, or when a player "
    "has no dice, whoever has more wins.",
)


def draw_sheet(paper: str) -> bytes:
    """The bytes of the PDF. `paper` is a key of `PAPERS`."""
    out, (width, height) = io.BytesIO(), PAPERS[paper]
    page = Canvas(out, (width, height), invariant=True)
    page.setTitle("Knucklebones")
    page.setViewerPreference("PrintScaling", "None")  # shrinking to fit would shrink the cells
    page.translate((width - _WIDTH) / 2, (height - _HEIGHT) / 2)
    page.setFont("Times-Bold", 28)
    page.drawCentredString(_WIDTH / 2, _HEIGHT - 9 * mm, "Knucklebones")
    _draw_grids(page, _HEIGHT - 25 * mm)
    _draw_rules(page, 0, 142 * mm, "The rules", _CLASSIC)
    _draw_rules(page, _WIDTH / 2 + 4 * mm, 142 * mm, "Variations", _VARIATIONS)
    _draw_scorecard(page, 80 * mm)
    _draw_ruler(page)
    page.save()
    return out.getvalue()


def _draw_grids(page: Canvas, top: float) -> None:
    middle, inner = _WIDTH / 2, _WIDTH / 2 - CELLS * (CELL + _GAP) - _GAP
    for outward in (-1, 1):
        left = 0 if outward < 0 else middle + inner
        page.setFont("Helvetica", 9)
        page.setLineWidth(0.4)
        page.drawString(left, top + 4 * mm, "Player")
        page.line(left + 11 * mm, top + 3.5 * mm, left + middle - inner, top + 3.5 * mm)
        for row in range(ROWS):
            y = top - (row + 1) * (CELL + _GAP) - row * _GAP / 2
            page.setFillGray(0.93)
            page.roundRect(left, y - _GAP / 2, middle - inner, CELL + _GAP, 3 * mm, 0, 1)
            page.setFillGray(1)
            page.setLineWidth(1)
            for cell in range(CELLS):
                page.roundRect(left + _GAP + cell * (CELL + _GAP), y, CELL, CELL, 2 * mm, 1, 1)
            page.setFillGray(0)
            page.setLineWidth(0.4)
            y += CELL / 2
            page.line(middle + outward * 8 * mm, y, middle + outward * (inner - 2 * mm), y)
            if outward < 0:
                page.drawCentredString(middle, y - 3, f"Row {row + 1}")


def _draw_heading(page: Canvas, x: float, y: float, title: str) -> None:
    page.setFont("Times-Bold", 14)
    page.drawString(x, y, title)


def _draw_rules(page: Canvas, x: float, top: float, title: str, rules: tuple[str, ...]) -> None:
    _draw_heading(page, x, top, title)
    style = ParagraphStyle("rules", fontName="Helvetica", fontSize=9, leading=11.5)
    for rule in rules:
        paragraph = Paragraph(rule, style)
        top -= paragraph.wrap(_WIDTH / 2 - 4 * mm, top)[1] + 2 * mm
        paragraph.drawOn(page, x, top)


def _draw_scorecard(page: Canvas, top: float) -> None:
    _draw_heading(page, 0, top, "Scorecard")
    titles = ("Game", "Left score", "Right score", "Winner", "Running tally")
    edges = [0, 16 * mm, 52 * mm, 88 * mm, 140 * mm, _WIDTH]
    lines = [top - 3 * mm - line * 6.2 * mm for line in range(_GAMES + 2)]
    page.setLineWidth(0.4)
    page.grid(edges, lines)
    page.setFont("Helvetica-Bold", 9)
    for left, right, title in zip(edges, edges[1:], titles, strict=False):
        page.drawCentredString((left + right) / 2, lines[1] + 2 * mm, title)
    page.setFont("Helvetica", 9)
    for game, y in enumerate(lines[2:], 1):
        page.drawCentredString(edges[1] / 2, y + 2 * mm, str(game))


def _draw_ruler(page: Canvas) -> None:
    page.line(0, 0, 50 * mm, 0)
    for tick in range(6):
        page.line(tick * 10 * mm, 0, tick * 10 * mm, 2 * mm)
    page.setFont("Helvetica", 8)
    page.drawString(
        53 * mm, 0, "Print at actual size: this line is 50 mm, and cells fit 16 mm dice."
    )
