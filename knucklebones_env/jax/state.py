"""The state of the JAX environment, and its picture."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
import pgx

import jax
from jax import Array

from ..files import PathLike, write_bytes
from ..game.options import CELLS, ROWS
from ..game.rows import decode
from .tables import CODE, FULL

Grid = tuple[Array, ...]  # [row]: its word (tables.py). Scalars vectorise best under vmap
ENV_ID = "knucklebones"
_CELL = 30  # pixels
_WIDTH, _HEIGHT = 2 * CELLS + 2, ROWS + 1  # of one game, in cells


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    """Pgx's standard fields, and the game in private ones: Pgx allows no other public field."""

    _mine: Grid  # the mover's
    _theirs: Grid
    _die: Array  # int32: the mover's; 0 while it is still to be rolled, and after the end
    _over: Array  # `terminated`, but false on the new game to which auto_reset copies that flag

    def replace(self, **changes: Array | Grid) -> State:
        return dataclasses.replace(self, **changes)

    @property
    def env_id(self) -> str:
        return ENV_ID

    @property
    def forfeited(self) -> Array:
        """Whether an illegal move ended this game."""
        return self._over & (self._mine[0] & self._mine[1] & self._mine[2] & FULL == 0)

    @property
    def die(self) -> Array:
        """The face to be placed; 0 while it is still to be rolled."""
        return self._die

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """Player 0's grid on the left, and the die on its mover's side. A batch is tiled."""
        ink, paper = ("white", "#202020") if color_theme == "dark" else ("black", "white")
        grids = np.stack([*self._mine, *self._theirs], axis=-1).reshape(-1, 2, ROWS) & CODE
        dice, movers = np.ravel(self._die), np.ravel(self.current_player)
        across = math.ceil(math.sqrt(len(grids)))
        parts = []
        for game, sides in enumerate(grids):
            left, top = game % across * _WIDTH + 0.5, game // across * _HEIGHT + 0.5
            for player, row, cell in np.ndindex(2, ROWS, CELLS):
                x = left + (CELLS + 1 + cell if player else CELLS - 1 - cell)
                face = (*decode(sides[player ^ movers[game], row]), "", "", "")[cell]
                parts.append(
                    f'<rect x="{x}" y="{top + row}" width="1" height="1" fill="none" '
                    f'stroke="{ink}" stroke-width="0.04"/>{_text(x, top + row, face)}'
                )
            if dice[game]:
                label = f"{dice[game]}&gt;" if movers[game] else f"&lt;{dice[game]}"
                parts.append(_text(left + CELLS, top + 1, label))
        width, height = across * _WIDTH, math.ceil(len(grids) / across) * _HEIGHT
        size = _CELL * (scale or 1)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width * size}" height="{height * size}" fill="{ink}" font-size="0.6" '
            f'font-family="sans-serif" text-anchor="middle">'
            f'<rect width="{width}" height="{height}" fill="{paper}"/>{"".join(parts)}</svg>'
        )

    def save_svg(
        self,
        filename: PathLike,
        *,
        color_theme: str | None = None,
        scale: float | None = None,
        force: bool = False,
    ) -> None:
        """Write `to_svg` to a file. One that exists is refused unless `force`."""
        picture = self.to_svg(color_theme=color_theme, scale=scale)
        write_bytes(filename, picture.encode(), force=force)


def _text(x: float, y: float, label: object) -> str:
    return f'<text x="{x + 0.5}" y="{y + 0.7}">{label}</text>'
