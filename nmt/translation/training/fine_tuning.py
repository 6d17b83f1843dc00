"""What a run takes over from the model that it starts from."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import psutil
import torch

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import CONFIG, read_json
from nmt.hardware import Hardware
from nmt.text.identifying import Census
from nmt.text.languages import english_name
from nmt.training.presets import differences
from nmt.translation.convert.store import HUB, package_folder
from nmt.translation.data.corpus import Corpus
from nmt.translation.data.prepare import Prepared
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.package import Manifest, Package, new_network
from nmt.translation.model.spec import Shape
from nmt.translation.training.settings import TranslationSettings
from nmt.weights import without_weights

log = logging.getLogger(__name__)

SHAPE = [field.name for field in fields(Shape)]
VOCABULARY = ["vocab_size", "joint_vocab"]
REGULARISATION = ["dropout", "label_smoothing"]
GENTLE_STEPS = {"learning_rate": 3e-4, "warmup_steps": 50, "batch_tokens": 1024, "epochs": 5}
PRETRAINED_RECIPE = {
    "low_rank": 32,
    "learning_rate": 3e-3,
    "warmup_steps": 10,
    "batch_tokens": 768,
    "epochs": 4,
    "dropout": 0.1,
    "weight_decay": 1.0,  # of whitened updates, so a penalty on drift
    "sampled_pieces": 0,  # a proposal from the new pairs alone does not know the parent's mistakes
    "clip_norm": 0.0,
    "validations": 4,
    "scored_pairs": 500,
}
IN_FULL = {"low_rank": 0, "learning_rate": 1e-4, "weight_decay": 0.0, "clip_norm": 1.0}  # those rates would ruin it
MOST_UNKNOWN = 0.01  # a stray symbol here and there is not worth a warning
# Peak memory, in times the weights: the model, the best so far, and the one that is validated, with their int8 forms.
LOW_RANK_COPIES, FULL_COPIES = 6, 9  # in full, the gradients and Adam's two moments come on top
BYTES_AN_ACTIVATION = 120  # for each token of a batch, each block and each unit of d_model


@dataclass(frozen=True)
class Parent:
    name: str  # by which it is found again
    folder: Path  # of its package
    manifest: Manifest

    @classmethod
    def find(cls, model: Path) -> Self:
        folder = package_folder(model)
        return cls(full_name(model), folder, Manifest.read(folder))

    @property
    def is_pretrained(self) -> bool:
        """Also if it was only fine-tuned from such a model."""
        return self.manifest.origin is not None

    def languages(self, corpus: Corpus) -> tuple[str, str]:
        """The corpus's, as the model names them. One of our own can learn any pair."""
        if not self.is_pretrained:
            return corpus.source, corpus.target
        try:
            chosen = self.manifest.for_languages(corpus.source, corpus.target)
        except UserError as error:
            raise UserError(f"{self.name} cannot learn {corpus.source} to {corpus.target}.\n{error}") from None
        return chosen.source, chosen.target

    def load(self, corpus: Corpus) -> Package:
        package = Package.load(self.folder)
        return package.for_languages(*self.languages(corpus)) if self.is_pretrained else package


def full_name(model: Path) -> str:
    return model.as_posix() if model.as_posix().startswith(HUB) else str(model.resolve())


def default_settings(parent: Parent, in_full: bool = False) -> TranslationSettings:
    """The parent's shape, and a recipe by which little of what it knows is lost."""
    spec = parent.manifest.spec
    kept = {name: getattr(spec, name) for name in SHAPE} | {"max_pieces": parent.manifest.max_pieces}
    if parent.is_pretrained:
        return build(TranslationSettings, kept | PRETRAINED_RECIPE | (IN_FULL if in_full else {}))
    trained_with = read_json(parent.folder / CONFIG).get("settings", {})
    kept |= {name: trained_with[name] for name in VOCABULARY + REGULARISATION if name in trained_with}
    return build(TranslationSettings, kept | GENTLE_STEPS)


def require_same_shape(defaults: TranslationSettings, settings: TranslationSettings, parent: Parent) -> None:
    if changes := differences(defaults, settings, SHAPE + VOCABULARY):
        raise UserError(f"--init keeps the shape of {parent.name}, but {changes}. Leave that out.")
    if settings.low_rank and settings.architecture != "transformer":
        raise UserError(f"low_rank is for Transformers, and {parent.name} is not one. Leave that out.")


def require_memory(parent: Parent, settings: TranslationSettings, hardware: Hardware) -> None:
    """On a GPU, batches that do not fit are cut up, so only the weights count."""
    spec = parent.manifest.spec
    weights = sum(weight.nbytes for weight in without_weights(lambda: new_network(spec)).parameters())
    needed = weights * (LOW_RANK_COPIES if settings.low_rank else FULL_COPIES)
    if hardware.device.type == "cuda":
        free, _ = torch.cuda.mem_get_info()
    else:
        free = psutil.virtual_memory().available
        blocks = spec.encoder_layers + spec.decoder_layers
        needed += BYTES_AN_ACTIVATION * (settings.batch_tokens or 0) * blocks * spec.d_model
    if needed > free:
        remedy = "Close other programs" if settings.low_rank else "Set low_rank=32"
        raise UserError(
            f"Fine-tuning {parent.name} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            f"{remedy}, or choose a smaller model."
        )


def check_languages(corpus: Corpus, data: Prepared) -> None:
    """Data that names no languages gets the model's usual pair, and would be learnt under that pair's prompt."""
    for side, language in (("source", corpus.source), ("target", corpus.target)):
        census = Census(language)
        census.add(data.lines("valid", side) or [])
        if found := census.other_language():
            log.warning(
                f"The {side}s seem to be mostly {english_name(found)}, but will be learnt as {english_name(language)}. "
                f"If that is wrong, stop, and start again with --{side} {found}."
            )


def child(parent: Package, name: str, corpus: Corpus, data: Prepared, settings: TranslationSettings) -> Package:
    """The model at the start of the run."""
    unknown = data.train[1].counts(parent.spec.target_size)[parent.spec.unk_id] / len(data.train[1].ids)
    if unknown > MOST_UNKNOWN:
        log.warning(f"The model cannot write {unknown:.0%} of the targets' pieces, and will not learn those.")
    network = without_weights(lambda: new_network(parent.spec, settings.dropout or 0.0))
    network.load_state_dict({key: each.clone() for key, each in parent.network.state_dict().items()}, assign=True)
    conventions = None
    if parent.conventions:
        conventions = Conventions(**data.summary["conventions"])
        if parent.source == corpus.source:
            conventions = parent.conventions.followed_by(conventions)
    named = parent if parent.origin else corpus  # a pretrained model keeps its own codes, such as eng_Latn
    return replace(
        parent,
        source=named.source,
        target=named.target,
        max_pieces=settings.max_pieces,
        conventions=conventions,
        verified=frozenset(),
        parent=name,
        network=network,
        shortlist=None,
        sketch=None,
    )
