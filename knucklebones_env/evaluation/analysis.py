"""The value of each move in a classic position: exact with the table, and estimated without."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import whole_number
from ..game.options import MAX_FACES, Rules
from ..game.position import parse_position, row_codes
from ..game.state import Floats
from ..opponents.base import read_games
from ..opponents.valued import champion_net
from ..solver import values
from ..solver.table import MissingTableError, Table


def best_values(
    faces: int = MAX_FACES, *, exact: bool | None = None, lookahead: int = 0
) -> values.Values:
    """The table, or failing that the champion's net looking `lookahead` moves further.

    `exact=True` insists on the table, and `exact=False` on the net where there is one.
    """
    if exact is not False or faces != MAX_FACES:
        try:
            return Table.open(faces)
        except MissingTableError:
            if exact or faces != MAX_FACES:
                raise
    return values.Lookahead(champion_net(), lookahead) if lookahead else champion_net()


@dataclass(frozen=True)
class Analysis:
    """The mover's expected score after each row, where a win counts 1 and a draw 1/2."""

    values: tuple[float | None, ...]  # None for a full row
    exact: bool


def analyze(position: str, die: int, *, faces: int = MAX_FACES) -> Analysis:
    """Where should `die` go? `position` has the mover's rows first."""
    grids = parse_position(position, Rules(faces=faces).faces)
    dice = np.array([whole_number("The die", die, 1, faces) - 1])
    source = best_values(faces, lookahead=3)
    found = values.move_values(source, source.duels.of_rows(*row_codes(grids))[None], dice)[0]
    return Analysis(tuple(None if np.isnan(v) else round(float(v), 6) for v in found), source.exact)


def move_values(observations: ArrayLike, *, faces: int = MAX_FACES, exact: bool = True) -> Floats:
    """[batch, row]: each move's expected score, for a batch of classic observations.

    It is NaN for a full row, and for an observer who is not to move. The values come from the
    solved table, or with `exact=False` from the champion's bare net, which needs no table.
    """
    games = read_games(observations, Rules(faces=faces), "move_values")
    source = best_values(faces, exact=exact)
    movers = games.to_move(0)
    out = np.full((len(games), 3), np.nan, np.float32)
    out[movers] = values.move_values(source, *source.duels.of_movers(games.states, movers))
    return out
