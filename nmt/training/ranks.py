"""The processes that torchrun started. Without torchrun there is one, and all of this does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from nmt.errors import UserError
from nmt.hardware import Hardware

PATIENCE = timedelta(hours=2)  # the others wait while the first process prepares the data


@contextmanager
def joined(hardware: Hardware) -> Iterator[None]:
    if launched() == 1 or distributed.is_initialized():
        yield
        return
    if hardware.device.type == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if hardware.device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def launched() -> int:
    """How many there are, also before they have joined."""
    return int(os.environ.get("WORLD_SIZE", 1))


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_main() -> bool:
    return rank() == 0


@contextmanager
def main_first() -> Iterator[None]:
    """The other processes enter the block once the main one has left it."""
    if not is_main():
        all_sum(0)
    yield
    if is_main():
        all_sum(0)


def all_sum(*numbers: float) -> list[float]:
    if count() == 1:
        return list(numbers)
    totals = torch.tensor(numbers, dtype=torch.float64)
    try:
        distributed.all_reduce(totals)
    except RuntimeError as error:  # here is where the others wait when one process has met a mistake
        raise UserError("Another process of this run has stopped. Its message says why.") from error
    return totals.tolist()


def broadcast(number: float) -> float:
    """The main process's `number`, on every process."""
    return all_sum(number if is_main() else 0)[0]


def broadcast_text(text: str) -> str:
    size = int(broadcast(len(os.fsencode(text))))
    own = os.fsencode(text) if is_main() else bytes(size)
    return os.fsdecode(bytes(int(byte) for byte in all_sum(*own)))
