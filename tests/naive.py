"""A naive solver for two faces: list every reachable state, and back values up until they rest.

It shares nothing with the package's solver. Rows and scores come from the oracle. Turns, hands and
purses are spelled out again on whole arrays, since open hand has millions of states.
"""

import itertools
from math import comb

import numba
import numpy as np

from knucklebones_env.game.layout import blank_states
from knucklebones_env.game.options import Rules
from knucklebones_env.game.rows import encode
from oracle import Oracle, grid_score

ROWS = [row for n in range(4) for row in itertools.product((1, 2), repeat=n)]
SIZES = np.array(list(map(len, ROWS)), np.int16)
# A state is one number, seen by its mover. The bits of its parts: three duels, the 1s and 2s in
# each hand, the mover's dice (all worth 1), the games left, and whether the other player started.
BITS = (8, 8, 8, 4, 4, 4, 4, 6, 2, 1)
SHIFTS = np.cumsum((2, *BITS[:-1])).tolist()
LOSS, DRAW, WIN = 0, 1, 2  # these numbers stand for results


def row_moves(keep_order):
    """[side, face - 1, own row, facing row]: each side's row after a move."""
    after = np.zeros((2, 2, len(ROWS), len(ROWS)), np.int16)
    for face, own, facing in itertools.product((1, 2), ROWS[:7], ROWS):
        game = Oracle(itertools.repeat(face), 0)
        game.grids[0][0], game.grids[1][0] = list(own), list(facing)
        game.step(0)
        moved = [tuple(grid[0] if keep_order else sorted(grid[0])) for grid in game.grids]
        after[:, face - 1, ROWS.index(own), ROWS.index(facing)] = list(map(ROWS.index, moved))
    return after


def unpack(states):
    """Each player's rows and hand, the mover's first, and the match."""
    parts = np.array([states >> s & 2**b - 1 for s, b in zip(SHIFTS, BITS, strict=True)], np.int16)
    return np.array([parts[:3] >> 4, parts[:3] & 15]), parts[3:7].reshape(2, 2, -1), *parts[7:]


@numba.njit
def back_up(own, other, reached, probs):
    """Renew each state's value, in order, for its mover and for the other seat."""
    for state in range(len(reached)):
        best = mean = 0.0
        for action in range(reached.shape[1]):
            value = own[reached[state, action]]
            best = max(best, value)
            mean += value * probs[state, action] if len(probs) else 0.0
        own[state] = mean if len(probs) else best
        other[state] = 1 - own[state]


class Naive:
    """`states` are those with a move to make. With `sort_rows`, rows in any order are one state."""

    def __init__(self, sort_rows=False, **options):
        self.rules, self._sort_rows = Rules(faces=2, **options), sort_rows
        self._after = row_moves(self.rules.lines)
        grids = itertools.product(ROWS, repeat=3)
        self._score = np.reshape([grid_score(g, self.rules.lines) for g in grids], [len(ROWS)] * 3)
        self._share = len(self.rules.purse or range(9))
        grids, hands = unpack(np.zeros(1, int))[:2]
        start = self._pack(grids, hands, self._share, (self.rules.games or 1) - 1, 0)

        seen, new, moves, rolls = np.arange(3), start, [], []
        while len(new):
            seen = np.sort(np.append(seen, new), kind="stable")
            waits = unpack(new)[1].sum(axis=(0, 1)) == 0
            moves.append((new[~waits], *self._moves(new[~waits])))
            rolls.append(self._rolls(new[waits]))
            new = np.sort(np.append(moves[-1][1], rolls[-1][1]))
            new = new[np.diff(new, prepend=-1) != 0]
            new = new[seen[np.searchsorted(seen, new) % len(seen)] != new]
        states, reached, passed = (np.concatenate(part, -1) for part in zip(*moves, strict=True))
        waiting, rolled, self._chance = map(np.concatenate, zip(*rolls, strict=True))

        # Smaller hands go first, so that one sweep settles a round of open hand.
        held = unpack(states)[1].sum(axis=(0, 1))
        order = np.argsort(held, kind="stable")
        self.states = states[order]
        listed = np.concatenate([self.states, np.arange(3), np.unique(waiting)])
        place = np.argsort(listed)
        self._start, self._waiting, self._rolled, reached = (
            place[np.searchsorted(seen, some)] for some in (start, waiting, rolled, reached)
        )
        self._reached = np.uint32(reached + len(seen) * passed).T[order]  # [state, action]
        self._count = len(seen)

    def _pack(self, grids, hands, *match):
        a, b, c = grids[0] << 4 | grids[1]
        if self._sort_rows:
            low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
            a, b, c = low, a + b + c - low - high, high
        purse, left, starter = match if self.rules.betting else (self._share, 0, 0)
        parts = (a, b, c, *hands[0], *hands[1], purse, left, starter)
        return sum(np.int64(part) << shift for part, shift in zip(parts, SHIFTS, strict=True))

    def _rolls(self, waiting):
        grids, _, purse, _, _ = unpack(waiting)
        dice = np.minimum(9, [purse, 2 * self._share - purse]) - SIZES[grids].sum(axis=1)
        dice = dice if self.rules.open_hand else np.array([[1], [0]]) + 0 * dice
        mine, theirs, at = np.nonzero((np.indices((10, 10, 1))[:2] <= dice[:, None, None]).all(0))
        hands = (mine, dice[0, at] - mine, theirs, dice[1, at] - theirs)
        rolled = waiting[at] + sum(n << shift for n, shift in zip(hands, SHIFTS[3:7], strict=True))
        odds = np.array([[comb(n, k) / 2**n for k in range(10)] for n in range(10)])
        return waiting[at], rolled, odds[dice[0, at], mine] * odds[dice[1, at], theirs]

    def _moves(self, states):
        """[action, state]: the state reached, and whether the other player moves there."""
        reached, passed = np.full((6, len(states)), LOSS), np.zeros((6, len(states)), bool)
        grids, hands, *match = unpack(states)
        for action, (face, row) in enumerate(itertools.product(range(2), range(3))):
            at = np.flatnonzero((hands[0, face] > 0) & (SIZES[grids[0, row]] < 3))
            some = (part.take(at, axis=-1) for part in (grids, hands, *match))
            reached[action, at], passed[action, at] = self._play(face, row, *some)
        if self.rules.open_hand:
            return reached, passed
        return reached[:3] + reached[3:], passed[:3] | passed[3:]  # a die has just one face

    def _play(self, face, row, grids, hands, purse, left, starter):
        rules, every, before = self.rules, 2 * self._share, SIZES[grids[1, row]]
        grids[:, row] = self._after[:, face, grids[0, row], grids[1, row]]
        hands[0, face] -= 1
        purse = purse + (before - SIZES[grids[1, row]]) * rules.betting
        ends = SIZES[grids[0]].sum(axis=0) == np.minimum(9, purse)
        passed = hands[1].any(axis=0) | ~hands[0].any(axis=0)
        lead = np.sign(self._score[tuple(grids[0])] - self._score[tuple(grids[1])])
        over = ends
        if rules.betting:
            purse = np.clip(purse + ends * lead * rules.stake, 0, every)
            over = ends & ((left == 0) | (purse == 0) | (purse == every))
            lead = np.sign(purse - self._share)
            grids, hands, left = grids * ~ends, hands * ~ends, left - ends
            starter = starter ^ ends
            passed = np.where(ends, starter == 1, passed)
        grids, hands = (np.where(passed, part[::-1], part) for part in (grids, hands))
        purse, starter = np.where(passed, every - purse, purse), starter ^ passed
        state = self._pack(grids, hands, purse, left, starter)
        return np.where(over, DRAW + lead, state), passed & ~over

    def structs(self):
        """`states` as the package holds them, with player 0 to move."""
        grids, hands, purse, left, starter = unpack(self.states)
        games = blank_states(self.rules, len(self.states))
        games["rows"] = np.array(list(map(encode, ROWS)))[grids].transpose(2, 0, 1)
        if self.rules.open_hand:
            games["hands"][..., :2] = hands.transpose(2, 0, 1)
        else:
            games["die"] = 1 + hands[0, 1]
        if self.rules.betting:
            games["purses"][..., 0] = np.transpose([purse, 2 * self._share - purse])
            games["games_left"], games["starter"] = left, starter
        return games

    def solve(self, *policies, until=2e-8):
        """Each seat has `probs` [state, action], or None to play its best. One seat plays itself.

        Gives seat 0's score when it starts and when it does not, and its moves' values.
        """
        count, moving = self._count, len(self.states)
        # For each seat: its value where it moves, and then its value where the other seat does.
        values = np.full((len(policies), 2, count), 0.5)
        values[:, 0, moving : moving + 3] = 0, 0.5, 1
        probs = [np.empty((0, 0)) if p is None else np.array(p, float, order="C") for p in policies]
        change = 1
        while change > until:
            change = 0
            for seat, given in enumerate(probs):
                back_up(values[seat].ravel(), values[seat - 1, 1], self._reached, given)
            for seat, (own, _) in enumerate(values):
                means = np.bincount(self._waiting, own.take(self._rolled) * self._chance)
                change = max(change, abs(own[moving + 3 :] - means[moving + 3 :]).max())
                own[moving + 3 :] = means[moving + 3 :]
                values[seat - 1, 1, moving + 3 :] = 1 - own[moving + 3 :]
        return values[0, :, self._start[0]], values[0].ravel()[self._reached]
