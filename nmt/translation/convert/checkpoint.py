"""A folder that `transformers` saved, read as data. None of its code is ever run."""

import json
import pickle
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from nmt.errors import UserError
from nmt.folder import damaged
from nmt.translation.model.prompts import Prompts
from nmt.translation.model.spec import Spec

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# All that is needed besides the weights.
SMALL_FILES = (
    *("README.md", "config.json", "generation_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "target_vocab.json", "source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model"),
)
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # in order of preference; either may come in shards
ACTIVATIONS = {"silu": "swish", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}  # where our names differ
LFS_POINTER = b"version https://git-lfs"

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
        with (self.folder / name).open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise UserError(
                    f"{self.folder / name}: it is only Git's pointer to the file. Run `git lfs pull` there."
                )
        return self.folder / name

    def json(self, name: str, optional: bool = False) -> dict[str, Any]:
        if optional and not self.has(name):
            return {}
        try:
            content = json.loads(self.file(name).read_bytes())
        except ValueError as error:
            raise damaged(self.folder / name, error) from None
        if not isinstance(content, dict):
            raise damaged(self.folder / name, "it is no JSON object")
        return content

    def sentencepiece(self, name: str) -> SentencePieceProcessor:
        processor = SentencePieceProcessor()
        try:
            processor.LoadFromSerializedProto(self.file(name).read_bytes())
        except (RuntimeError, ValueError):
            raise damaged(self.folder / name, "SentencePiece cannot read it") from None
        return processor

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        path = self.file("tokenizer.json")
        try:
            return Tokenizer.from_file(str(path))
        except Exception as error:  # it raises nothing more exact
            raise damaged(path, error) from None

    def mapped_side(self, name: str, ids: dict[str, int], size: int) -> dict[str, Any]:
        """For vocabulary.json: a SentencePiece model, and the ids of its pieces. A row without a piece is no text."""
        self.sentencepiece(name)
        pieces = [""] * size
        for piece, id_ in ids.items():
            if id_ >= size:
                raise ValueError(f"the piece {piece} is beyond the model's {size:,} ids")
            pieces[id_] = piece
        return {"file": name, "pieces": pieces}

    def json_side(self, size: int) -> dict[str, Any]:
        """For vocabulary.json: a tokenizer.json."""
        if self.tokenizer.get_vocab_size() > size:
            raise ValueError(f"tokenizer.json has more than the model's {size:,} ids")
        return {"file": "tokenizer.json", "size": size}

    @property
    def licence(self) -> str | None:
        """As the model card's header names it."""
        card = self.file("README.md").read_text("utf-8", "replace") if self.has("README.md") else ""
        found = re.search(r"""^license: *(?:\n *- *)?["'\[]*([\w.+-]+)""", card, re.MULTILINE)
        return found[1] if found else None

    def shards(self, index: str) -> list[str]:
        """The files that an index of weights lists. They can only be beside it."""
        files = self.json(index).get("weight_map")
        if not isinstance(files, dict):
            raise damaged(self.folder / index, "it has no weight_map")
        return sorted({Path(str(file)).name for file in files.values()})

    def weight_files(self) -> list[Path]:
        for name in WEIGHT_FILES:
            if self.has(name):
                return [self.file(name)]
            if self.has(f"{name}.index.json"):
                return [self.file(shard) for shard in self.shards(f"{name}.index.json")]
        raise UserError(f"{self.folder}: it has neither {' nor '.join(WEIGHT_FILES)}. Save the model there again.")

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor for path in self.weight_files() for name, tensor in _read_tensors(path).items()}

    def tensor(self, *names: str) -> Tensor | None:
        """By the first of the names that it has. Saved without its output layer, a model drops "model." from them."""
        for name in names:
            for stored in (name, name.removeprefix("model.")):
                if stored in self.tensors:
                    return self.tensors[stored]
        return None


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        tensors = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError:
        raise UserError(f"{path}: it holds more than weights, or is damaged, so it is not loaded.") from None
    except (SafetensorError, RuntimeError, EOFError, OSError, IndexError, KeyError, ValueError) as error:
        raise damaged(path, str(error).partition(". ")[0] or "it ends too soon") from None
    if not (isinstance(tensors, dict) and all(isinstance(tensor, Tensor) for tensor in tensors.values())):
        raise damaged(path, "it is no table of weights")
    return tensors


class Text(NamedTuple):
    """How a checkpoint reads and writes."""

    sides: dict[str, dict[str, Any]]  # the content of vocabulary.json
    prompts: Prompts
    source: str  # the languages that it has by default
    target: str


class Tables(NamedTuple):
    """Their names for the embeddings and the output layer. Of those that are tied, a file may hold any."""

    shared: str
    source: str
    target: str
    output: str = "lm_head.weight"

    def keys(self, spec: Spec) -> KeyMap:
        keys: KeyMap = {"target_embedding.weight": (self.tied_to_target(spec)[0],)}
        if not spec.shared_embeddings:
            keys["source_embedding.weight"] = (self.source,)
        if not spec.tie_embeddings:
            keys["output_embedding.weight"] = (self.output,)
        return keys

    def tied_to_target(self, spec: Spec) -> list[str]:
        """All names of the target's table, the usual one first."""
        names = [self.shared, self.target, self.source] if spec.shared_embeddings else [self.target]
        return [*names, self.output] if spec.tie_embeddings else names


class Family(NamedTuple):
    spec_fields: Callable[[Checkpoint], dict[str, Any]]  # from the small files alone
    text: Callable[[Checkpoint, Spec], Text]
    layers: Callable[[Spec], KeyMap]
    tables: Tables
    has_stale_output: bool = False  # its files may hold an output layer that was never used, as it is tied

    def keys(self, spec: Spec) -> KeyMap:
        return self.layers(spec) | self.tables.keys(spec)


def activation(name: str) -> str:
    return ACTIVATIONS.get(name, name)
