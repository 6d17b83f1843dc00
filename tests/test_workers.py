import os
import signal
import threading
import time

import pytest

from nmt import threads
from nmt.errors import UserError
from nmt.workers import CAN_FORK, Workers

needs_fork = pytest.mark.skipif(not CAN_FORK, reason="workers are forked only on Linux")


@pytest.fixture
def without_fork(monkeypatch):
    monkeypatch.setattr("nmt.workers.CAN_FORK", False)
    monkeypatch.delattr(os, "fork")


def job(order):
    if order == "fail":
        raise ValueError("as ordered")
    if order == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "interrupt":
        raise KeyboardInterrupt
    return order, os.getpid()


@needs_fork
def test_workers_are_kept_answer_in_order_and_end_with_their_owner():
    workers = Workers()
    first, second = (workers.run(job, [(number,) for number in range(count)]) for count in (3, 2))
    orders, processes = zip(*first, strict=True)
    assert orders == (0, 1, 2) and processes[0] == os.getpid() and len(set(processes)) == 3 and second == first[:2]
    del workers
    with pytest.raises(ProcessLookupError):
        os.kill(processes[1], 0)


@needs_fork
@pytest.mark.parametrize(
    ("orders", "error"),
    [(("a", "fail"), ValueError), (("a", "die"), UserError), (("interrupt", "stale"), KeyboardInterrupt)],
)
def test_after_a_failure_the_next_answers_are_the_right_ones(orders, error):
    workers = Workers()
    with pytest.raises(error):
        workers.run(job, [(order,) for order in orders])
    assert [order for order, _ in workers.run(job, [("b",), ("c",)])] == ["b", "c"]


@needs_fork
def test_workers_do_not_keep_the_programs_pipes_open():
    workers, (reading, writing) = Workers(), os.pipe2(os.O_NONBLOCK)
    workers.run(job, [(1,), (2,)])
    os.close(writing)
    assert os.read(reading, 1) == b""
    os.close(reading)


def test_without_fork_threads_work_at_once_within_the_callers_limit(without_fork):
    everyone = threading.Barrier(3, timeout=60)

    def meet(number):
        everyone.wait()
        return number, threads.count()

    with threads.limited(7):
        assert Workers().run(meet, [(0,), (1,), (2,)]) == [(0, 7), (1, 7), (2, 7)]
    with pytest.raises(ValueError, match="as ordered"):
        Workers().run(job, [("a",), ("fail",)])


def test_ctrl_c_ends_the_other_threads_too(without_fork):
    both, finished = threading.Barrier(2, timeout=60), []

    def work(is_main):
        both.wait()
        if is_main:
            raise KeyboardInterrupt
        for _ in range(6000):
            time.sleep(0.01)
        finished.append(True)

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        Workers().run(work, [(True,), (False,)])
    assert not finished and threading.active_count() <= before
