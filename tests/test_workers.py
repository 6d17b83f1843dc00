import os
import signal
import sys

import pytest

from nmt.errors import UserError
from nmt.workers import Workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only the kernels' platform has workers")


def job(order):
    if order == "fail":
        raise ValueError("as ordered")
    if order == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "interrupt":
        raise KeyboardInterrupt
    return order, os.getpid()


def test_workers_are_kept_answer_in_order_and_end_with_their_owner():
    workers = Workers()
    first, second = (workers.run(job, [(number,) for number in range(count)]) for count in (3, 2))
    orders, processes = zip(*first, strict=True)
    assert orders == (0, 1, 2) and processes[0] == os.getpid() and len(set(processes)) == 3 and second == first[:2]
    del workers
    with pytest.raises(ProcessLookupError):
        os.kill(processes[1], 0)


@pytest.mark.parametrize(
    ("orders", "error"),
    [(("a", "fail"), ValueError), (("a", "die"), UserError), (("interrupt", "stale"), KeyboardInterrupt)],
)
def test_after_a_failure_the_next_answers_are_the_right_ones(orders, error):
    workers = Workers()
    with pytest.raises(error):
        workers.run(job, [(order,) for order in orders])
    assert [order for order, _ in workers.run(job, [("b",), ("c",)])] == ["b", "c"]


def test_workers_do_not_keep_the_programs_pipes_open():
    workers, (reading, writing) = Workers(), os.pipe2(os.O_NONBLOCK)
    workers.run(job, [(1,), (2,)])
    os.close(writing)
    assert os.read(reading, 1) == b""
    os.close(reading)
