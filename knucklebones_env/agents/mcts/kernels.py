"""The trees of `TreeSearch`: one for each game of a batch, all grown a simulation at a time.

A node is a position with a move to make. A move that has been tried is a chance node, whose
outcomes are nodes. The trees share their arrays, and the first nodes are the roots. New nodes go at
the end, so that those of one simulation reach the network as one slice.

A value is an expected reward, from -1 to 1, for the player to move at the node.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game.chance import draw
from ...game.jit import inlined, kernel
from ...game.layout import NOBODY, Floats, Ints, Masks, States, Struct
from ...game.rules import give_roll, play, roller

NONE = -1
NODE = np.dtype(
    [
        ("guess", np.float32),  # the network's value
        ("value", np.float32),  # the search's
        ("visits", np.int32),
        ("move", np.int32),  # that led here; NONE at a root
        ("sibling", np.int32),  # the move's next outcome, or NONE
    ]
)
MOVE = np.dtype(
    [
        ("value", np.float32),
        ("visits", np.int32),
        ("node", np.int32),  # where it is made
        ("outcome", np.int32),  # the first; NONE if the move ends the episode
        ("samples", np.int32),  # sets of outcomes drawn, where there are too many to list; else 0
    ]
)
Table = NDArray[np.void]
Links = NDArray[np.int32]  # [node, action]: the move, or NONE if it is untried
SOUND, BAD_PRIOR, BAD_VALUE = range(3)
_UNIFORM_SHARE = (
    0.1  # of every prior is spread evenly, so that no move is beyond the search's reach
)
_FIRST_TRIES = 3
_SLACK = 1e-3  # by which rounding may take a value outside 0 to 1


@inlined
def _select(node: Struct, n: int, moves: Table, links: Links, priors: Floats, c_puct: float) -> int:
    """PUCT, as in AlphaZero: the argmax of Q(a) + c_puct P(a) sqrt(N + 1) / (1 + N(a)).

    An untried move's Q is the value of its position.
    """
    reach = c_puct * np.sqrt(node.visits + 1.0)
    # A sure policy would never try a second move, so a root begins with its likeliest few.
    hurried = node.move == NONE and node.visits < _FIRST_TRIES
    chosen, best = 0, -np.inf
    likeliest, likelihood = 0, np.float32(0)  # of the untried moves
    for action in range(links.shape[1]):
        if links[n, action] == NONE:
            likeliest = action if priors[n, action] > likelihood else likeliest
            likelihood = max(likelihood, priors[n, action])
        else:
            move: Struct = moves[links[n, action]]
            rating = move.value + reach * priors[n, action] / (1 + move.visits)
            chosen = action if rating > best else chosen
            best = max(best, rating)
    if likelihood > 0 and (hurried or node.value + reach * likelihood > best):
        return likeliest
    return chosen


@inlined
def _add_outcomes(
    states: States, nodes: Table, move: Struct, m: int, action: int, key: Any, used: int
) -> int:
    """Make the move, and add a node for each face of the next die. Gives the new count of nodes.

    Where many dice follow, these are a sample in which each die shows each face once. `key` is the
    same throughout a tree, so that rival moves meet the same luck.
    """
    states[used] = states[move.node]
    after: Struct = states[used]
    mover = after.turn
    play(after, action)
    if after.over:
        move.value = after.result * (1 - 2 * mover)
        return used
    dice = after.unrolled[0] + after.unrolled[1]
    after.dice_stream = key + np.uint64(move.samples)
    move.samples += dice > 1
    count: int = after.faces if dice else 1
    for k in range(count - 1, -1, -1):  # the first is rolled last, since the rest are its copies
        states[used + k] = after
        s: Struct = states[used + k]
        while roller(s) != NOBODY:
            face = k + (draw(s, s.faces) if dice > 1 else 0)
            give_roll(s, roller(s), 1 + face - (s.faces if face >= s.faces else 0))
        node: Struct = nodes[used + k]
        node.move, node.sibling = m, move.outcome
        move.outcome = used + k
    return used + count


@inlined
def _least_visited(nodes: Table, first: int) -> int:
    chosen = n = first
    while n != NONE:
        if nodes[n]["visits"] < nodes[chosen]["visits"]:
            chosen = n
        n = nodes[n]["sibling"]
    return chosen


@kernel
def descend(
    states: States,
    nodes: Table,
    moves: Table,
    links: Links,
    priors: Floats,
    keys: NDArray[np.uint64],
    c_puct: float,
    used: int,
    tried: int,
    tips: Ints,
) -> tuple[int, int, int]:
    """Walk down each tree and grow it at one move, which goes in `tips`.

    Gives the new counts of nodes and of moves, and the number of times that a move was made.
    """
    made = 0
    for game in range(len(tips)):
        n = game
        while True:
            action = _select(nodes[n], n, moves, links, priors, c_puct)
            new = links[n, action] == NONE
            if new:
                links[n, action] = tried
                tried += 1
            m = links[n, action]
            move: Struct = moves[m]
            if new:
                move.node, move.outcome, move.visits, move.samples = n, NONE, 0, 0
            # A sample keeps widening, as the root of the visits, so its error dies away.
            if new or 0 < move.samples * move.samples <= move.visits:
                used = _add_outcomes(states, nodes, move, m, action, keys[game], used)
                made += 1
                break
            if move.outcome == NONE:
                break
            n = _least_visited(nodes, move.outcome)
        tips[game] = m
    return used, tried, made


@kernel
def take_answers(
    answers: Floats, scores: Floats, masks: Masks, nodes: Table, links: Links, priors: Floats
) -> int:
    """Set up new nodes from the network's probabilities and expected scores, if they are sound."""
    for n in range(len(nodes)):
        if not -_SLACK <= scores[n] <= 1 + _SLACK:
            return BAD_VALUE
        node: Struct = nodes[n]
        node.guess = node.value = 2 * min(max(scores[n], 0.0), 1.0) - 1
        node.visits = 0
        total, legal, sound = 0.0, 0, True
        for action in range(links.shape[1]):
            answer: Any = answers[n, action]
            priors[n, action] = answer = answer if masks[n, action] else np.float32(0)
            sound &= (answer >= 0) & (answer < np.inf)
            total += answer
            legal += masks[n, action]
        if not sound:
            return BAD_PRIOR
        scale = (1 - _UNIFORM_SHARE) / total if total else 0.0
        floor = (_UNIFORM_SHARE if total else 1.0) / legal
        for action in range(links.shape[1]):
            links[n, action] = NONE
            priors[n, action] = priors[n, action] * scale + floor * masks[n, action]
    return SOUND


@kernel
def back_up(
    states: States, nodes: Table, moves: Table, links: Links, priors: Floats, tips: Ints
) -> None:
    """Value each path anew: a move by the mean of its outcomes, and a node by its best move."""
    for m in tips:
        while m != NONE:
            move: Struct = moves[m]
            total, count, n = 0.0, 0, move.outcome
            while n != NONE:
                total += nodes[n]["value"]
                count += 1
                n = nodes[n]["sibling"]
            n = move.node
            if count:
                again = states[move.outcome]["turn"] == states[n]["turn"]
                move.value = (total if again else -total) / count
            move.visits += 1

            best, untried = -1.0, 0.0
            for action in range(links.shape[1]):
                if links[n, action] == NONE:
                    untried += priors[n, action]
                else:
                    best = max(best, moves[links[n, action]]["value"])
            node: Struct = nodes[n]
            # Poor first tries do not condemn a position while likely moves are still untried.
            node.value = best + min(1.0, 2 * untried) * max(0.0, node.guess - best)
            node.visits += 1
            m = node.move
