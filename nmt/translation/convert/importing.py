"""From a checkpoint of `transformers` to a folder that holds our package."""

import shutil
from dataclasses import replace
from pathlib import Path

import psutil
import torch
from torch import Tensor

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import WEIGHTS, write_json, write_tensors
from nmt.progress import bar
from nmt.translation.convert.checkpoint import SMALL_FILES, Checkpoint, Family
from nmt.translation.convert.m2m100 import M2M100
from nmt.translation.convert.marian import MARIAN
from nmt.translation.convert.t5 import T5
from nmt.translation.model.package import Manifest, new_network
from nmt.translation.model.spec import Spec
from nmt.translation.model.tokenizer import ORIGINAL, VOCABULARY
from nmt.weights import without_weights

FAMILIES = {"marian": MARIAN, "m2m_100": M2M100, "t5": T5, "mt5": T5}
MAX_PIECES = 250  # they have all learnt from single sentences
SPARE_MEMORY = 1.25  # times the weights in float32


def family_of(checkpoint: Checkpoint, name: str) -> Family:
    kind = str(checkpoint.config.get("model_type"))
    if kind not in FAMILIES:
        raise UserError(
            f"{name}: its architecture, {kind}, is not supported. Choose a Marian, M2M100, NLLB or T5 model."
        )
    return FAMILIES[kind]


def describe(checkpoint: Checkpoint, name: str, folder: Path) -> Manifest:
    """Write the tokenizer's files. The weights need not have been downloaded yet."""
    family = family_of(checkpoint, name)
    try:
        spec = _spec(family, checkpoint)
        text = family.text(checkpoint, spec)
    except KeyError as error:
        raise UserError(f"{name}: its files have no {error}. Save or download the model again.") from None
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise UserError(f"{name}: nmt cannot run it ({error}). Check its files, or choose another model.") from None
    (folder / ORIGINAL).mkdir()
    for file in filter(checkpoint.has, SMALL_FILES):
        shutil.copyfile(checkpoint.file(file), folder / ORIGINAL / file)
    write_json(folder / VOCABULARY, text.sides)
    return Manifest(spec=spec, source=text.source, target=text.target, max_pieces=MAX_PIECES, prompts=text.prompts)


def _spec(family: Family, checkpoint: Checkpoint) -> Spec:
    fields = family.spec_fields(checkpoint)
    try:
        return build(Spec, fields)
    except UserError as error:  # its remedy is for those who choose settings
        raise ValueError(str(error).partition(":")[0].rstrip(".")) from None


def gigabytes(spec: Spec) -> float:
    """Of its weights in float32."""
    return 4 * sum(shape.numel() for shape in _shapes(spec).values()) / 1e9


def require_room(spec: Spec, name: str, folder: Path) -> None:
    size = gigabytes(spec)
    for what, needed, free in (
        ("memory", SPARE_MEMORY * size, psutil.virtual_memory().available / 1e9),
        (f"disk in {folder.parent}", size, shutil.disk_usage(folder).free / 1e9),
    ):
        if needed > free:
            raise UserError(
                f"{name}: it needs {needed:,.1f} GB of {what}, and {free:,.1f} GB is free. "
                "Free some, or choose a smaller model."
            )


def convert_weights(checkpoint: Checkpoint, spec: Spec, name: str, folder: Path) -> Spec:
    """Returns the spec of what it has written."""
    family = family_of(checkpoint, name)
    spec = _tied_as_stored(spec, checkpoint, family)
    keys, weights = family.keys(spec), {}

    def stored(*names: str) -> Tensor:
        tensor = checkpoint.tensor(*names)
        if tensor is None:
            raise UserError(f"{name}: its weights have no {names[0]}. Save the whole model, with its output layer.")
        if not tensor.is_floating_point() or tensor.element_size() < 2:
            raise UserError(f"{name}: its weights are quantised ({tensor.dtype}). Choose the model as it was trained.")
        return tensor

    for ours, shape in bar(_shapes(spec).items(), "Converting", unit=" tensors"):
        if ours == "target_embedding.weight":
            parts = [stored(*family.tables.tied_to_target(spec))]
        else:
            parts = [stored(theirs) for theirs in keys[ours]]
        if ours == "output_bias":
            parts = [parts[0].flatten()]
        if any(part.shape != (shape[0] // len(parts), *shape[1:]) for part in parts):
            raise UserError(f"{name}: {keys[ours][0]} does not fit its config.json. Save or download the model again.")
        weights[ours] = torch.cat(parts).float()  # a copy: tables that share memory could not be stored
    write_tensors(folder / WEIGHTS, weights, {})
    return spec


def _tied_as_stored(spec: Spec, checkpoint: Checkpoint, family: Family) -> Spec:
    """Whatever config.json says, `transformers` 5 keeps tables apart that differ, as Flan-T5's do."""
    tables = family.tables
    target = checkpoint.tensor(tables.target, tables.shared, tables.source)

    def is_apart(name: str) -> bool:
        table = checkpoint.tensor(name)
        return table is not None and target is not None and not torch.equal(table.float(), target.float())

    return replace(
        spec,
        shared_embeddings=spec.shared_embeddings and not is_apart(tables.source),
        tie_embeddings=spec.tie_embeddings and (family.has_stale_output or not is_apart(tables.output)),
    )


def _shapes(spec: Spec) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in without_weights(lambda: new_network(spec)).state_dict().items()}
