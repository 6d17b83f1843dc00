"""Untrained networks of every kind, with weights that make every layer matter, and sources for them."""

import dataclasses
import shutil

import numpy as np
import torch

from nmt.folder import WEIGHTS, write_tensors
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS
from nmt.translation.model.package import Manifest, new_network
from nmt.translation.model.shortlist import SHORTLIST
from nmt.translation.model.spec import Spec

SIZE = 60
T5 = {"norm": "rms", "pre_norm": True, "positions": "relative", "bias": False}
T5 |= {"scale_embeddings": False, "scale_scores": False}
VARIANTS = {
    "post-norm": {},
    "pre-norm": {"pre_norm": True, "shared_embeddings": True},
    "tied keys": {"tie_kv": True, "tie_embeddings": False},
    "odd sizes": {"d_model": 37, "d_k": 21, "d_ff": 70, "encoder_heads": 1, "decoder_heads": 3, "cross_heads": 5},
    "other ids": {"pad_id": SIZE - 1, "bos_id": SIZE - 1, "eos_id": 0},
    "marian": {"activation": "swish", "positions": "halves", "output_bias": True},
    "fairseq": {"activation": "gelu", "positions": "fairseq", "pre_norm": True, "pad_id": 1, "unk_id": 0, "bos_id": 3},
    "t5": T5 | {"scale_output": True, "encoder_heads": 6, "relative_buckets": 8, "relative_distance": 10},
    "flan-t5": T5 | {"activation": "gelu_tanh", "gated": True, "tie_embeddings": False},
    "rotary": {"positions": "rotary", "d_k": 32, "pre_norm": True},
    "narrow rotary": {"positions": "rotary", "d_k": 10, "encoder_heads": 3},
    "bilstm": {"architecture": "bilstm"},
}


def spec_of(variant):
    return Spec(**{"source_size": SIZE, "target_size": SIZE, "d_model": 32, "d_k": 8, "d_ff": 48} | VARIANTS[variant])


def random_model(variant):
    return randomised(spec_of(variant))


def randomised(spec):
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = new_network(spec)
        for name, weight in network.state_dict().items():
            weight.normal_(std=weight.size(1) ** -0.5 if weight.dim() == 2 else 0.2)
            weight += name.endswith("norm.weight")
            if name.endswith("query.weight") and not spec.scale_scores:  # as T5 starts out
                weight *= spec.d_k**-0.5
            if name in ("source_embedding.weight", "target_embedding.weight") and not spec.scale_embeddings:
                weight *= spec.d_model**0.5
    return network.eval()


def random_sources(count, longest=9):
    random = np.random.default_rng(count)
    return [random.integers(EOS + 1, SIZE - 1, random.integers(1, longest + 1)).tolist() for _ in range(count)]


def padded(sources, spec):
    return Sequences.from_lists(sources).padded(np.arange(len(sources)), spec.eos_id, pad=spec.pad_id)


def with_random_weights(trained, folder, **changes):
    """A copy of the model folder `trained`, with another spec and untrained weights."""
    shutil.copytree(trained, folder, ignore=shutil.ignore_patterns("data", SHORTLIST))
    manifest = Manifest.read(trained)
    spec = dataclasses.replace(manifest.spec, **changes)
    dataclasses.replace(manifest, spec=spec).write(folder)
    write_tensors(folder / WEIGHTS, randomised(spec).state_dict(), {})
    return folder
