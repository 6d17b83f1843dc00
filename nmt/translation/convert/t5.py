"""T5, Flan-T5 and MADLAD."""

import re
from collections.abc import Callable
from typing import Any

from nmt.translation.convert.checkpoint import Checkpoint, Family, KeyMap, Tables, Text, activation
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.spec import Spec

TABLES = Tables("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
UNK = 2
# T5's own translation tasks, for a checkpoint whose configuration lists none.
PREFIXES = {
    "de": "translate English to German: ",
    "fr": "translate English to French: ",
    "ro": "translate English to Romanian: ",
}

_TASK = re.compile(r"translation_(\w+?)_to_(\w+)")
_MADLAD_TOKEN = re.compile(r"<2([a-z]{2,3}(?:[_-]\w+)?)>")


def spec_fields(checkpoint: Checkpoint) -> dict[str, Any]:
    config = checkpoint.config
    is_mt5 = config["model_type"] == "mt5"
    tied = config.get("tie_word_embeddings", not is_mt5)
    projection = config.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")
    pieces = _tokenizer(checkpoint)[0]
    return {
        "d_model": config["d_model"],
        "d_k": config["d_kv"],
        "d_ff": config["d_ff"],
        "encoder_layers": config["num_layers"],
        "decoder_layers": config.get("num_decoder_layers") or config["num_layers"],
        **dict.fromkeys(["encoder_heads", "decoder_heads", "cross_heads"], config["num_heads"]),
        "activation": "gelu_tanh" if projection == "gated-gelu" else activation(projection.removeprefix("gated-")),
        "gated": projection.startswith("gated-"),
        "bias": False,
        "norm": "rms",
        "norm_epsilon": config.get("layer_norm_epsilon", 1e-6),
        "pre_norm": True,
        "positions": "relative",
        "relative_buckets": config.get("relative_attention_num_buckets", 32),
        "relative_distance": config.get("relative_attention_max_distance", 128),
        "scale_embeddings": False,
        "scale_scores": False,
        "scale_output": config.get("scale_decoder_outputs", tied and not is_mt5),  # `transformers` 4 has no such key
        "tie_embeddings": tied,
        "shared_embeddings": True,
        **dict.fromkeys(["source_size", "target_size"], config["vocab_size"]),
        "pad_id": config.get("pad_token_id", 0),
        "unk_id": pieces.get("<unk>", UNK),
        "bos_id": config.get("decoder_start_token_id") or 0,
        "eos_id": config.get("eos_token_id", 1),
    }


def layers(spec: Spec) -> KeyMap:
    modules: KeyMap = {}
    for stack, depth in (("encoder", spec.encoder_layers), ("decoder", spec.decoder_layers)):
        modules[f"{stack}_norm"] = (f"{stack}.final_layer_norm",)
        modules[f"{stack}_bias"] = (f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias",)
        for layer in range(depth):
            for ours, theirs in _block(stack, spec.gated).items():
                modules[f"{stack}.{layer}.{ours}"] = tuple(f"{stack}.block.{layer}.layer.{name}" for name in theirs)
    return {f"{ours}.weight": tuple(f"{name}.weight" for name in theirs) for ours, theirs in modules.items()}


def _block(stack: str, gated: bool) -> KeyMap:
    """Their sublayers are numbered."""
    attentions = [("self", "SelfAttention"), ("cross", "EncDecAttention")][: 2 if stack == "decoder" else 1]
    modules: KeyMap = {}
    for number, (kind, name) in enumerate(attentions):
        modules[f"{kind}_attention.query"] = (f"{number}.{name}.q",)
        modules[f"{kind}_attention.key_value"] = (f"{number}.{name}.k", f"{number}.{name}.v")
        modules[f"{kind}_attention.output"] = (f"{number}.{name}.o",)
        modules[f"{kind}_residual.norm"] = (f"{number}.layer_norm",)
    last = len(attentions)
    modules["feed_forward.expand"] = (f"{last}.DenseReluDense.{'wi_0' if gated else 'wi'}",)
    if gated:
        modules["feed_forward.gate"] = (f"{last}.DenseReluDense.wi_1",)
    modules["feed_forward.output"] = (f"{last}.DenseReluDense.wo",)
    modules["feed_forward_residual.norm"] = (f"{last}.layer_norm",)
    return modules


def text(checkpoint: Checkpoint, spec: Spec) -> Text:
    pieces, encode = _tokenizer(checkpoint)
    if checkpoint.has("tokenizer.json"):
        side = checkpoint.json_side(spec.target_size)
    else:
        side = checkpoint.mapped_side("spiece.model", pieces, spec.target_size)
    sides = {"source": side, "target": side}

    tokens = filter(None, map(_MADLAD_TOKEN.fullmatch, sorted(pieces)))
    if targets := {token[1]: encode(token[0]) for token in tokens}:
        return Text(sides, Prompts(sources={}, targets=targets), UNDETERMINED, UNDETERMINED)

    source, prefixes = _tasks(checkpoint.config)
    targets = {target: encode(prefix.strip()) for target, prefix in prefixes.items()}
    return Text(sides, Prompts(sources={source: []}, targets=targets), source, next(iter(targets)))


def _tasks(config: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The source language of its first translation task, and the prefix for each target that it has from there."""
    by_source: dict[str, dict[str, str]] = {}
    for name, task in (config.get("task_specific_params") or {}).items():
        if pair := _TASK.fullmatch(name):
            by_source.setdefault(pair[1], {})[pair[2]] = task.get("prefix", "")
    return next(iter(by_source.items()), ("en", PREFIXES))


def _tokenizer(checkpoint: Checkpoint) -> tuple[dict[str, int], Callable[[str], list[int]]]:
    """The id of each piece, and a way to encode that takes special tokens for what they are."""
    if checkpoint.has("spiece.model") and not checkpoint.has("tokenizer.json"):
        processor = checkpoint.sentencepiece("spiece.model")
        return {processor.IdToPiece(id_): id_ for id_ in range(len(processor))}, processor.Encode
    tokenizer = checkpoint.tokenizer
    tokenizer.no_padding()
    return tokenizer.get_vocab(), lambda prefix: tokenizer.encode(prefix, add_special_tokens=False).ids


T5 = Family(spec_fields, text, layers, TABLES)
