"""What Marian and M2M100 share in `transformers`: the configuration and the tensors' names of its BART."""

from typing import Any

from nmt.translation.convert.checkpoint import KeyMap, Tables, activation
from nmt.translation.model.spec import Spec

TABLES = Tables("model.shared.weight", "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight")
OUTPUT_BIAS = "final_logits_bias"


def spec_fields(config: dict[str, Any]) -> dict[str, Any]:
    heads = config["encoder_attention_heads"]
    if (heads, config["encoder_ffn_dim"]) != (config["decoder_attention_heads"], config["decoder_ffn_dim"]):
        raise ValueError("its encoder and decoder differ in their heads or feed-forward width")
    return {
        "d_model": config["d_model"],
        "d_k": config["d_model"] // heads,
        "d_ff": config["encoder_ffn_dim"],
        "encoder_layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "encoder_heads": heads,
        "decoder_heads": heads,
        "cross_heads": heads,
        "activation": activation(config["activation_function"]),
        "scale_embeddings": config["scale_embedding"],
        "tie_embeddings": config.get("tie_word_embeddings", True),
        "source_size": config["vocab_size"],
        "target_size": config["vocab_size"],
        "shared_embeddings": True,
        "pad_id": config["pad_token_id"],
        "bos_id": config["decoder_start_token_id"],
        "eos_id": config["eos_token_id"],
    }


def layers(spec: Spec) -> KeyMap:
    modules: KeyMap = {}
    for stack, depth in (("encoder", spec.encoder_layers), ("decoder", spec.decoder_layers)):
        for layer in range(depth):
            for ours, theirs in _block(stack).items():
                modules[f"{stack}.{layer}.{ours}"] = tuple(f"model.{stack}.layers.{layer}.{name}" for name in theirs)
        if spec.pre_norm:
            modules[f"{stack}_norm"] = (f"model.{stack}.layer_norm",)
    tensors = {
        f"{ours}.{kind}": tuple(f"{name}.{kind}" for name in theirs)
        for ours, theirs in modules.items()
        for kind in ("weight", "bias")
    }
    if spec.output_bias:
        tensors["output_bias"] = (OUTPUT_BIAS,)
    return tensors


def _block(stack: str) -> KeyMap:
    modules: KeyMap = {
        "feed_forward.expand": ("fc1",),
        "feed_forward.output": ("fc2",),
        "feed_forward_residual.norm": ("final_layer_norm",),
    }
    attentions = {"self": "self_attn", "cross": "encoder_attn"} if stack == "decoder" else {"self": "self_attn"}
    for kind, name in attentions.items():
        modules[f"{kind}_attention.query"] = (f"{name}.q_proj",)
        modules[f"{kind}_attention.key_value"] = (f"{name}.k_proj", f"{name}.v_proj")
        modules[f"{kind}_attention.output"] = (f"{name}.out_proj",)
        modules[f"{kind}_residual.norm"] = (f"{name}_layer_norm",)
    return modules
