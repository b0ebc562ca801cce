"""Values from bounds, to the round's end or else as deep as a fixed number of nodes allows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined, kernel
from ...game.layout import States
from ...networks.piece_net.net import Packed
from .alpha_beta import NO_MOVE, UNKNOWN, WIN, Work, bound, forget

_FIRST_JUMP = WIN // 16
_GROWTH = 2  # one move deeper seldom takes less than this many times the nodes
_NO_LIMIT = 2**62
# What is asked about a position, and what is found. See `deepen`.
_ASKED, _FOUND = ("dice", "nodes", "hopeful", "follows"), ("value", "move", "horizon", "used")
TASK = np.dtype([(name, "i8") for name in _ASKED + _FOUND])


@inlined
def _close_in(work: Work, ends: Packed, within: Packed, task: Any, low: int, high: int) -> bool:
    """Narrow these bounds on the value at ply 0 until they meet, unless the nodes run out.

    It aims first at the task's value, and strides further each time until it can halve the rest.
    """
    top: Any = work.frames[0]
    aim, move, jump = task.value, NO_MOVE, _FIRST_JUMP
    while low < high:
        bar = min(max(aim, low + 1), high)
        value = bound(work, ends, within, bar)
        if value == UNKNOWN:
            return False
        if value >= bar:
            low, move = value, top.choice
            aim = min(low + jump, (low + high + 1) // 2 + (high == WIN) * WIN)
        else:
            high = value
            aim = max(high - jump, (low + high + 1) // 2 - (low == -WIN) * WIN)
        jump = min(2 * jump, WIN)
    task.value, task.move = low, move
    return True


@kernel
def deepen(
    work: Work, ends: Packed, within: Packed, states: States, tasks: NDArray[np.void], margin: int
) -> None:
    """Search each position to the lowest `horizon` that its `nodes` reach: the dice then in hand.

    - One move ahead is searched whatever it takes.
    - A `hopeful` task tries for 0 at once, and keeps a quarter of its nodes in case that fails.
    - One that `follows` is a move on from the last that does not, and takes its table and horizon.
      Of a move that gives up more than `margin`, the value shows only that it does.
    - `value` begins as a guess. `move` attains it, or is NO_MOVE if every move loses.
    """
    clock: Any = work.clock[0]
    top: Any = work.frames[0]
    leader = 0
    for k in range(len(tasks)):
        task: Any = tasks[k]
        work.path[0], top.dice = states[k], task.dice
        spare, shallowest = task.nodes // 4 * task.hopeful, task.dice - 1
        if task.follows:
            clock.nodes, clock.horizon = _NO_LIMIT, tasks[leader]["horizon"]
            high = tasks[leader]["value"]
            low = max(-WIN, high - margin - 1)
            if states[k]["turn"] != states[leader]["turn"]:
                low, high = -high, -low
        else:
            leader, low, high = k, -WIN, WIN
            forget(work, task.dice)
            clock.nodes, clock.horizon = task.nodes - spare, 0 if spare else shallowest
        while True:
            left = clock.nodes
            before = clock.nodes = _NO_LIMIT if clock.horizon == shallowest else left
            done = _close_in(work, ends, within, task, low, high)
            used = before - clock.nodes
            task.used, clock.nodes = task.used + used, left - used
            if done:
                task.horizon = clock.horizon
                if task.follows or clock.horizon == 0 or clock.nodes < _GROWTH * used:
                    break
                clock.horizon -= 1
            elif spare:
                clock.nodes, clock.horizon, spare = spare, shallowest, 0
            else:
                break
