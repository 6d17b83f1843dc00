"""Untrained models of every kind, with weights that make every layer matter, and sources for them."""

import dataclasses
import shutil

import numpy as np
import torch

from nmt.folder import CONFIG, WEIGHTS, write_json, write_tensors
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS
from nmt.translation.model import stored
from nmt.translation.model.shortlist import SHORTLIST
from nmt.translation.training.settings import TranslationSettings

SIZE = 60
VARIANTS = {
    "post-norm": {},
    "pre-norm": {"pre_norm": True, "joint_vocab": True},
    "tied keys": {"tie_kv": True, "tie_embeddings": False},
    "odd sizes": {"d_model": 37, "d_k": 21, "d_ff": 70, "encoder_heads": 1, "decoder_heads": 3, "cross_heads": 5},
    "bilstm": {"architecture": "bilstm"},
}


def random_model(variant, size=SIZE):
    settings = TranslationSettings(**{"d_model": 32, "d_k": 8, "d_ff": 48, "dropout": 0.0} | VARIANTS[variant])
    return _randomised(settings, size, size)


def _randomised(settings, source_size, target_size):
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = stored.build_model(settings, source_size, target_size)
        for name, weight in model.named_parameters():
            weight.normal_(std=weight.size(1) ** -0.5 if weight.dim() == 2 else 0.2)
            weight += name.endswith("norm.weight")
    return model.eval()


def random_sources(count, longest=9, size=SIZE):
    random = np.random.default_rng(count)
    return [random.integers(EOS + 1, size, random.integers(1, longest + 1)).tolist() for _ in range(count)]


def padded(sources):
    return Sequences.from_lists(sources).padded(np.arange(len(sources)), EOS)


def with_random_weights(trained, folder, **changes):
    """A copy of the model folder `trained`, with other settings and untrained weights."""
    shutil.copytree(trained, folder, ignore=shutil.ignore_patterns("data", SHORTLIST))
    _, source, target, settings, config = stored.load(trained)
    settings = dataclasses.replace(settings, **changes)
    write_json(folder / CONFIG, config | {"settings": dataclasses.asdict(settings)})
    write_tensors(folder / WEIGHTS, _randomised(settings, len(source), len(target)).state_dict(), {})
    return folder
