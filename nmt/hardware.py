"""Where a model runs, in which precision and on how many threads, chosen from what the machine has."""

import logging
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

import torch

from nmt import threads as cores
from nmt.errors import UserError, first_line

log = logging.getLogger(__name__)

DEVICES = ("cuda", "mps", "cpu")  # in order of preference, for training
INFERENCE_DEVICES = ("cuda", "cpu")  # Apple's GPU has never been tried, and has none of the fast paths


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of matrix products; weights and optimizer state are always float32
    threads: int

    @classmethod
    def choose(cls, device: str | None = None, precision: str | None = None, threads: int | None = None) -> "Hardware":
        """For inference."""
        if device is None:
            device = next(filter(_is_usable, INFERENCE_DEVICES))
        elif device not in DEVICES:
            raise UserError(f"device = {device!r}: choose one of {', '.join(DEVICES)}.")
        elif not _is_usable(device):
            raise UserError(f"device = {device!r}: this machine has none that torch can use. Choose cpu.")
        bf16 = precision == "bf16" if precision else _has_bf16(device)
        with cores.limited(threads):
            return cls(torch.device(device), torch.bfloat16 if bf16 else torch.float32, cores.count())

    @classmethod
    def for_training(cls, device: str | None, precision: str | None, threads: int | None) -> "Hardware":
        return cls.choose(next(filter(_is_usable, DEVICES)) if device is None else device, precision, threads)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """torch's settings belong to the whole process, so they are ours only inside this block."""
        with ExitStack() as undo:
            undo.enter_context(cores.limited(self.threads))
            threads = min(self.threads, cores.free.get() or self.threads)
            if torch.get_num_threads() != threads:
                undo.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(threads)
            if self.device.type == "cuda":  # cuDNN's attention compiles anew for every sentence length
                undo.callback(torch.backends.cuda.enable_cudnn_sdp, torch.backends.cuda.cudnn_sdp_enabled())
                torch.backends.cuda.enable_cudnn_sdp(False)
            if self.device.type == "cpu" and self.dtype == torch.bfloat16 and not _onednn_has_bf16():
                undo.callback(setattr, torch.backends.mkldnn, "enabled", torch.backends.mkldnn.enabled)
                torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
            yield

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
        return f"{name} ({torch.backends.cpu.get_cpu_capability()}), {self.threads} threads, {precision}"


def _is_usable(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_available() and _gpu_has_kernels()
    return device == "cpu" or torch.backends.mps.is_available()


@cache
def _gpu_has_kernels() -> bool:
    """torch calls an old GPU available even where it was built without code for it. Only running something tells."""
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        log.warning(f"This build of torch cannot run on the GPU ({first_line(error)}), which leaves the CPU.")
        return False
    return True


def _onednn_has_bf16() -> bool:
    """If not, torch hands it an LSTM in bf16 all the same, and fails."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _has_bf16(device: str) -> bool:
    """Emulated bf16 is slower than float32, so only real instructions count."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    wide = device == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and torch.cpu._is_avx512_bf16_supported()
