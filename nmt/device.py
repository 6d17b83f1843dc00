"""Where a model runs and in which precision, chosen from what the machine has."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from nmt.errors import UserError

SMALL_MODEL = 5_000_000  # parameters
TRIM_THRESHOLD, MMAP_MAX = -1, -4  # mallopt's options, from malloc.h


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of matrix products; weights and optimizer state are always float32

    @classmethod
    def choose(cls, device: str | None = None, precision: str | None = None) -> "Hardware":
        present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        device = device or next(name for name in present if present[name])
        if not present[device]:
            raise UserError(f"device = {device!r}: this machine has none that torch can use. Leave the setting out.")
        if device == "cuda":
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
            torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles anew for every sentence length
        bf16 = precision == "bf16" if precision else _has_bf16(device)
        return cls(torch.device(device), torch.bfloat16 if bf16 else torch.float32)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16, cache_enabled=False)

    def seed(self, seed: int) -> None:
        """Like torch.manual_seed, but cheap enough to call for every batch."""
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)

    def __str__(self) -> str:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name()}, {precision}"
        if self.device.type == "mps":
            return f"Apple GPU, {precision}"
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return f"{name} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads, {precision}"


def _has_bf16(device: str) -> bool:
    """Emulated bf16 is slower than float32, so only real instructions count."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    wide = device == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and torch.cpu._is_avx512_bf16_supported()


def tune_for_training(parameters: int) -> None:
    """Tell the libraries below torch what to keep from step to step."""
    # oneDNN compiles a kernel for each shape of each product, and two caches keep them, strewn all over the heap. That
    # saves a small model a tenth of its time. A large one would gain nothing, and pay gigabytes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096" if parameters < SMALL_MODEL else "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    # glibc returns large blocks to the kernel, which must then zero them again.
    _set_malloc(TRIM_THRESHOLD, 2**30)
    _set_malloc(MMAP_MAX, 0)


@contextmanager
def returning_memory() -> Iterator[None]:
    """For occasional work during training, whose blocks would otherwise stay in the heap for good."""
    _set_malloc(MMAP_MAX, 65536)
    try:
        yield
    finally:
        _set_malloc(MMAP_MAX, 0)


def _set_malloc(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
