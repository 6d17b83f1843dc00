"""A translation model and its folder: building one from settings, and opening one that may be a stranger's."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, get_origin, get_type_hints

import torch
from torch import Tensor

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import CONFIG, WEIGHTS, damaged, member, read_json, read_tensors
from nmt.text.subwords import Subwords
from nmt.translation.bilstm import BiLSTM
from nmt.translation.guards.training import Conventions
from nmt.translation.settings import SearchSettings, TranslationSettings
from nmt.translation.transformer import Transformer

Model = Transformer | BiLSTM

TASK = "translation"
SOURCE_SUBWORDS, TARGET_SUBWORDS = "source.spm", "target.spm"
SCALE = ":scale"  # after a matrix's name: the factors of its rows, where it is stored as int8


class Stored(NamedTuple):
    model: Model
    source: Subwords
    target: Subwords
    settings: TranslationSettings
    config: dict[str, Any]


def build_model(settings: TranslationSettings, source_size: int, target_size: int) -> Model:
    kind = Transformer if settings.architecture == "transformer" else BiLSTM
    shared = settings.joint_vocab and settings.tie_embeddings
    return kind(settings, None if shared else source_size, target_size)


def read_config(folder: Path) -> tuple[dict[str, Any], TranslationSettings]:
    path = member(folder, CONFIG)
    config = read_json(path)
    try:
        if config["task"] != TASK:
            raise UserError(f"it holds a {config['task']} model")
        _check_conventions(Conventions(**config["data"]["conventions"]))
        build(SearchSettings, {field.name: config["decoding"][field.name] for field in fields(SearchSettings)})
        if not all(re.fullmatch(r"[\w-]+", config[side]) for side in ("source", "target")):  # they go into file names
            raise UserError("its languages are not language codes")
        return config, build(TranslationSettings, config["settings"])
    except KeyError as error:
        raise damaged(path, f"{error} is missing") from None
    except (UserError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, error) from None


def _check_conventions(conventions: Conventions) -> None:
    for name, hint in get_type_hints(Conventions).items():
        if not isinstance(getattr(conventions, name), get_origin(hint) or hint):
            raise UserError(f"{name!r} is of the wrong type")


def load(folder: Path) -> Stored:
    """The model on the CPU, in float32, ready to translate."""
    config, settings = read_config(folder)
    source, target = (Subwords.load(member(folder, name)) for name in (SOURCE_SUBWORDS, TARGET_SUBWORDS))
    weights, _ = read_tensors(member(folder, WEIGHTS))
    with torch.device("meta"):  # the weights take no memory or time, whatever sizes the configuration claims
        model = build_model(settings, len(source), len(target))
    try:
        model.load_state_dict(_expanded(weights), assign=True)
    except RuntimeError:
        raise damaged(folder / WEIGHTS, f"it does not fit {CONFIG} and the subword models") from None
    return Stored(model.eval(), source, target, settings, config)


def compacted(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """A quarter of the size: each matrix as int8, with a factor for each row."""
    compact = dict(weights)
    for name, matrix in weights.items():
        if matrix.dim() == 2:
            scale = compact[name + SCALE] = matrix.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127
            compact[name] = (matrix / scale).round().to(torch.int8)
    return compact


def _expanded(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * weights[name + SCALE].float() if name + SCALE in weights else tensor.float()
        for name, tensor in weights.items()
        if not name.endswith(SCALE)
    }
