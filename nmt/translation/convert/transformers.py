"""A model as a folder that `transformers` loads: an imported one in its family, and our own as Marian or Pegasus."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from nmt.folder import CONFIG, WEIGHTS, replacing
from nmt.layers.positions import MAX_POSITIONS, sinusoids_in_halves
from nmt.translation.convert import bart
from nmt.translation.convert.checkpoint import Checkpoint, Family
from nmt.translation.convert.exporting import exporting, refuse
from nmt.translation.convert.importing import family_of
from nmt.translation.convert.marian import MARIAN
from nmt.translation.model.package import Package
from nmt.translation.model.spec import EITHER, Spec, Support
from nmt.translation.model.tokenizer import ORIGINAL, all_pieces

AS_MARIAN: Support = {
    "architecture": ("transformer",),
    "activation": ("relu", "swish", "gelu"),
    "norm": ("layer",),
    "positions": ("interleaved",),
    **dict.fromkeys(["tie_kv", "tie_embeddings", "shared_embeddings", "scale_embeddings"], EITHER),
    **dict.fromkeys(["pre_norm", "gated", "output_bias", "scale_output"], (False,)),
    **dict.fromkeys(["bias", "scale_scores"], (True,)),
}
AS_PEGASUS: Support = AS_MARIAN | {"pre_norm": (True,), "shared_embeddings": (True,)}  # its tensors' names are Marian's
MAX_LENGTH = 512  # of what `generate` writes; its own default cuts a sentence short

Weights = dict[str, Tensor]


def export(model: Path | str, out: Path) -> None:
    with exporting(model, out) as (package, folder):
        weights = _imported(package, str(model), folder) if package.prompts else _own(package, str(model), folder)
        with replacing(folder / WEIGHTS) as partial:
            save_file(weights, partial, {"format": "pt"})


def _imported(package: Package, name: str, folder: Path) -> Weights:
    """Write the files that it came with, and return its weights."""
    for path, content in package.tokenizer.files.items():
        if Path(path).parent.name == ORIGINAL:
            (folder / Path(path).name).write_bytes(content)
    checkpoint = Checkpoint(folder)
    precisions = {key: "float32" for key in ("dtype", "torch_dtype") if key in checkpoint.config}
    _write(folder / CONFIG, checkpoint.config | precisions)
    return _renamed(package.network.state_dict(), package.spec, family_of(checkpoint, name))


def _own(package: Package, name: str, folder: Path) -> Weights:
    """Write its configuration and its tokenizer, and return its weights."""
    spec = package.spec
    beyond = spec.beyond(AS_PEGASUS if spec.pre_norm else AS_MARIAN)
    if spec.architecture == "transformer":
        heads = {field: getattr(spec, field) for field in ("encoder_heads", "decoder_heads", "cross_heads")}
        uneven = [f"{field} = {count}" for field, count in heads.items() if count * spec.d_k != spec.d_model]
        if uneven:
            beyond.append(f"{', '.join(uneven)} beside d_k = {spec.d_k} and d_model = {spec.d_model}")
    refuse(beyond, name, "`transformers`, with pre_norm," if spec.pre_norm else "`transformers`")

    _write(folder / CONFIG, _config(spec))
    _write(folder / "generation_config.json", _generation_config(package))
    _write_tokenizer(package, folder)
    weights = _renamed(_in_halves(package.network.state_dict(), spec.d_model), spec, MARIAN)
    weights[bart.OUTPUT_BIAS] = torch.zeros(1, spec.target_size)
    for stack in ("encoder", "decoder"):
        weights[f"model.{stack}.embed_positions.weight"] = sinusoids_in_halves(MAX_POSITIONS, spec.d_model)
    return weights


def _renamed(weights: Weights, spec: Spec, family: Family) -> Weights:
    """The key map, read backwards. Each tensor is a copy, as those that share memory cannot be stored."""
    theirs: Weights = {}
    for ours, names in family.keys(spec).items():
        tensor = weights[ours][None] if ours == "output_bias" else weights[ours]
        parts = [tensor] * len(names) if spec.tie_kv else tensor.chunk(len(names))
        theirs |= dict(zip(names, parts, strict=True))
    if not spec.tie_embeddings:  # then `transformers` 5 may tie no table to another
        theirs |= dict.fromkeys(family.tables.tied_to_target(spec), weights["target_embedding.weight"])
    return {name: tensor.clone() for name, tensor in theirs.items()}


def _in_halves(weights: Weights, d_model: int) -> Weights:
    """The same network with its even dimensions before its odd ones, where their sines and cosines are."""
    order = torch.cat([torch.arange(0, d_model, 2), torch.arange(1, d_model, 2)])

    def permuted(name: str, tensor: Tensor) -> Tensor:
        module, kind = name.split(".")[-2:]
        if module == "output" or module.endswith("norm"):  # these write to the residual stream
            return tensor[order]
        return tensor[:, order] if kind == "weight" else tensor

    return {name: permuted(name, tensor) for name, tensor in weights.items()}


def _special_ids(spec: Spec) -> dict[str, int]:
    return {
        "pad_token_id": spec.pad_id,
        "decoder_start_token_id": spec.bos_id,
        "eos_token_id": spec.eos_id,
        "forced_eos_token_id": spec.eos_id,
    }


def _config(spec: Spec) -> dict[str, Any]:
    config: dict[str, Any] = {"model_type": "pegasus", "architectures": ["PegasusForConditionalGeneration"]}
    if not spec.pre_norm:
        config = {
            "model_type": "marian",
            "architectures": ["MarianMTModel"],
            "share_encoder_decoder_embeddings": spec.shared_embeddings,
            "decoder_vocab_size": spec.target_size,
        }
    return config | {
        "vocab_size": spec.source_size,
        "d_model": spec.d_model,
        "encoder_layers": spec.encoder_layers,
        "decoder_layers": spec.decoder_layers,
        "encoder_attention_heads": spec.encoder_heads,
        "decoder_attention_heads": spec.decoder_heads,
        "encoder_ffn_dim": spec.d_ff,
        "decoder_ffn_dim": spec.d_ff,
        "activation_function": spec.activation,
        "scale_embedding": spec.scale_embeddings,
        "tie_word_embeddings": spec.tie_embeddings,
        "max_position_embeddings": MAX_POSITIONS,
        **_special_ids(spec),
    }


def _generation_config(package: Package) -> dict[str, Any]:
    """Like our search, it writes no special piece and no empty translation."""
    spec, search = package.spec, package.search
    beams = {"num_beams": search.beam, "length_penalty": search.length_penalty}
    return {
        **_special_ids(spec),
        **(beams if search.beam > 1 else {}),
        "suppress_tokens": sorted(set(spec.specials) - {spec.eos_id}),
        "begin_suppress_tokens": [spec.eos_id],
        "max_length": MAX_LENGTH,
    }


def _write_tokenizer(package: Package, folder: Path) -> None:
    """Marian's, which is SentencePiece itself, with a model for each side."""
    tokenizer = package.tokenizer
    tokenizer.save(folder)
    for name, side in (("vocab.json", tokenizer.source), ("target_vocab.json", tokenizer.target)):
        _write(folder / name, {piece: id_ for id_, piece in enumerate(all_pieces(side))})
    config = {
        "tokenizer_class": "MarianTokenizer",
        "separate_vocabs": True,
        "source_lang": package.source,
        "target_lang": package.target,
        "bos_token": tokenizer.target.pieces([package.spec.bos_id])[0],
        "clean_up_tokenization_spaces": False,
    }
    _write(folder / "tokenizer_config.json", config)


def _write(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
