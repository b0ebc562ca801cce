"""Plays numbered games between two opponents. A game depends on the seed and its number alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ..errors import whole_number
from ..game.batch import Games
from ..game.chance import unrelated_seeds
from ..game.layout import Ints
from ..game.options import Rules
from ..game.position import Start
from .base import Opponent

BATCH_SIZE = 8192
MAX_BATCH_SIZE = 2**20
MAX_GAMES = 10**8


class Batch(Games):
    """Games `numbers` of a match. The agent is player 0, and starts the even-numbered ones.

    With `paired`, games 0 and 1 have the same dice, as do 2 and 3, and so on.
    """

    def __init__(self, rules: Rules, numbers: Ints, seed: int, *, paired: bool) -> None:
        super().__init__(rules, len(numbers))
        self.numbers = numbers
        self.seeds = unrelated_seeds(seed, 1) + (numbers // 2 if paired else numbers).astype("u8")
        self.seed(self.seeds)
        for first in range(2):
            self.reset(np.flatnonzero(numbers % 2 == first), Start(first))

    def play_out(
        self, players: tuple[Opponent, Opponent], on_moves: MoveCallback | None = None
    ) -> None:
        """Play every game to its end.

        Just before each round of moves it calls `on_moves(batch, seat, index, actions)`, where
        `index` [n] lists the games in which `seat` is to move, and `actions` [n] are its choices.
        """
        while not self.states["over"].all():
            for seat, player in enumerate(players):
                if len(index := self.to_move(seat)):
                    actions = player.choose(self, index)
                    if on_moves:
                        on_moves(self, seat, index, actions)
                    self.step(actions, index)


MoveCallback = Callable[[Batch, int, Ints, Ints], None]


def batches(
    rules: Rules, games: int, seed: int, *, paired: bool = False, size: int = BATCH_SIZE
) -> Iterator[Batch]:
    """Games 0 to `games` - 1 of a match, in batches of `size`, each ready to be played out."""
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    size = whole_number("batch_size", size, 1, MAX_BATCH_SIZE)
    numbers = (np.arange(first, min(first + size, games)) for first in range(0, games, size))
    return (Batch(rules, chunk, seed, paired=paired) for chunk in numbers)
