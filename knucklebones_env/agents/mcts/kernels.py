"""Selection, expansion and backup for `TreeSearch`, with one tree for each game of a batch.

A node is a position with a move to make. A move that has been tried is a chance node, whose
outcomes are a linked list of nodes. All the trees share these arrays:

- `states`, `nodes` [node]: the position and its statistics. Node g is the root of game g.
- `moves` [move]: the statistics of each tried move.
- `links`, `priors` [node, action]. A prior is 0 for an illegal action, and positive otherwise.

New nodes go at the end, so that those of one simulation reach the guide as one slice. A value is an
expected reward, from -1 to 1, for the player to move at the node.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...game.chance import draw
from ...game.jit import inlined, kernel
from ...game.layout import NOBODY, Floats, Ints, Masks, States, Struct
from ...game.rules import apply_roll, play, roller

NONE = -1
NODE = np.dtype(
    [
        ("guide_value", np.float32),  # the guide's estimate, before any search
        ("value", np.float32),  # the search's estimate
        ("visits", np.int32),
        ("move", np.int32),  # that led here; NONE at a root
        ("sibling", np.int32),  # the move's next outcome, or NONE
    ]
)
MOVE = np.dtype(
    [
        ("value", np.float32),  # Q, for the player who makes it
        ("visits", np.int32),
        ("node", np.int32),  # where it is made
        ("outcome", np.int32),  # the first; NONE if the move ends the episode
        ("samples", np.int32),  # sets of outcomes drawn, where there are too many to list; else 0
    ]
)
Table = NDArray[np.void]  # of NODE or of MOVE
Links = NDArray[np.int32]  # [node, action]: the index of its MOVE, or NONE if it is untried
OK, BAD_PRIOR, BAD_VALUE = range(3)
_UNIFORM_SHARE = 0.1  # of each prior is made uniform, so that the search can reach any move
_FORCED_ROOT_MOVES = 3  # a root's first simulations each try a new move
_SLACK = 1e-3  # by which rounding may take a value outside 0 to 1


@inlined
def _select(node: Struct, n: int, moves: Table, links: Links, priors: Floats, c_puct: float) -> int:
    """The action to take at node `n`, by PUCT as in AlphaZero.

    It is the argmax of Q(a) + c_puct P(a) sqrt(N + 1) / (1 + N(a)). An untried action's Q is the
    node's own value, so among the untried only the one with the highest prior can win.
    """
    bonus = c_puct * np.sqrt(node.visits + 1.0)
    # A confident prior would never try a second move, so a root begins with its likeliest few.
    force_new = node.move == NONE and node.visits < _FORCED_ROOT_MOVES
    chosen, best = 0, -np.inf
    untried_action, untried_prior = 0, np.float32(0)  # of the untried moves
    for action in range(links.shape[1]):
        if links[n, action] == NONE:
            untried_action = action if priors[n, action] > untried_prior else untried_action
            untried_prior = max(untried_prior, priors[n, action])
        else:
            move: Struct = moves[links[n, action]]
            puct = move.value + bonus * priors[n, action] / (1 + move.visits)
            chosen = action if puct > best else chosen
            best = max(best, puct)
    if untried_prior > 0 and (force_new or node.value + bonus * untried_prior > best):
        return untried_action
    return chosen


@inlined
def _expand(
    states: States, nodes: Table, move: Struct, m: int, action: int, key: np.uint64, num_nodes: int
) -> int:
    """Play `action` as move `m`, and add a node for each outcome. Returns the new `num_nodes`.

    If one die follows, the outcomes are its faces. If several do, they are a stratified sample in
    which each die shows each face once. `key` seeds that sample, and is the same throughout a tree,
    so that moves are compared on common random numbers.
    """
    states[num_nodes] = states[move.node]
    after: Struct = states[num_nodes]
    mover = after.turn
    play(after, action)
    if after.over:
        move.value = after.result * (1 - 2 * mover)
        return num_nodes
    dice = after.unrolled[0] + after.unrolled[1]
    after.dice_stream = key + np.uint64(move.samples)
    move.samples += dice > 1
    count: int = after.faces if dice else 1
    for k in range(count - 1, -1, -1):  # the first is rolled last, since the rest are its copies
        states[num_nodes + k] = after
        s: Struct = states[num_nodes + k]
        while roller(s) != NOBODY:
            face = k + (draw(s, s.faces) if dice > 1 else 0)
            apply_roll(s, roller(s), 1 + face - (s.faces if face >= s.faces else 0))
        node: Struct = nodes[num_nodes + k]
        node.move, node.sibling = m, move.outcome
        move.outcome = num_nodes + k
    return num_nodes + count


@inlined
def _least_visited(nodes: Table, first: int) -> int:
    """The least visited outcome of a move. Outcomes are equally likely, so they take turns."""
    chosen = n = first
    while n != NONE:
        if nodes[n]["visits"] < nodes[chosen]["visits"]:
            chosen = n
        n = nodes[n]["sibling"]
    return chosen


@kernel
def select_and_expand(
    states: States,
    nodes: Table,
    moves: Table,
    links: Links,
    priors: Floats,
    keys: NDArray[np.uint64],
    c_puct: float,
    num_nodes: int,
    num_moves: int,
    leaf_moves: Ints,
) -> tuple[int, int, int]:
    """Walk down each tree and expand one move, whose index goes in `leaf_moves` [game].

    A walk that meets a move which is known to end the episode stops there, and expands nothing.
    Returns the new `num_nodes` and `num_moves`, and the number of expansions.
    """
    expansions = 0
    for game in range(len(leaf_moves)):
        n = game
        while True:
            action = _select(nodes[n], n, moves, links, priors, c_puct)
            new = links[n, action] == NONE
            if new:
                links[n, action] = num_moves
                num_moves += 1
            m = links[n, action]
            move: Struct = moves[m]
            if new:
                move.node, move.outcome, move.visits, move.samples = n, NONE, 0, 0
            # Progressive widening: a move keeps about sqrt(visits) samples of its outcomes.
            if new or 0 < move.samples * move.samples <= move.visits:
                num_nodes = _expand(states, nodes, move, m, action, keys[game], num_nodes)
                expansions += 1
                break
            if move.outcome == NONE:
                break
            n = _least_visited(nodes, move.outcome)
        leaf_moves[game] = m
    return num_nodes, num_moves, expansions


@kernel
def init_nodes(
    probs: Floats, scores: Floats, masks: Masks, nodes: Table, links: Links, priors: Floats
) -> int:
    """Set up new nodes from the guide's `probs` [node, action] and `scores` [node], from 0 to 1.

    The priors are normalised over the legal actions, and mixed with a uniform distribution. Returns
    OK, BAD_PRIOR or BAD_VALUE.
    """
    for n in range(len(nodes)):
        if not -_SLACK <= scores[n] <= 1 + _SLACK:
            return BAD_VALUE
        node: Struct = nodes[n]
        node.guide_value = node.value = 2 * min(max(scores[n], 0.0), 1.0) - 1
        node.visits = 0
        total, legal, valid = 0.0, 0, True
        for action in range(links.shape[1]):
            priors[n, action] = probs[n, action] if masks[n, action] else np.float32(0)
            prob = priors[n, action]
            valid &= (prob >= 0) & (prob < np.inf)
            total += prob
            legal += masks[n, action]
        if not valid:
            return BAD_PRIOR
        scale = (1 - _UNIFORM_SHARE) / total if total else 0.0
        floor = (_UNIFORM_SHARE if total else 1.0) / legal
        for action in range(links.shape[1]):
            links[n, action] = NONE
            priors[n, action] = priors[n, action] * scale + floor * masks[n, action]
    return OK


@kernel
def back_up(
    states: States, nodes: Table, moves: Table, links: Links, priors: Floats, leaf_moves: Ints
) -> None:
    """Recompute the values on the path from each of `leaf_moves` up to its root.

    This is an expectimax backup, and not the usual running mean. A move's Q is the mean value of
    its outcomes, negated if the other player moves there. With u the prior mass of its untried
    actions, a node's value is

        V = max Q + min(1, 2u) max(0, guide_value - max Q).
    """
    for m in leaf_moves:
        while m != NONE:
            move: Struct = moves[m]
            total, count, n = 0.0, 0, move.outcome
            while n != NONE:
                total += nodes[n]["value"]
                count += 1
                n = nodes[n]["sibling"]
            n = move.node
            if count:
                same_mover = states[move.outcome]["turn"] == states[n]["turn"]
                move.value = (total if same_mover else -total) / count
            move.visits += 1

            best, untried_mass = -1.0, 0.0
            for action in range(links.shape[1]):
                if links[n, action] == NONE:
                    untried_mass += priors[n, action]
                else:
                    best = max(best, moves[links[n, action]]["value"])
            node: Struct = nodes[n]
            # Poor first tries do not condemn a position while likely moves are still untried.
            node.value = best + min(1.0, 2 * untried_mass) * max(0.0, node.guide_value - best)
            node.visits += 1
            m = node.move
