"""What the translation models have in common: embeddings, the output layer, and the way they start out."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from nmt.layers.attention import Attention, Record
from nmt.layers.dropout import Dropout
from nmt.layers.embedding import Embedding
from nmt.translation.training.settings import ModelSettings


class TranslationModel(nn.Module, ABC):
    def __init__(self, settings: ModelSettings, source_size: int | None, target_size: int) -> None:
        """`source_size` is None where the source shares the target's table."""
        super().__init__()
        self.source_embedding = Embedding(source_size, settings.d_model) if source_size else None
        self.target_embedding = Embedding(target_size, settings.d_model)
        self.output_embedding = None if settings.tie_embeddings else Embedding(target_size, settings.d_model)
        self.dropout = Dropout(settings.dropout or 0.0)

    @abstractmethod
    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        """Teacher forcing: [batch, source length] and [batch, target length] to [batch, target length, d_model]."""

    def embed_source(self, ids: Tensor) -> Tensor:
        return (self.source_embedding or self.target_embedding)(ids)

    @property
    def output_table(self) -> Tensor:
        return (self.output_embedding or self.target_embedding).weight

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        return (hidden @ self.output_table.T).float().log_softmax(-1)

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


EMBEDDING_SCALE = 0.5
LINEAR_SCALE = 0.5
