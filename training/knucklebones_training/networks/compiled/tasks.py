"""A queue of tasks in phases, which threads work through inside one kernel, without the GIL.

Tasks begin in order, and none before all of the earlier phases are done. So any number of threads
can join at any time, and the results never depend on which of them ran what.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Ints

from .intrinsics import Args, Intrinsic

KIND, WAITS_FOR = 0, 5  # columns of a task. Its four arguments lie between.
NO_TASK = -1
_CLAIMED, _DONE = 0, 16  # counters, on different cache lines
_SPINS = 400_000  # about as long as a thread takes to sleep and wake, twice over
_NAP = 5e-5  # seconds


class Queue(NamedTuple):
    tasks: Ints  # [task, 6]: its kind, its arguments, and how many tasks must be done before it
    counters: Ints  # atomic: how many tasks have been claimed, and how many are done


def schedule(phases: Iterable[Sequence[Sequence[int]]]) -> Ints:
    """`Queue.tasks`, from phases of (kind, *arguments). A negative kind is run by Python."""
    rows: list[list[int]] = []
    for phase in phases:
        before = len(rows)
        rows += [[*task, *[0] * (WAITS_FOR - len(task)), before] for task in phase]
    return np.array(rows, np.int64)


def _counter(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
    array = context.make_array(sig.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


def _fetch_and_add(typingctx: Context, counters: Type, at: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        counter = _counter(context, builder, sig, args)
        return builder.atomic_rmw("add", counter, args[1].type(1), "acq_rel")

    return types.int64(counters, types.int64), codegen


def _load(typingctx: Context, counters: Type, at: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        return builder.load_atomic(_counter(context, builder, sig, args), "acquire", 8)

    return types.int64(counters, types.int64), codegen


_increment, _read = map(intrinsic, (_fetch_and_add, _load))


@inlined
def take(queue: Queue, claimed: int) -> tuple[int, bool]:
    """Claim the next task, unless one is `claimed` already, and spin until it can begin.

    Gives its number, and whether it can. A number past the last task means that none is left.
    """
    number = _increment(queue.counters, _CLAIMED) if claimed == NO_TASK else claimed
    if number < len(queue.tasks):
        for _ in range(_SPINS):
            if _read(queue.counters, _DONE) >= queue.tasks[number, WAITS_FOR]:
                return number, True
    return number, False


@kernel
def finish(counters: Ints) -> None:
    _increment(counters, _DONE)


def worker(
    tasks: Ints, compiled: Callable[[Queue, int], tuple[int, bool]], python: Callable[..., None]
) -> Callable[[object], None]:
    """A function for each thread to call, which returns once no task is left.

    `compiled` runs tasks until `take` gives one that cannot begin or that is Python's, and returns
    that answer. `python` is called with such a task's kind and arguments.
    """
    queue, failed = Queue(tasks, np.zeros(2 * _DONE, np.int64)), threading.Event()

    def work(_: object) -> None:
        claimed = NO_TASK
        try:
            while not failed.is_set():
                claimed, ready = compiled(queue, claimed)
                if claimed >= len(tasks):
                    return
                if ready:
                    python(*tasks[claimed, :WAITS_FOR].tolist())
                    finish(queue.counters)
                    claimed = NO_TASK
                else:  # on a busy machine, the thread that this one waits for may need its core
                    time.sleep(_NAP)
        except BaseException:
            failed.set()  # or the others would wait for ever
            raise

    return work
