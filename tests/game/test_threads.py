"""Large batches are shared among threads, with the same results."""

import multiprocessing
import threading

import gymnasium
import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.game import threads
from support import random_legal


@pytest.fixture
def use_threads(monkeypatch):
    """Makes a batch of 16 count as large, on a machine with four cores that is never busy."""

    def begin():
        monkeypatch.setattr(threads, "CHUNK_SIZE", 8)
        monkeypatch.setattr(threads, "_BACKOFF", 0)
        monkeypatch.setattr(threads, "_workers", None)
        monkeypatch.setattr(threads, "cores", lambda: 4)
        monkeypatch.setattr(threads.numba.config, "NUMBA_NUM_THREADS", 4)

    return begin


def played(**rules):
    batch, rng = kb.BatchEnv(101, **rules), np.random.default_rng(0)
    vector = gymnasium.make_vec("Knucklebones-v0", 101, opponent="greedy", **rules)
    ours, theirs = [batch.reset(seed=0)], [vector.reset(seed=0)]
    for _ in range(30):
        ours.append(batch.step(random_legal(ours[-1].masks, rng)))
        theirs.append(vector.step(random_legal(theirs[-1][-1]["action_mask"], rng)))
    return ours, theirs


@pytest.mark.parametrize("rules", [{}, {"open_hand": True, "betting": True}])
def test_threads_change_no_result(use_threads, rules):
    alone = played(**rules)
    use_threads()
    np.testing.assert_equal(played(**rules), alone)


def meet():
    """Returns only if two threads each take a chunk."""
    barrier = threading.Barrier(2, timeout=30)
    threads.parallel_for(16, lambda *_: barrier.wait())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_chunks_run_side_by_side_also_after_a_fork(use_threads):
    use_threads()
    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_workers_error_reaches_the_caller(use_threads):
    use_threads()
    barrier, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def work(start, stop):
        barrier.wait()
        if threading.current_thread() is not caller:
            raise KeyError(start)

    with pytest.raises(KeyError):
        threads.parallel_for(16, work)
