"""What the libraries below torch keep from one training step to the next."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

SMALL_MODEL = 5_000_000  # parameters

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's options, from malloc.h
# glibc returns large blocks to the kernel, which must then zero them again at every step.
KEEPING = {TRIM_THRESHOLD: 2**30, MMAP_MAX: 0}
# It cannot be asked for its settings. These are the ones that it reaches by itself in a program with large arrays.
USUAL = {TRIM_THRESHOLD: 2**26, MMAP_THRESHOLD: 2**25, MMAP_MAX: 65536}


@contextmanager
def kept(parameters: int) -> Iterator[None]:
    """For the time that a model of so many parameters trains."""
    # oneDNN compiles a kernel for each shape of each product, and two caches keep them, strewn all over the heap. That
    # saves a small model a tenth of its time. A large one would gain nothing, and pay gigabytes.
    capacity = "4096" if parameters < SMALL_MODEL else "64"
    wanted = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": capacity, "LRU_CACHE_CAPACITY": "1"}
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    _set_malloc(KEEPING)
    try:
        yield
    finally:
        _set_malloc(USUAL)
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def returned() -> Iterator[None]:
    """For occasional work inside `kept`, whose blocks would otherwise stay in the heap for good."""
    _set_malloc({MMAP_MAX: USUAL[MMAP_MAX]})
    try:
        yield
    finally:
        _set_malloc(KEEPING)


def _set_malloc(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
