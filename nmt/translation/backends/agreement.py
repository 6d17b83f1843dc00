"""For a model that comes without validation pairs: does a cheaper precision still write what float32 would?"""

import copy
import logging
from dataclasses import replace

import numpy as np
import torch

from nmt.decoding.search import search
from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.text.sequences import Sequences
from nmt.translation.backends.base import Backend
from nmt.translation.backends.graphed import CudaGraphs
from nmt.translation.backends.probes import PROBES, learnt_sketch
from nmt.translation.model.package import Package

log = logging.getLogger(__name__)

MOST_REGRET = 0.01  # nats a piece


def verified(package: Package, hardware: Hardware) -> Package:
    """With those precisions of this machine that pass, and a sketch if one does. `package` is on the CPU."""
    backends: dict[str, Backend] = {}
    if processor := this_processor():
        from nmt.translation.backends.int8 import Int8

        package = replace(package, sketch=learnt_sketch(package, processor))
        backends["int8"] = Int8(package.network, package.sketch, processor)
    if hardware.device.type == "cuda" and hardware.dtype == torch.bfloat16:
        backends["bf16"] = CudaGraphs(copy.deepcopy(package.network).to(hardware.device), torch.bfloat16)
    regrets = {precision: regret(package, backend) for precision, backend in backends.items()}
    for precision, value in regrets.items():
        if not value <= MOST_REGRET:
            log.warning(f"The model writes differently in {precision}, so it will run in float32, which is slower.")
    passed = frozenset(precision for precision, value in regrets.items() if value <= MOST_REGRET)
    return replace(package, verified=passed)


@torch.inference_mode()
def regret(package: Package, backend: Backend, sentences: list[str] = PROBES) -> float:
    """By how much float32 prefers its own choice to each piece that the backend writes, on average."""
    pad, _, bos, eos = package.spec.specials
    source_prefix, target_prefix = package.prompts.sample() if package.prompts else ([], [])
    sources = Sequences.from_lists(package.tokenizer.source.encode(sentences)).prefixed(source_prefix)
    source = sources.padded(np.arange(len(sources)), eos, pad=pad)
    with backend.decoder() as decoder:
        found = search(
            decoder, source, 2 * sources.lengths, 1, may_loop=[True] * len(sources), prompt=[bos, *target_prefix]
        )
    if not all(found):  # its numbers were not finite
        return np.inf

    regrets = []
    for row, (best, *_) in enumerate(found):
        target = torch.tensor([[*target_prefix, *best.ids]])
        hidden = package.network.predict(torch.tensor([[*sources[row], eos]]), target)
        logits = package.network.output_layer.logits(hidden)[0, len(target_prefix) :]  # [pieces, vocabulary]
        written = logits.gather(1, target[0, len(target_prefix) :, None])[:, 0]
        logits[:, list(set(package.spec.specials) - {eos})] = -torch.inf
        logits[0, eos] = -torch.inf  # no translation is empty
        regrets.append(logits.amax(1) - written)
    return float(torch.cat(regrets).mean())
