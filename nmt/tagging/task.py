"""Tagging as the trainer sees it, and language modelling as a way to pretrain the same network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.tagging.encoded import Encoded, Inputs
from nmt.tagging.network import Ensemble, Network
from nmt.tagging.settings import TaggerSettings
from nmt.tagging.tagger import logits_of
from nmt.text.batching import batches_by_tokens, sample_rows
from nmt.training.task import Batch, Validation

IGNORED = -100  # the label of padding, and of a tag that training never saw; cross_entropy skips it
PREDICTED_WORDS = 2000  # pretraining takes all rarer words for one


class Labelled:
    """Sentences with a label for each word, in batches of similar length."""

    few_shapes = False

    def __init__(self, encoded: Encoded, labels: np.ndarray, settings: TaggerSettings) -> None:
        self.encoded, self.labels, self.settings = encoded, labels, settings

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        lengths, size = self.encoded.sentences.lengths, self.settings.batch_sentences
        order = random.permutation(len(lengths))
        if size:
            order = order[np.argsort(lengths[order], kind="stable")]
            batches = np.split(order, range(size, len(order), size))
        else:
            batches = batches_by_tokens(lengths, self.settings.batch_tokens or 0, order)
        return [batches[index] for index in random.permutation(len(batches))]

    def batch(self, examples: np.ndarray, parts: int) -> Batch:
        places, inside = self.encoded.places(examples)
        labels = torch.from_numpy(np.where(inside, self.labels[places], IGNORED))
        return Batch((*self.encoded.inputs(examples), labels), int(inside.sum()))

    def sample(self, words: float) -> np.ndarray:
        """Sentences with about so many words in all."""
        return sample_rows(len(self.encoded.sentences), 1 + int(words / self.encoded.sentences.lengths.mean()))

    def scores(self, network: Ensemble, rows: np.ndarray) -> dict[str, float]:
        """Accuracy is of all words. The NLL is of those whose tag the network has."""
        places, logits = zip(*logits_of(network, self.encoded, rows), strict=True)
        labels, joined = torch.from_numpy(self.labels[np.concatenate(places)]), torch.cat(logits)
        nll = functional.cross_entropy(joined, labels, reduction="sum") / (labels != IGNORED).sum().clamp_min(1)
        return {"nll": float(nll), "accuracy": float((joined.argmax(-1) == labels).double().mean())}


class TaggingTask(Labelled):
    def __init__(self, encoded: Encoded, tags: np.ndarray, settings: TaggerSettings, valid: Labelled, words: float):
        """Each validation takes about `words` words."""
        super().__init__(encoded, tags, settings)
        self.valid, self.valid_rows = valid, valid.sample(words)
        self.train_rows = self.sample(min(words, len(valid.labels)) / 4)

    def loss(self, model: Any, *tensors: Tensor) -> Tensor:
        """A sum: a mean would shrink each member's gradient beside `table_epsilon`."""
        return torch.stack([self._loss(member, *tensors) for member in model.members]).sum()

    def _loss(self, model: Network, *tensors: Tensor) -> Tensor:
        inputs, labels = Inputs._make(tensors[:-1]), tensors[-1].flatten()

        def loss_of(vectors: Tensor) -> Tensor:
            logits, smoothing = model.classify(vectors, inputs.lengths).flatten(0, 1), self.settings.label_smoothing
            return functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)

        vectors = model.vectors(inputs)  # [batch, length, width]
        if self.settings.adversarial:
            # Miyato et al. (2017): learn from each sentence once its vectors are pushed the way that hurts most.
            trial, inside = vectors.detach().requires_grad_(), (tensors[-1] != IGNORED)[..., None]
            worst = functional.normalize(torch.autograd.grad(loss_of(trial), trial)[0], dim=(1, 2))  # type: ignore[arg-type]
            size = torch.linalg.vector_norm(trial.detach() * inside, dim=(1, 2), keepdim=True)
            vectors = vectors + self.settings.adversarial * size * worst
        return loss_of(vectors)

    def validate(self, model: Any) -> Validation:
        train, valid = self.scores(model.eval(), self.train_rows), self.valid.scores(model, self.valid_rows)
        model.train()
        metrics = {"train_nll": train["nll"], "valid_nll": valid["nll"], "accuracy": valid["accuracy"]}
        return Validation(valid["accuracy"], metrics)


class NextWordModel(nn.Module):
    """A tagger's network whose onward states predict the next word, and whose backward states the previous one."""

    def __init__(self, network: Network, settings: TaggerSettings) -> None:
        super().__init__()
        self.vectors, self.reader, self.dropout = network.vectors, network.layers[0], network.dropout
        self.heads = nn.ModuleList(
            nn.Linear(settings.hidden, PREDICTED_WORDS) for _ in range(1 + settings.bidirectional)
        )

    def forward(self, inputs: Inputs, words: Tensor) -> Tensor:
        """The summed NLL. Only the first layer can learn so: in later ones, each direction has seen the answer."""
        states = self.dropout(self.reader(self.dropout(self.vectors(inputs)), inputs.lengths)).chunk(
            len(self.heads), -1
        )
        around = functional.pad(words, (1, 1), value=IGNORED)
        neighbours = around[:, 2:], around[:, :-2].masked_fill(words == IGNORED, IGNORED)
        losses = [
            functional.cross_entropy(head(side).flatten(0, 1), labels.flatten(), reduction="sum")
            for head, side, labels in zip(self.heads, states, neighbours, strict=False)
        ]
        return torch.stack(losses).mean()


class PretrainingTask(Labelled):
    def __init__(self, encoded: Encoded, settings: TaggerSettings) -> None:
        words = encoded.spellings.words[encoded.sentences.ids]  # numbered by frequency
        super().__init__(encoded, np.where(words < PREDICTED_WORDS, words, 0), settings)

    def loss(self, model: Any, *tensors: Tensor) -> Tensor:
        """`model` lists a NextWordModel for each of the tagger's networks."""
        return torch.stack([each(Inputs._make(tensors[:-1]), tensors[-1]) for each in model]).sum()

    @torch.no_grad()
    def validate(self, model: Any) -> Validation:
        """Only a sign of progress: the last weights are the ones that go on."""
        batch, device = self.batch(self.sample(1000), 1), next(model.parameters()).device
        nll = float(self.loss(model.eval(), *(tensor.to(device) for tensor in batch.tensors))) / batch.tokens
        model.train()
        return Validation(0.0, {"train_nll": nll / len(model)})
