"""The rules a second time, naively and from the rules page alone, to check the kernels against."""

import copy
import functools
import itertools

DIAGONALS = [{(0, 0), (1, 1), (2, 2)}, {(0, 2), (1, 1), (2, 0)}]


def grid_score(grid, lines=False):
    dice = {(r, c): face for r, row in enumerate(grid) for c, face in enumerate(row)}

    def joined(a, b):
        in_line = a[1] == b[1] or any({a, b} <= diagonal for diagonal in DIAGONALS)
        return a[0] == b[0] or (lines and in_line)

    return sum(
        face * (1 + sum(b != a and dice[b] == face and joined(a, b) for b in dice))
        for a, face in dice.items()
    )


class Oracle:
    """`rolls` is an iterator of faces."""

    def __init__(
        self, rolls, first, *, faces=6, lines=False, open_hand=False, betting=False, **bet
    ):
        self.rolls, self.faces = rolls, faces
        self.lines, self.open_hand, self.betting = lines, open_hand, betting
        self.purses = [sorted(bet.get("purse", [1] * 18)) if betting else [] for _ in range(2)]
        self.stake, self.games_left = bet.get("stake", 5), bet.get("games", 3) if betting else 1
        self.rewards = None
        self.new_game(first)

    def new_game(self, starter):
        self.grids = [[[], [], []], [[], [], []]]
        self.hands = [[], []]
        self.mover = self.starter = starter
        self.games_left -= 1
        self.roll()

    def on_grid(self, player):
        return sum(map(len, self.grids[player]))

    def roll(self):
        if not self.open_hand:
            self.hands[self.mover] = [next(self.rolls)]
            return
        for player in (self.mover, 1 - self.mover):
            count = 9 - self.on_grid(player)
            if self.betting:
                count = min(count, len(self.purses[player]) - self.on_grid(player))
            self.hands[player] = [next(self.rolls) for _ in range(count)]

    def legal(self):
        if self.rewards:
            return []
        rows = [r for r in range(3) if len(self.grids[self.mover][r]) < 3]
        if not self.open_hand:
            return rows
        return sorted({3 * (face - 1) + r for face in self.hands[self.mover] for r in rows})

    def scores(self):
        return tuple(grid_score(grid, self.lines) for grid in self.grids)

    def hand_over(self, loser, count):
        self.purses[1 - loser] = sorted(self.purses[1 - loser] + self.purses[loser][:count])
        self.purses[loser] = self.purses[loser][count:]

    def step(self, action):
        action, me, other = int(action), self.mover, 1 - self.mover
        face = action // 3 + 1 if self.open_hand else self.hands[me][0]
        row = action % 3
        self.hands[me].remove(face)
        self.grids[me][row].append(face)
        self.hand_over(other, self.grids[other][row].count(face))
        self.grids[other][row] = [die for die in self.grids[other][row] if die != face]

        if self.on_grid(me) == 9 or (self.betting and self.on_grid(me) == len(self.purses[me])):
            self.end_game()
        elif self.hands[other]:
            self.mover = other
        elif not self.hands[me]:
            self.mover = other
            self.roll()

    def end_game(self):
        a, b = self.scores()
        if self.betting:
            if a != b:
                self.hand_over(int(a > b), self.stake)
            if self.games_left and all(self.purses):
                return self.new_game(1 - self.starter)
            a, b = map(sum, self.purses)
        self.rewards = ((a > b) - (a < b), (b > a) - (b < a))

    def after(self, action, face=1):
        twin = copy.copy(self)
        twin.grids, twin.hands, twin.purses = copy.deepcopy((self.grids, self.hands, self.purses))
        twin.rolls = itertools.repeat(face)
        twin.step(action)
        return twin


def lead(game, player):
    scores, worths = game.scores(), [sum(purse) for purse in game.purses]
    return 1000 * (worths[player] - worths[1 - player]) + scores[player] - scores[1 - player]


def expectimax(game, action, moves, me):
    """The value to `me` of `action`, searching `moves` moves in all."""
    child = game.after(action)
    if child.rewards:
        return 1e6 * child.rewards[me]
    new_round = sum(map(len, game.hands)) == 1 or child.games_left != game.games_left
    if moves == 1 or (game.open_hand and new_round):
        return lead(child, me)
    faces = range(1, game.faces + 1)
    children = [child] if game.open_hand else [game.after(action, face) for face in faces]
    pick = max if child.mover == me else min
    values = [pick(expectimax(c, a, moves - 1, me) for a in c.legal()) for c in children]
    return sum(values) / len(values)


@functools.cache
def naive_solution(faces, sweeps):
    """The mover's expected score before the roll, for every position that play can reach.

    Gives the duels (own row, facing row), each position as the numbers of three, and its value.
    """
    import numba
    import numpy as np

    dice = range(1, faces + 1)
    rows = [row for n in range(4) for row in itertools.combinations_with_replacement(dice, n)]
    duels = [(own, facing) for own in rows for facing in rows if not set(own) & set(facing)]

    def after(own, facing, face):
        moved = tuple(sorted((*own, face))), tuple(d for d in facing if d != face)
        return duels.index(moved) if len(own) < 3 else 0

    placed = np.array([[after(*duel, face) for duel in duels] for face in dice])
    turned = np.array([duels.index(duel[::-1]) for duel in duels])
    sizes = np.array([len(own) for own, _ in duels])
    leads = np.array([grid_score([own]) - grid_score([facing]) for own, facing in duels])
    shape = (len(duels),) * 3
    won = len(duels) ** 3  # for the player who would move; then come drawn and lost

    def outcome(positions, face, row):
        moved = np.array(np.unravel_index(positions, shape))
        full = sizes[moved[row]] == 3
        moved[row] = placed[face, moved[row]]
        onward = np.ravel_multi_index(np.sort(turned[moved], axis=0), shape)
        ended = won + 1 + np.sign(leads[moved].sum(axis=0))
        return np.where(full, won, np.where(sizes[moved].sum(axis=0) == 9, ended, onward))

    number = np.full(won + 3, -1)
    number[won:], new, found, moves = range(3), np.array([0]), [], []
    while len(new):
        number[new] = number.max() + 1 + np.arange(len(new))
        found.append(new)
        moves.append(np.array([[outcome(new, f, row) for row in range(3)] for f in range(faces)]))
        new = np.unique(moves[-1][number[moves[-1]] < 0])

    @numba.njit
    def sweep(values, table):
        for at in range(len(table) - 1, -1, -1):
            worst = 0.0
            for rows in table[at]:
                worst += min(values[rows[0]], values[rows[1]], values[rows[2]])
            values[3 + at] = 1 - worst / faces

    table = np.uint32(number[np.concatenate(moves, axis=2)]).transpose(2, 0, 1).copy()
    values = np.append([1, 0.5, 0], np.full(len(table), 0.5))
    for _ in range(sweeps):
        sweep(values, table)
    return duels, np.transpose(np.unravel_index(np.concatenate(found), shape)), values[3:]
