"""How many cores a piece of work may use."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nmt.errors import UserError

OMP_PAUSE_SOFT = 1  # from omp.h

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
# During a training run: the cores that other programs leave it, beyond which torch gets no threads.
free: ContextVar[int | None] = ContextVar("free", default=None)


def count() -> int:
    """The limit in force. Without one, the cores that the container's quota and torch's own setting leave."""
    if limit := _limit.get():
        return limit
    import loky

    torch = sys.modules.get("torch")
    return min(loky.cpu_count(), torch.get_num_threads()) if torch else loky.cpu_count()


def is_chosen() -> bool:
    """Whether the user has said how many threads to use."""
    return _limit.get() is not None or "OMP_NUM_THREADS" in os.environ


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Inside the block, `count` is this. None changes nothing."""
    if threads is not None and threads < 1:
        raise UserError(f"threads = {threads}: it must be at least 1.")
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def _end_idle_threads() -> None:
    """A forked child has none of OpenMP's threads, yet would wait for them for ever. Ended, they start anew."""
    if extension := sys.modules.get("torch._C"):
        pause = getattr(ctypes.CDLL(extension.__file__), "omp_pause_resource_all", None)
        if pause:
            pause(OMP_PAUSE_SOFT)


if sys.platform == "linux":
    os.register_at_fork(before=_end_idle_threads)
