"""A translation model and its folder: building one from settings, and opening one that may be a stranger's."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, get_origin, get_type_hints

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import member, model_config
from nmt.text.subwords import Subwords
from nmt.translation.model.bilstm import BiLSTM
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.transformer import Transformer
from nmt.translation.training.settings import SearchSettings, TranslationSettings
from nmt.weights import with_weights

Model = Transformer | BiLSTM

TASK = "translation"
SOURCE_SUBWORDS, TARGET_SUBWORDS = "source.spm", "target.spm"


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
    with model_config(folder, TASK) as config:
        _check_conventions(Conventions(**config["data"]["conventions"]))
        build(SearchSettings, {field.name: config["decoding"][field.name] for field in fields(SearchSettings)})
        if not all(re.fullmatch(r"[\w-]+", config[side]) for side in ("source", "target")):  # they go into file names
            raise UserError("its languages are not language codes")
        return config, build(TranslationSettings, config["settings"])


def _check_conventions(conventions: Conventions) -> None:
    for name, hint in get_type_hints(Conventions).items():
        if not isinstance(getattr(conventions, name), get_origin(hint) or hint):
            raise UserError(f"{name!r} is of the wrong type")


def load(folder: Path) -> Stored:
    """The model on the CPU, in float32, ready to translate."""
    config, settings = read_config(folder)
    source, target = (Subwords.load(member(folder, name)) for name in (SOURCE_SUBWORDS, TARGET_SUBWORDS))
    model = with_weights(lambda: build_model(settings, len(source), len(target)), folder)
    return Stored(model, source, target, settings, config)
