"""A Transformer as a CTranslate2 model folder, with its tokenizer's files beside it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt.errors import UserError
from nmt.layers.attention import Attention
from nmt.text.lines import write_lines
from nmt.translation.convert.exporting import exporting, refuse
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.spec import TRANSFORMERS
from nmt.translation.model.tokenizer import VOCABULARY, Vocabulary, all_pieces

ACTIVATIONS = {"relu": "RELU", "swish": "SWISH", "gelu": "GELU", "gelu_tanh": "GELUTanh"}
NEVER = -1e4  # a logit that half precision can hold


def export(model: Path | str, out: Path) -> None:
    """The weights stay float32: CTranslate2 quantises them when it loads them, as its `compute_type` says."""
    with exporting(model, out) as (package, folder):
        ours = package.spec
        beyond = ours.beyond(TRANSFORMERS)
        if ours.cross_heads != ours.decoder_heads:
            beyond.append(f"cross_heads = {ours.cross_heads} beside decoder_heads = {ours.decoder_heads}")
        refuse(beyond, model, "CTranslate2")

        source_pieces, target_pieces = _pieces(package.tokenizer.source), _pieces(package.tokenizer.target)
        spec = _specification(package.network)
        spec.register_source_vocabulary(source_pieces)
        spec.register_target_vocabulary(target_pieces)
        spec.config.bos_token = spec.config.decoder_start_token = target_pieces[ours.bos_id]
        spec.config.eos_token, spec.config.unk_token = target_pieces[ours.eos_id], target_pieces[ours.unk_id]
        spec.config.add_source_eos = not package.prompts  # a pretrained model's own tokenizer adds it
        spec.validate()
        spec.optimize()  # stores tied tables once
        spec.save(str(folder))

        package.tokenizer.save(folder)
        (folder / VOCABULARY).unlink(missing_ok=True)  # CTranslate2 would take it for its own
        if package.shortlist:
            write_lines(folder / "vmap.txt", _vocabulary_map(package.shortlist, source_pieces, target_pieces))


def _pieces(vocabulary: Vocabulary) -> list[str]:
    """CTranslate2 knows a row by its piece, so each needs one."""
    return [piece or f"<unused_{id_}>" for id_, piece in enumerate(all_pieces(vocabulary))]


def _specification(model: Any) -> Any:
    try:
        from ctranslate2 import specs
    except ModuleNotFoundError:
        raise UserError("Exporting needs CTranslate2: pip install ctranslate2 (the extra `export`).") from None

    ours = model.spec
    alike = {
        "pre_norm": ours.pre_norm,
        "head_dim": ours.d_k,
        "activation": specs.Activation[ACTIVATIONS[ours.activation]],
        "ffn_glu": ours.gated,
        "rms_norm": ours.norm == "rms",
        "relative_attention_bias": ours.positions == "relative",
        "rotary_dim": 0 if ours.positions == "rotary" else None,  # 0 is the whole head
        "rotary_interleave": False,
    }
    encoder = specs.TransformerEncoderSpec(ours.encoder_layers, ours.encoder_heads, **alike)
    decoder = specs.TransformerDecoderSpec(ours.decoder_layers, ours.decoder_heads, **alike)
    encoder.embeddings[0].weight = _array(model.source_table.weight)
    decoder.embeddings.weight = _array(model.target_embedding.weight)
    decoder.projection.weight = _array(model.output_layer.table)
    if ours.output_bias:
        decoder.projection.bias = _array(model.output_bias).copy()
        decoder.projection.bias[ours.pad_id] = NEVER  # OPUS-MT's models would sometimes write it
    if ours.scale_output:
        decoder.scale_outputs = np.float32(model.output_layer.scale)

    for stack, blocks, final_norm, relative_bias in (
        (encoder, model.encoder, model.encoder_norm, model.encoder_bias),
        (decoder, model.decoder, model.decoder_norm, model.decoder_bias),
    ):
        stack.scale_embeddings = ours.scale_embeddings
        if ours.pre_norm:
            _set_norm(stack.layer_norm, final_norm)
        if model.input_layer.encodings is not None:
            stack.position_encodings.encodings = _array(model.input_layer.encodings)  # its own are another kind
        for layer, block in zip(stack.layer, blocks, strict=True):
            _set_block(layer, block)
            if relative_bias:
                layer.self_attention.relative_attention_bias = _array(relative_bias.weight)
                layer.self_attention.relative_attention_max_distance = np.int32(ours.relative_distance)
    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = ours.norm_epsilon
    return spec


def _set_block(layer: Any, block: Any) -> None:
    _set_attention(layer.self_attention, block.self_attention)
    _set_norm(layer.self_attention.layer_norm, block.self_residual.norm)
    if block.cross_attention:
        _set_attention(layer.attention, block.cross_attention)
        _set_norm(layer.attention.layer_norm, block.cross_residual.norm)
    _set_linear(layer.ffn.linear_0, block.feed_forward.expand)
    if block.feed_forward.gate:
        _set_linear(layer.ffn.linear_0_noact, block.feed_forward.gate)
    _set_linear(layer.ffn.linear_1, block.feed_forward.output)
    _set_norm(layer.ffn.layer_norm, block.feed_forward_residual.norm)


def _set_attention(spec: Any, attention: Attention) -> None:
    """Self-attention has one matrix for queries, keys and values; cross-attention keeps the queries apart."""
    keys_values = [attention.key_value] * (2 if attention.tie_kv else 1)
    inputs = [[attention.query], keys_values] if attention.kind == "cross" else [[attention.query, *keys_values]]
    for linear, parts in zip(spec.linear, [*inputs, [attention.output]], strict=True):
        _set_linear(linear, *parts)
    if not attention.scaled:
        spec.queries_scale = np.float32(1)


def _set_linear(spec: Any, *parts: nn.Linear) -> None:
    spec.weight = _array(torch.cat([part.weight for part in parts]))
    if parts[0].bias is not None:
        spec.bias = _array(torch.cat([part.bias for part in parts]))


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma = _array(norm.weight)
    if isinstance(norm, nn.LayerNorm):
        spec.beta = _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def _vocabulary_map(shortlist: Shortlist, source_pieces: list[str], target_pieces: list[str]) -> list[str]:
    """A line is a source piece, a tab and its target pieces. Those after no source piece are always allowed."""
    entries = [("", shortlist.common.tolist())]
    entries += [(piece, shortlist.linked[id_]) for id_, piece in enumerate(source_pieces)]
    return [f"{piece}\t{' '.join(target_pieces[id_] for id_ in ids)}" for piece, ids in entries if ids]
