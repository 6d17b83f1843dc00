"""Python's collector of cyclic garbage, whose every full sweep goes through all of torch's objects."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """For a bounded piece of work whose many small objects live until it ends.

    The collector belongs to the whole process. A second thread would take the first one's pause for its owner's wish.
    """
    pauses = gc.isenabled() and threading.current_thread() is threading.main_thread()
    if pauses:
        gc.disable()
    try:
        yield
    finally:
        if pauses:
            gc.enable()
