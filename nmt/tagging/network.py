"""The tagger's network: a vector for each word, recurrent layers over the sentence, and a score for each tag."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from nmt.kernels.processor import measured_processor
from nmt.layers.dropout import Dropout
from nmt.layers.recurrent import Int8Recurrent, Recurrent
from nmt.tagging.encoded import Inputs
from nmt.tagging.settings import TaggerSettings
from nmt.tagging.vocabulary import UNKNOWN, Vocabulary

CHARACTER_EMBEDDING = 32
PRETRAINED_PROJECTION = 256
TABLE_DEVIATION = 0.1  # with torch's 1, the vectors of rare words would stay mostly noise


class CharacterLSTM(nn.Module):
    """The last state of either direction."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.reader = Recurrent("lstm", CHARACTER_EMBEDDING, hidden, bidirectional=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        onward, backward = self.reader(x, lengths).chunk(2, dim=-1)  # [terms, characters, hidden]
        return torch.cat([onward[torch.arange(len(x)), lengths - 1], backward[:, 0]], dim=-1)


class CharacterCNN(nn.Module):
    """The strongest response of each filter, five characters wide, anywhere in the word."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.filters = nn.Linear(5 * CHARACTER_EMBEDDING, 2 * hidden)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        inside = (torch.arange(x.size(1), device=x.device) < lengths[:, None])[..., None]  # [terms, characters, 1]
        windows = nn.functional.pad(x * inside, (0, 0, 2, 2)).unfold(1, 5, 1).flatten(2)
        return (self.filters(windows).relu() * inside).amax(1)


class WordVectors(nn.Module):
    """Side by side, whichever the settings ask for: the word's own, its spelling's and its pretrained vector."""

    def __init__(self, settings: TaggerSettings, vocabulary: Vocabulary, pretrained_width: int) -> None:
        super().__init__()
        self.settings, self.width = settings, settings.embedding
        self.words = nn.Embedding(len(vocabulary.words) + 1, settings.embedding)
        nn.init.normal_(self.words.weight, std=TABLE_DEVIATION)
        if settings.ngrams:
            self.ngrams = nn.EmbeddingBag(len(vocabulary.ngrams) + 1, settings.embedding, mode="sum")
            nn.init.normal_(self.ngrams.weight, std=TABLE_DEVIATION)
            self.width += settings.embedding
        if settings.characters != "none":
            self.characters = nn.Embedding(len(vocabulary.characters) + 1, CHARACTER_EMBEDDING)
            self.speller = (CharacterLSTM if settings.characters == "lstm" else CharacterCNN)(settings.character_hidden)
            self.width += 2 * settings.character_hidden
        if pretrained_width:
            self.pretrained = nn.Sequential(
                Dropout(settings.dropout), nn.Linear(pretrained_width, PRETRAINED_PROJECTION)
            )
            self.width += PRETRAINED_PROJECTION

    def forward(self, inputs: Inputs) -> Tensor:
        """[batch, length, width]"""
        settings, words = self.settings, inputs.words[inputs.terms]
        if self.training and settings.word_dropout:
            words = words.masked_fill(torch.rand(words.shape, device=words.device) < settings.word_dropout, UNKNOWN)
        parts = [self.words(words)]
        if settings.ngrams:
            kept = nn.functional.dropout(torch.ones_like(inputs.ngrams).float(), settings.ngram_dropout, self.training)
            summed = self.ngrams(inputs.ngrams, inputs.ngram_starts, kept)  # [distinct, embedding]
            parts.append(nn.functional.embedding(inputs.terms, summed))
        if settings.characters != "none":
            spelt = self.speller(self.characters(inputs.characters), inputs.character_counts)
            parts.append(nn.functional.embedding(inputs.terms, spelt))
        if inputs.pretrained.size(-1):  # each source has to learn to do without the other
            sources = torch.cat(parts, dim=-1), self.pretrained(inputs.pretrained.float())
            parts = [self._masked(source, settings.source_masking, rescaled=True) for source in sources]
        return self._masked(torch.cat(parts, dim=-1), settings.masking, rescaled=False)

    def _masked(self, vectors: Tensor, share: float | None, rescaled: bool) -> Tensor:
        """In training, with zeros for that share of the words."""
        if not (self.training and share):
            return vectors
        kept = torch.rand(*vectors.shape[:2], 1, device=vectors.device) >= share
        return vectors * (kept / (1 - share) if rescaled else kept)


class Network(nn.Module):
    def __init__(self, settings: TaggerSettings, vocabulary: Vocabulary, pretrained_width: int) -> None:
        super().__init__()
        self.vectors, self.dropout = WordVectors(settings, vocabulary, pretrained_width), Dropout(settings.dropout)
        self.layers, width = nn.ModuleList(), self.vectors.width
        for _ in range(settings.layers):
            self.layers.append(layer := Recurrent(settings.cell, width, settings.hidden, settings.bidirectional))
            width = layer.width
        self.shortcut: nn.Module | None = None
        if settings.residual:
            self.shortcut = nn.Identity() if self.vectors.width == width else nn.Linear(self.vectors.width, width)
        self.output = nn.Linear(width, len(vocabulary.tags))

    def forward(self, inputs: Inputs) -> Tensor:
        """[batch, length, tags]: logits."""
        return self.classify(self.vectors(inputs), inputs.lengths)

    def classify(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """The same from the words' vectors [batch, length, width]."""
        x = self.dropout(vectors)
        for layer in self.layers:
            states = self.dropout(layer(x, lengths))
            if self.shortcut:
                states = states + (self.shortcut(x) if layer is self.layers[0] else x)
            x = states
        return self.output(x)


class Ensemble(nn.Module):
    """One network, or several that differ in their first weights and their dropout."""

    def __init__(self, settings: TaggerSettings, vocabulary: Vocabulary, pretrained_width: int) -> None:
        super().__init__()
        count = settings.networks or 1
        self.members: Any = nn.ModuleList(Network(settings, vocabulary, pretrained_width) for _ in range(count))

    @property
    def needs_padding(self) -> bool:
        return not isinstance(self.members[0].layers[0], Int8Recurrent)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, inputs: Inputs) -> Tensor:
        """[batch, length, tags]: the logits of the members' mean distribution."""
        if len(self.members) == 1:
            return self.members[0](inputs)
        return torch.stack([member(inputs).log_softmax(-1) for member in self.members]).logsumexp(0)

    def with_int8(self) -> "Ensemble":
        """For tagging alone: the same networks, with int8 LSTM layers where there are kernels for them."""
        layers, processor = [layer for member in self.members for layer in member.layers], measured_processor()
        if not (processor and self.device.type == "cpu" and all(map(Int8Recurrent.suits, layers))):
            return self
        stand_ins: dict[int, Any] = {id(layer): Int8Recurrent(layer, processor) for layer in layers}
        return copy.deepcopy(self, stand_ins | {id(weight): weight for weight in self.parameters()})
