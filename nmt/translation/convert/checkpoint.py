"""A folder that `transformers` saved, read as data. None of its code is ever run."""

import json
import pickle
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nmt.errors import UserError
from nmt.folder import damaged
from nmt.translation.model.prompts import Prompts
from nmt.translation.model.spec import Spec

# All that is needed besides the weights.
SMALL_FILES = (
    *("README.md", "config.json", "generation_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "target_vocab.json", "source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model"),
)
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # in order of preference; either may come in shards
ACTIVATIONS = {"silu": "swish", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}  # where our names differ

KeyMap = dict[str, tuple[str, ...]]  # each of our tensors, and those of theirs that it is, one after another


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def file(self, name: str) -> Path:
        if not self.has(name):
            raise UserError(f"{self.folder}: {name} is missing. Save both the model and its tokenizer there.")
        return self.folder / name

    def json(self, name: str, optional: bool = False) -> dict[str, Any]:
        if optional and not self.has(name):
            return {}
        try:
            return json.loads(self.file(name).read_bytes())
        except ValueError as error:
            raise damaged(self.folder / name, error) from None

    @property
    def licence(self) -> str | None:
        """As the model card's header names it."""
        card = self.file("README.md").read_text("utf-8", "replace") if self.has("README.md") else ""
        found = re.search(r"""^license:[\s"'-]*([\w.+-]+)""", card, re.MULTILINE)
        return found[1] if found else None

    def weight_files(self) -> list[Path]:
        for name in WEIGHT_FILES:
            if self.has(name):
                return [self.file(name)]
            if self.has(f"{name}.index.json"):
                shards = self.json(f"{name}.index.json")["weight_map"].values()
                return [self.file(shard) for shard in sorted({Path(shard).name for shard in shards})]
        raise UserError(f"{self.folder}: it has neither {' nor '.join(WEIGHT_FILES)}. Save the model there again.")

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor for path in self.weight_files() for name, tensor in _read_tensors(path).items()}


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError:
        raise UserError(f"{path}: it holds more than weights, or is damaged, so it is not loaded.") from None
    except (SafetensorError, RuntimeError, EOFError) as error:
        raise damaged(path, error) from None


class Text(NamedTuple):
    """How a checkpoint reads and writes."""

    sides: dict[str, dict[str, Any]]  # the content of vocabulary.json
    prompts: Prompts
    source: str  # the languages that it has by default
    target: str


class Family(NamedTuple):
    spec: Callable[[Checkpoint], Spec]  # from the small files alone
    keys: Callable[[Spec], KeyMap]
    text: Callable[[Checkpoint, Spec], Text]


def activation(name: str) -> str:
    return ACTIVATIONS.get(name, name)


def mapped_side(file: str, ids: dict[str, int], size: int) -> dict[str, Any]:
    """For vocabulary.json. A row that has no piece is no text."""
    pieces = [""] * size
    for piece, id_ in ids.items():
        pieces[id_] = piece
    return {"file": file, "pieces": pieces}
