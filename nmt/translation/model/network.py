"""What the translation networks have in common: their embeddings, their output layer, and the way they start out."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from nmt.layers.attention import Attention, Record
from nmt.layers.embedding import Embedding, OutputLayer
from nmt.translation.model.spec import Spec

EMBEDDING_SCALE = LINEAR_SCALE = 0.5  # of the first weights, relative to those that would keep a signal's size


class Network(nn.Module, ABC):
    output_bias: Tensor | None

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec

        def table(size: int) -> Embedding:
            return Embedding(size, spec.d_model, spec.scale_embeddings)

        self.source_embedding = None if spec.shared_embeddings else table(spec.source_size)
        self.target_embedding = table(spec.target_size)
        self.output_embedding = None if spec.tie_embeddings else table(spec.target_size)
        self.register_buffer("output_bias", torch.zeros(spec.target_size) if spec.output_bias else None)

    @abstractmethod
    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        """Teacher forcing: [batch, source length] and [batch, target length] to [batch, target length, d_model]."""

    @abstractmethod
    def start(self, source: Tensor, beam: int) -> Any:
        """The state of a search, as nmt.decoding.eager describes it."""

    @abstractmethod
    def step(self, tokens: Tensor, state: Any) -> Tensor:
        """The last `tokens` [rows] to the log-probabilities [rows, vocabulary] of the next."""

    def predict(self, source: Tensor, target: Tensor, record: Record | None = None) -> Tensor:
        """The hidden state from which each token of `target` is predicted: for a b c EOS, it reads BOS a b c."""
        return self(source, nn.functional.pad(target[:, :-1], (1, 0), value=self.spec.bos_id), record)

    @property
    def source_table(self) -> Embedding:
        return self.source_embedding or self.target_embedding

    @property
    def output_layer(self) -> OutputLayer:
        table = (self.output_embedding or self.target_embedding).weight
        return OutputLayer(table, self.output_bias, self.spec.d_model**-0.5 if self.spec.scale_output else 1.0)

    @property
    def device(self) -> torch.device:
        return self.target_embedding.weight.device

    def attentions(self) -> dict[str, list[Attention]]:
        """For each kind of attention, its module in each layer."""
        found: dict[str, list[Attention]] = {}
        for module in self.modules():
            if isinstance(module, Attention):
                found.setdefault(module.kind, []).append(module)
        return found

    def initialise(self) -> None:
        for module in self.modules():
            if isinstance(module, Embedding):
                nn.init.normal_(module.weight, std=EMBEDDING_SCALE / module.scale)
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=LINEAR_SCALE / module.in_features**0.5)
                nn.init.zeros_(module.bias)
