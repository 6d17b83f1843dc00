"""Ctrl-C and SIGTERM, which mean the same to a run."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_signals(handler: Callable[..., object]) -> Iterator[None]:
    """Inside the block, either signal calls `handler`. Only the main thread gets signals."""
    names = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {name: signal.signal(name, handler) for name in names}
    try:
        yield
    finally:
        for name, before in previous.items():
            signal.signal(name, before)
