"""The kinds of processor that the kernels are compiled for."""

import sys
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Processor:
    level: str  # LLVM's name for the instruction set
    vnni: bool  # it has one instruction for a dot product of bytes
    tile_heights: tuple[int, ...]  # rows of a product at a time, as many as the registers hold, then fewer for the rest
    tile_width: int  # and its columns at a time


AVX512_VNNI = Processor("x86-64-v4", vnni=True, tile_heights=(6, 4, 1), tile_width=64)
AVX2 = Processor("x86-64-v3", vnni=False, tile_heights=(4, 1), tile_width=16)


def this_processor() -> Processor | None:
    """None where there are no kernels. ATEN_CPU_CAPABILITY=avx2 holds them back as it does torch's own."""
    capability = torch.backends.cpu.get_cpu_capability()
    if sys.platform != "linux" or capability not in ("AVX2", "AVX512"):
        return None
    return AVX512_VNNI if capability == "AVX512" and torch.cpu.get_capabilities().get("avx512_vnni") else AVX2
