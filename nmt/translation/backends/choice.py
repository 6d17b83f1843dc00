"""The fastest backend that can express a model's spec, in a precision that is known to cost it nothing."""

from functools import partial

import torch

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.translation.backends.base import Backend
from nmt.translation.backends.eager import Eager
from nmt.translation.model.package import Package
from nmt.weights import release_pages


def fastest(package: Package, hardware: Hardware) -> Backend:
    """`package` is as it was loaded."""
    network = package.network
    if hardware.device.type == "cuda":
        from nmt.translation.backends.graphed import CudaGraphs

        if not package.spec.beyond(CudaGraphs.supports):
            return CudaGraphs(network, hardware.dtype if "bf16" in package.verified else torch.float32)
    processor = this_processor()
    if hardware.device.type == "cpu" and processor and "int8" in package.verified:
        from nmt.translation.backends.int8 import Int8  # LLVM is installed only where there are kernels

        if not package.spec.beyond(Int8.supports):
            return Int8(network, package.shortlist or package.sketch, processor, partial(release_pages, network))
    return Eager(network)
