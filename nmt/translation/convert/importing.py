"""From a checkpoint of `transformers` to a folder that holds our package."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch
from torch import Tensor

from nmt.errors import UserError
from nmt.folder import WEIGHTS, write_json, write_tensors
from nmt.progress import bar
from nmt.translation.convert.checkpoint import SMALL_FILES, Checkpoint, Family
from nmt.translation.convert.m2m100 import M2M100
from nmt.translation.convert.marian import MARIAN
from nmt.translation.convert.t5 import T5
from nmt.translation.model.package import Manifest, Origin, new_network
from nmt.translation.model.spec import Spec
from nmt.translation.model.tokenizer import ORIGINAL, VOCABULARY
from nmt.weights import without_weights

FAMILIES = {"marian": MARIAN, "m2m_100": M2M100, "t5": T5, "mt5": T5}
MAX_PIECES = 250  # they have all learnt from single sentences
SPARE_MEMORY = 1.25  # times the weights in float32
# Their tied tables are stored under whichever of these names came first.
TIED_TABLES = ("shared.weight", "decoder.embed_tokens.weight", "encoder.embed_tokens.weight", "lm_head.weight")


def family_of(checkpoint: Checkpoint, name: str) -> Family:
    kind = checkpoint.config.get("model_type")
    if kind not in FAMILIES:
        raise UserError(
            f"{name}: its architecture, {kind}, is not supported. Choose a Marian, M2M100, NLLB or T5 model."
        )
    return FAMILIES[kind]


def describe(checkpoint: Checkpoint, origin: Origin, folder: Path) -> Manifest:
    """Write all but the weights, which need not have been downloaded yet."""
    family = family_of(checkpoint, origin.name)
    with _understood(origin.name):
        spec = family.spec(checkpoint)
        text = family.text(checkpoint, spec)
    (folder / ORIGINAL).mkdir()
    for name in filter(checkpoint.has, SMALL_FILES):
        shutil.copyfile(checkpoint.file(name), folder / ORIGINAL / name)
    write_json(folder / VOCABULARY, text.sides)
    manifest = Manifest(
        spec=spec,
        source=text.source,
        target=text.target,
        max_pieces=MAX_PIECES,
        prompts=text.prompts,
        origin=origin,
    )
    manifest.write(folder)
    return manifest


def weight_shapes(spec: Spec) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in without_weights(lambda: new_network(spec)).state_dict().items()}


def gigabytes(spec: Spec) -> float:
    """Of its weights in float32."""
    return 4 * sum(shape.numel() for shape in weight_shapes(spec).values()) / 1e9


def require_memory(spec: Spec, name: str) -> None:
    needed, free = SPARE_MEMORY * gigabytes(spec), psutil.virtual_memory().available / 1e9
    if needed > free:
        raise UserError(
            f"{name}: it needs {needed:.1f} GB of memory, and {free:.1f} GB is free. Choose a smaller model."
        )


def convert_weights(checkpoint: Checkpoint, spec: Spec, name: str, folder: Path) -> None:
    keys, weights = family_of(checkpoint, name).keys(spec), {}
    for ours, shape in bar(weight_shapes(spec).items(), "Converting", unit=" tensors"):
        parts = [_tensor(checkpoint, theirs, name) for theirs in keys[ours]]
        tensor = torch.cat(parts) if len(parts) > 1 else parts[0]
        if tensor.squeeze().shape != torch.empty(shape, device="meta").squeeze().shape:
            raise UserError(f"{name}: {keys[ours][0]} does not fit its config.json. Save or download the model again.")
        weights[ours] = tensor.float().reshape(shape)
        if ours == "output_embedding.weight":  # it may be the embedding's own memory, which cannot be stored twice
            weights[ours] = weights[ours].clone()
    write_tensors(folder / WEIGHTS, weights, {})


def _tensor(checkpoint: Checkpoint, key: str, name: str) -> Tensor:
    aliases = TIED_TABLES if key.endswith(TIED_TABLES) else ()
    for candidate in (key, *aliases, *(f"model.{alias}" for alias in aliases)):
        if candidate in checkpoint.tensors:
            return checkpoint.tensors[candidate]
    raise UserError(f"{name}: its weights have no {key}. Save the whole model for translation, with its output layer.")


@contextmanager
def _understood(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"{name}: its files have no {error}. Save or download the model again.") from None
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        raise UserError(f"{name}: its files do not fit together ({error}). Save or download the model again.") from None
