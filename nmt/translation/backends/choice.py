"""The fastest backend that can express a model's spec, in a precision that is known to cost it nothing."""

from functools import partial

import torch

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.translation.backends.base import Backend
from nmt.translation.backends.eager import Eager
from nmt.translation.model.package import Package
from nmt.translation.model.spec import Spec
from nmt.weights import release_pages


def has_fast_path(spec: Spec, hardware: Hardware) -> bool:
    """Whether this device has a fast backend that can express the spec."""
    if hardware.device.type == "cuda":
        from nmt.translation.backends.graphed import CudaGraphs

        return not spec.beyond(CudaGraphs.supports)
    if hardware.device.type == "cpu" and this_processor():
        from nmt.translation.backends.int8 import Int8  # LLVM is installed only where there are kernels

        return not spec.beyond(Int8.supports)
    return False


def fastest(package: Package, hardware: Hardware) -> Backend:
    """`package` is as it was loaded."""
    network = package.network
    if hardware.device.type == "cuda" and has_fast_path(package.spec, hardware):
        from nmt.translation.backends.graphed import CudaGraphs

        return CudaGraphs(network, hardware.dtype if "bf16" in package.verified else torch.float32)
    if "int8" in package.verified and has_fast_path(package.spec, hardware) and (processor := this_processor()):
        from nmt.translation.backends.int8 import Int8

        return Int8(network, package.shortlist or package.sketch, processor, partial(release_pages, network))
    return Eager(network)
