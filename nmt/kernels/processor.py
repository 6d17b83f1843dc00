"""The kinds of processor that the kernels are compiled for."""

import logging
import os
import sys
from dataclasses import dataclass
from functools import cache

from nmt.errors import first_line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Processor:
    level: str  # LLVM's name for the instruction set
    vnni: str  # LLVM's name for the extension with one instruction for a dot product of bytes; empty if there is none
    tile_heights: tuple[int, ...]  # rows of a product at a time, as many as the registers hold, then fewer for the rest
    tile_width: int  # and its columns at a time
    is_arm: bool = False


AVX512_VNNI = Processor("x86-64-v4", vnni="avx512vnni", tile_heights=(6, 4, 1), tile_width=64)
AVX_VNNI = Processor("x86-64-v3", vnni="avxvnni", tile_heights=(6, 4, 1), tile_width=16)
AVX2 = Processor("x86-64-v3", vnni="", tile_heights=(2, 1), tile_width=32)
# Four of its 32 registers make a vector: 24 hold the sums, 4 the weights, and the rest the inputs.
ARM_DOT = Processor("generic", vnni="dotprod", tile_heights=(6, 4, 1), tile_width=16, is_arm=True)


def processors() -> list[Processor]:
    """All kinds whose kernels run here, the fastest first."""
    import torch

    capability, has = torch.backends.cpu.get_cpu_capability(), torch.cpu.get_capabilities()
    if has.get("dot") and sys.platform in ("linux", "darwin"):
        return [ARM_DOT]
    if sys.platform != "linux" or capability not in ("AVX2", "AVX512"):
        return []
    found = [AVX512_VNNI] if capability == "AVX512" and has.get("avx512_vnni") else []
    held_back = os.environ.get("ATEN_CPU_CAPABILITY") == "avx2" and os.environ.get("ONEDNN_MAX_CPU_ISA") != "AVX2_VNNI"
    if has.get("avx_vnni") and not held_back:
        found.append(AVX_VNNI)
    return [*found, AVX2]


def this_processor() -> Processor | None:
    """None where there are no kernels, or they fail. The variables that hold torch's own back hold these back too."""
    return next(filter(_passes, processors()[:1]), None)


def measured_processor() -> Processor | None:
    """For training and tagging, which gain only if our products beat torch's. On Arm, nobody has timed that."""
    return None if ARM_DOT in processors() else this_processor()


@cache
def _passes(processor: Processor) -> bool:
    try:
        from nmt.kernels import self_test
    except (ImportError, OSError) as error:  # the latter is llvmlite's, for a library that will not load
        fault: str | None = first_line(error)
    else:
        fault = self_test.fault(processor)
    if fault:
        log.warning(f"The int8 kernels failed their self-test here ({fault}), so it runs without them, more slowly.")
    return not fault
