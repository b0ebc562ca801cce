"""A position's value, by iterative deepening within a budget of nodes.

alpha_beta.py defines the horizon, the scale of values, and the networks `ends` and `within`.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined, kernel
from ...game.layout import States
from ...networks.piece_net.net import Packed
from .alpha_beta import NO_MOVE, UNKNOWN, WIN, Control, Frame, Workspace, null_window_search, reset

_FIRST_STEP = WIN // 16
_GROWTH = 2  # one move deeper seldom takes less than this many times the nodes
_NO_LIMIT = 2**62


class Task(Protocol):
    """One position's search, as a kernel sees a record of `TASK`."""

    # Inputs.
    dice: int  # left in both hands
    nodes: int  # the budget
    to_the_end: int  # 1 if the budget is likely to reach the round's end
    is_child: int  # 1 if it is one move on from its parent: the last task that is no child
    # Outputs.
    value: int  # the mover's, from -WIN to WIN; on the way in, a first guess
    move: int  # attains `value`, or is NO_MOVE if every move loses; not for a child
    horizon: int  # that of the deepest search that finished
    used: int  # nodes


TASK = np.dtype([(name, "i8") for name in Task.__annotations__])


@inlined
def _find_value(
    work: Workspace, ends: Packed, within: Packed, task: Task, lower: int, upper: int
) -> bool:
    """Narrow the bounds on the root's value by null-window searches until they meet.

    This is MTD(f) with a growing step. The first test is at the task's value. Each later one is a
    step beyond the last bound, and the step doubles each time, up to bisection once the value is
    bracketed. Sets the task's `value` and `move` and returns True, unless the nodes run out first.
    """
    root: Frame = work.frames[0]
    guess, move, step = task.value, NO_MOVE, _FIRST_STEP
    while lower < upper:
        beta = min(max(guess, lower + 1), upper)
        value = null_window_search(work, ends, within, beta)
        if value == UNKNOWN:
            return False
        if value >= beta:
            lower, move = value, root.best_move
            guess = min(lower + step, (lower + upper + 1) // 2 + (upper == WIN) * WIN)
        else:
            upper = value
            guess = max(upper - step, (lower + upper + 1) // 2 - (lower == -WIN) * WIN)
        step = min(2 * step, WIN)
    task.value, task.move = lower, move
    return True


@kernel
def iterative_deepening(
    work: Workspace,
    ends: Packed,
    within: Packed,
    states: States,
    tasks: NDArray[np.void],
    margin: int,
) -> None:
    """Search each of `states` as deep as its task's budget allows, and fill in the outputs.

    - The horizon starts one move ahead, which is searched whatever it costs. It then goes one move
      deeper at a time, while the nodes left are likely to be enough.
    - A `to_the_end` task tries horizon 0 at once. It reserves a quarter of its nodes, to deepen in
      the usual way if that fails.
    - A child has no limit on its nodes. It is searched to its parent's horizon, with its parent's
      table, so the two values agree. If its move gives up more than `margin`, the value shows only
      that it does.
    """
    control: Control = work.control[0]
    root: Frame = work.frames[0]
    parent = 0
    for k in range(len(tasks)):
        task: Task = tasks[k]
        work.path[0], root.dice = states[k], task.dice
        reserve, shallowest = task.nodes // 4 * task.to_the_end, task.dice - 1
        if task.is_child:
            control.nodes, control.horizon = _NO_LIMIT, tasks[parent]["horizon"]
            upper = tasks[parent]["value"]
            lower = max(-WIN, upper - margin - 1)
            if states[k]["turn"] != states[parent]["turn"]:
                lower, upper = -upper, -lower
        else:
            parent, lower, upper = k, -WIN, WIN
            reset(work, task.dice)
            control.nodes, control.horizon = task.nodes - reserve, 0 if reserve else shallowest
        while True:
            left = control.nodes
            before = control.nodes = _NO_LIMIT if control.horizon == shallowest else left
            done = _find_value(work, ends, within, task, lower, upper)
            used = before - control.nodes
            task.used, control.nodes = task.used + used, left - used
            if done:
                task.horizon = control.horizon
                if task.is_child or control.horizon == 0 or control.nodes < _GROWTH * used:
                    break
                control.horizon -= 1
            elif reserve:
                control.nodes, control.horizon, reserve = reserve, shallowest, 0
            else:
                break
