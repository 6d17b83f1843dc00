"""Untrained models of every kind, with weights that make every layer matter, and sources for them."""

import numpy as np
import torch

from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS
from nmt.translation.settings import TranslationSettings
from nmt.translation.stored import build_model

SIZE = 60
VARIANTS = {
    "post-norm": {},
    "pre-norm": {"pre_norm": True, "joint_vocab": True},
    "tied keys": {"tie_kv": True, "tie_embeddings": False},
    "odd sizes": {"d_model": 37, "d_k": 21, "d_ff": 70, "encoder_heads": 1, "decoder_heads": 3, "cross_heads": 5},
    "bilstm": {"architecture": "bilstm"},
}


def random_settings(variant):
    return TranslationSettings(**{"d_model": 32, "d_k": 8, "d_ff": 48, "dropout": 0.0} | VARIANTS[variant])


def random_model(variant, size=SIZE):
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = build_model(random_settings(variant), size, size)
        for name, weight in model.named_parameters():
            weight.normal_(std=weight.size(1) ** -0.5 if weight.dim() == 2 else 0.2)
            weight += name.endswith("norm.weight")
    return model.eval()


def random_sources(count, longest=9, size=SIZE):
    random = np.random.default_rng(count)
    return [random.integers(EOS + 1, size, random.integers(1, longest + 1)).tolist() for _ in range(count)]


def padded(sources):
    return Sequences.from_lists(sources).padded(np.arange(len(sources)), EOS)
