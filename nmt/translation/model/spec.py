"""All that decides what a network computes from its weights."""

from dataclasses import MISSING, dataclass, fields
from typing import Literal

from nmt.config import setting
from nmt.errors import UserError
from nmt.text.subwords import BOS, EOS, PAD, UNK, Specials

MAX_VOCABULARY = 2**20


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The part of a spec that a training run's settings choose."""

    architecture: Literal["transformer", "bilstm"] = setting("transformer", "The kind of model.")
    d_model: int = setting(512, "Width of the embeddings and of every layer's output.", minimum=1, below=16385)
    encoder_layers: int = setting(2, "Blocks in the encoder.", minimum=1, below=257)
    decoder_layers: int = setting(2, "Blocks in the decoder.", minimum=1, below=257)
    encoder_heads: int = setting(4, "Self-attention heads in each encoder block.", minimum=1, below=257)
    decoder_heads: int = setting(4, "Self-attention heads in each decoder block.", minimum=1, below=257)
    cross_heads: int = setting(4, "Heads with which each decoder block reads the source.", minimum=1, below=257)
    d_k: int = setting(128, "Width of one head, whatever d_model and the number of heads.", minimum=1, below=16385)
    d_ff: int = setting(2048, "Inner width of the feed-forward layers.", minimum=1, below=65537)
    tie_kv: bool = setting(False, "One matrix makes both keys and values, in every attention layer.")
    tie_embeddings: bool = setting(True, "One table for target and output, and with joint_vocab for the source too.")
    pre_norm: bool = setting(False, "Normalise before each sublayer, not after it as the paper does.")
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = setting("relu", "In the feed-forward layers.")
    gated: bool = setting(False, "The feed-forward layers have a gate.")
    positions: Literal["interleaved", "halves", "fairseq", "rotary", "relative"] = setting(
        "interleaved", "The paper's sinusoids, two other orders of them, rotary positions, or T5's biases by distance."
    )

    def __post_init__(self) -> None:
        if self.positions == "rotary" and (self.d_k % 2 or self.tie_kv):
            raise UserError("Rotary positions need an even d_k, and do not go with tie_kv. Set positions=interleaved.")


@dataclass(frozen=True, kw_only=True)
class Spec(Shape):
    source_size: int = setting(MISSING, "Pieces in the source's vocabulary.", minimum=1, below=MAX_VOCABULARY)
    target_size: int = setting(MISSING, "Pieces in the target's vocabulary.", minimum=1, below=MAX_VOCABULARY)
    shared_embeddings: bool = setting(False, "The source uses the target's table.")
    bias: bool = setting(True, "The linear layers have biases.")
    output_bias: bool = setting(False, "The logits have a bias, which training leaves as it is.")
    norm: Literal["layer", "rms"] = setting("layer", "rms neither centres nor shifts.")
    norm_epsilon: float = setting(1e-5, "Added to the variance.", below=1)

    relative_buckets: int = setting(32, "Distances that have a bias of their own.", minimum=4, below=1025)
    relative_distance: int = setting(128, "Greater distances share the last bucket.", minimum=4, below=10_000)

    scale_embeddings: bool = setting(True, "Embeddings are multiplied by √d_model on the way in.")
    scale_scores: bool = setting(True, "Attention scores are divided by √d_k.")
    scale_output: bool = setting(False, "The logits are divided by √d_model.")

    pad_id: int = setting(PAD, "Fills up a batch.")
    unk_id: int = setting(UNK, "Stands for text that has no piece.")
    bos_id: int = setting(BOS, "What the decoder reads first.")
    eos_id: int = setting(EOS, "Ends a sentence, on either side.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.specials) >= self.target_size or max(self.pad_id, self.eos_id) >= self.source_size:
            raise UserError("A special id is beyond the vocabulary.")

    @property
    def specials(self) -> Specials:
        return Specials(self.pad_id, self.unk_id, self.bos_id, self.eos_id)

    def variants(self) -> dict[str, str | bool]:
        """The fields that choose between ways of computing, as opposed to sizes and ids."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, str | bool)}

    def beyond(self, supported: "Support") -> list[str]:
        """The variants that `supported` does not list. A field that it has never heard of is among them."""
        return [
            f"{name} = {value!r}" for name, value in self.variants().items() if value not in supported.get(name, ())
        ]


Support = dict[str, tuple[str | bool, ...]]  # for each variant of a spec, the values that something can express
EITHER = (False, True)

# Spelt out, not derived: whoever adds a variant adds it here only once every user of this table can express it.
TRANSFORMERS: Support = {
    "architecture": ("transformer",),
    "activation": ("relu", "swish", "gelu", "gelu_tanh"),
    "norm": ("layer", "rms"),
    "positions": ("interleaved", "halves", "fairseq", "rotary", "relative"),
    **dict.fromkeys(["tie_kv", "tie_embeddings", "shared_embeddings", "pre_norm", "gated"], EITHER),
    **dict.fromkeys(["bias", "output_bias", "scale_embeddings", "scale_scores", "scale_output"], EITHER),
}
