"""The peers' own virtual environment, in nmt's cache. None of them is a dependency of nmt."""

import sys
from functools import cache
from pathlib import Path

from benchmarks.process import run
from benchmarks.suite import log
from nmt.text.download import cache_folder

TORCH = "torch==2.13.0"

# What nmt asks of glibc for itself: to keep freed memory instead of faulting it in anew at every step.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}


@cache
def install(*requirements: str) -> Path:
    """The environment's folder of programs, once it has `requirements`. pip does nothing where they are met."""
    install_in("peers", TORCH)  # first and by itself, or a peer would choose the version
    return install_in("peers", TORCH, *requirements)


def install_in(name: str, *requirements: str) -> Path:
    """Another name makes another environment, for a peer that pins what the others need."""
    folder = cache_folder() / name
    programs, record = folder / "bin", folder.with_suffix(".log")
    log.info("Making sure of %s in %s", ", ".join(requirements), folder)
    if not (programs / "pip").exists():
        run([sys.executable, "-m", "venv", folder], record)
    run([programs / "pip", "install", *requirements], record)
    return programs
