"""What every suite is given, and the machine that it runs on."""

import logging
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import torch

from benchmarks.rows import Row

log = logging.getLogger("nmt.bench")

THREADS = torch.get_num_threads()  # what nmt takes by default, and so what every peer gets


@dataclass(frozen=True)
class Setup:
    data: Path  # a corpus folder
    work: Path  # for everything that the suite writes
    scale: float  # of every duration
    models: tuple[Path, ...] = ()  # for suites that would otherwise train their own
    peers: tuple[str, ...] = ()  # for the train suite; none means all
    peer_batches: tuple[int, ...] = ()  # likewise: the tokens a batch that a peer tries


Part = Callable[[Setup], Iterable[Row]]


def hardware() -> str:
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    processor = f"{name} ({torch.backends.cpu.get_cpu_capability()}), {THREADS} threads"
    return f"{torch.cuda.get_device_name()}, {processor}" if torch.cuda.is_available() else processor
