"""The Transformer's block, as in "Attention Is All You Need", section 3.1."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn
from torch.nn import functional

from nmt.layers.attention import Attention, KeysValues, Record
from nmt.layers.cache import Cache
from nmt.layers.dropout import Dropout
from nmt.layers.linear import Linear
from nmt.layers.positions import Rotation

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu_,
    "swish": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}


class RMSNorm(nn.RMSNorm):
    """In float32, whatever its input's precision: T5's residual stream reaches 100,000."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x.float(), self.normalized_shape, self.weight.float(), self.eps).to(x.dtype)


class FeedForward(nn.Module):
    """If it is `gated` (Shazeer, 2020), a second, linear expansion multiplies the activated one."""

    def __init__(
        self, d_model: int, d_ff: int, activation: str = "relu", gated: bool = False, bias: bool = True
    ) -> None:
        super().__init__()
        self.activation = activation
        self.expand = Linear(d_model, d_ff, bias)
        self.gate = Linear(d_model, d_ff, bias) if gated else None
        self.output = Linear(d_ff, d_model, bias)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, 1)  # on a matrix, relu_ works in place; on a view of one, autograd would copy it
        hidden = ACTIVATIONS[self.activation](self.expand(rows))
        if self.gate:
            hidden = hidden * self.gate(rows)
        return self.output(hidden).view_as(x)


class Residual(nn.Module):
    """The paper's LayerNorm(x + Dropout(Sublayer(x))), or with `pre_norm` x + Dropout(Sublayer(LayerNorm(x)))."""

    def __init__(self, norm: nn.Module, dropout: float, pre_norm: bool) -> None:
        super().__init__()
        self.norm = norm
        self.dropout = Dropout(dropout)
        self.pre_norm = pre_norm

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class Block(nn.Module):
    """Self-attention, then cross-attention if the block has it, then the feed-forward layer."""

    def __init__(
        self,
        self_attention: Attention,
        cross_attention: Attention | None,
        feed_forward: FeedForward,
        new_residual: Callable[[], Residual],
    ) -> None:
        super().__init__()
        self.self_attention = self_attention
        self.self_residual = new_residual()
        self.cross_attention = cross_attention
        if cross_attention:
            self.cross_residual = new_residual()
        self.feed_forward = feed_forward
        self.feed_forward_residual = new_residual()

    def forward(
        self,
        x: Tensor,  # [batch, length, d_model]
        mask: Tensor | None,
        memory: KeysValues | None = None,
        memory_mask: Tensor | None = None,
        cache: Cache | None = None,
        record: Record | None = None,
        rotate: Rotation | None = None,
    ) -> Tensor:
        def attend_to_self(x: Tensor) -> Tensor:
            seen = self.self_attention.keys_values(x, rotate)
            return self.self_attention(x, cache.extended(seen) if cache else seen, mask, record, rotate)

        x = self.self_residual(x, attend_to_self)
        if cross_attention := self.cross_attention:
            x = self.cross_residual(x, lambda x: cross_attention(x, memory, memory_mask, record))
        return self.feed_forward_residual(x, self.feed_forward)
