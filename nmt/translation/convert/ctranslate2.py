"""A Transformer as a CTranslate2 model folder, with its subword models beside it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt.errors import UserError
from nmt.layers.attention import Attention
from nmt.text.lines import write_lines
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Package
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.spec import EITHER, Support

SUPPORTED: Support = {
    "architecture": ("transformer",),
    "tie_kv": EITHER,
    "tie_embeddings": EITHER,
    "shared_embeddings": EITHER,
    "pre_norm": EITHER,
    "activation": ("relu",),
    "norm": ("layer",),
    "positions": ("interleaved", "halves", "fairseq"),
    **dict.fromkeys(["gated", "output_bias", "scale_output"], (False,)),
    **dict.fromkeys(["bias", "scale_embeddings", "scale_scores"], (True,)),
}


def export(folder: Path, out: Path) -> None:
    """The weights stay float32: CTranslate2 quantises them when it loads them, as its `compute_type` says."""
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out}: already in use, and nothing is ever overwritten. Choose another --out.")
    package = Package.load(package_folder(folder))
    ours, source, target = package.spec, package.tokenizer.source, package.tokenizer.target
    if beyond := ours.beyond(SUPPORTED):
        raise UserError(f"{folder}: CTranslate2 has no {', '.join(beyond)}. Export a Transformer.")
    if ours.cross_heads != ours.decoder_heads:
        raise UserError(
            f"{folder}: CTranslate2 cannot express cross_heads = {ours.cross_heads} beside "
            f"decoder_heads = {ours.decoder_heads}. Train with as many of one as of the other."
        )
    spec = _specification(package.network)
    source_pieces, target_pieces = (side.pieces(range(len(side))) for side in (source, target))
    spec.register_source_vocabulary(source_pieces)
    spec.register_target_vocabulary(target_pieces)
    spec.validate()
    spec.optimize()  # stores tied tables once

    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.resolve().parent) as scratch:
        spec.save(scratch)
        package.tokenizer.save(Path(scratch))
        if package.shortlist:
            write_lines(Path(scratch, "vmap.txt"), _vocabulary_map(package.shortlist, source_pieces, target_pieces))
        out.mkdir(exist_ok=True)
        for file in Path(scratch).iterdir():
            file.replace(out / file.name)


def _specification(model: Any) -> Any:
    try:
        from ctranslate2 import specs
    except ModuleNotFoundError:
        raise UserError("Exporting needs CTranslate2: pip install ctranslate2 (the extra `export`).") from None

    settings = model.spec
    alike = {"pre_norm": settings.pre_norm, "head_dim": settings.d_k}
    encoder = specs.TransformerEncoderSpec(settings.encoder_layers, settings.encoder_heads, **alike)
    decoder = specs.TransformerDecoderSpec(settings.decoder_layers, settings.decoder_heads, **alike)
    encoder.embeddings[0].weight = _array(model.source_table.weight)
    decoder.embeddings.weight = _array(model.target_embedding.weight)
    decoder.projection.weight = _array(model.output_layer.table)
    for stack, blocks, final_norm in (
        (encoder, model.encoder, model.encoder_norm),
        (decoder, model.decoder, model.decoder_norm),
    ):
        stack.position_encodings.encodings = _array(model.input_layer.encodings)  # its own are another kind
        if settings.pre_norm:
            _set_norm(stack.layer_norm, final_norm)
        for layer, block in zip(stack.layer, blocks, strict=True):
            _set_block(layer, block)
    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = next(part.eps for part in model.modules() if isinstance(part, nn.LayerNorm))
    return spec


def _set_block(layer: Any, block: Any) -> None:
    _set_attention(layer.self_attention, block.self_attention)
    _set_norm(layer.self_attention.layer_norm, block.self_residual.norm)
    if block.cross_attention:
        _set_attention(layer.attention, block.cross_attention)
        _set_norm(layer.attention.layer_norm, block.cross_residual.norm)
    _set_linear(layer.ffn.linear_0, block.feed_forward.expand)
    _set_linear(layer.ffn.linear_1, block.feed_forward.output)
    _set_norm(layer.ffn.layer_norm, block.feed_forward_residual.norm)


def _set_attention(spec: Any, attention: Attention) -> None:
    """Self-attention has one matrix for queries, keys and values; cross-attention keeps the queries apart."""
    keys_values = [attention.key_value] * (2 if attention.tie_kv else 1)
    inputs = [[attention.query], keys_values] if attention.kind == "cross" else [[attention.query, *keys_values]]
    for linear, parts in zip(spec.linear, [*inputs, [attention.output]], strict=True):
        _set_linear(linear, *parts)


def _set_linear(spec: Any, *parts: nn.Linear) -> None:
    spec.weight = _array(torch.cat([part.weight for part in parts]))
    spec.bias = _array(torch.cat([part.bias for part in parts]))


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def _vocabulary_map(shortlist: Shortlist, source_pieces: list[str], target_pieces: list[str]) -> list[str]:
    """A line is a source piece, a tab and its target pieces. Those after no source piece are always allowed."""
    entries = [("", shortlist.common.tolist())]
    entries += [(piece, shortlist.linked[id_]) for id_, piece in enumerate(source_pieces)]
    return [f"{piece}\t{' '.join(target_pieces[id_] for id_ in ids)}" for piece, ids in entries if ids]
