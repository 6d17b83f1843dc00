"""The Tagger: a network with all that it needs to turn words into tags."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import (
    CONFIG,
    WEIGHTS,
    PathLike,
    damaged,
    member,
    model_config,
    read_json,
    require_empty,
    write_json,
    write_tensors,
)
from nmt.hardware import Hardware
from nmt.tagging.corpus import Index, Tagged, extend, terms_of
from nmt.tagging.encoded import Encoded, Inputs
from nmt.tagging.evaluation import compare
from nmt.tagging.matrices import length_mask
from nmt.tagging.network import Ensemble
from nmt.tagging.pretrained import Bert, Vectors
from nmt.tagging.settings import TaggerSettings
from nmt.tagging.vocabulary import Vocabulary
from nmt.text.batching import batches_by_tokens
from nmt.weights import with_weights

TASK = "tagging"
VOCABULARY = "vocabulary.json"
BATCH_WORDS, UNPADDED_BATCH_WORDS = 1024, 4096


class Tagger:
    network: Ensemble

    def __init__(
        self,
        settings: TaggerSettings,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        hardware: Hardware,
        verified: frozenset[str] = frozenset(),
    ) -> None:
        """Without a network yet. `load` and `nmt.train_tagger` are the ways to get a whole one."""
        self.settings, self.vocabulary, self.vectors, self.hardware = settings, vocabulary, vectors, hardware
        self.verified = verified  # which of int8 and bf16 were found to give the tags that float32 gives
        self.pretrained: list[Vectors | Bert] = [vectors] if vectors else []
        if settings.bert:
            self.pretrained.append(Bert(settings.bert, hardware))

    @classmethod
    def load(cls, folder: PathLike, threads: int | None = None, device: str | None = None) -> "Tagger":
        folder = Path(folder)
        with model_config(folder, TASK) as config:
            settings = build(TaggerSettings, config["settings"])
            verified = frozenset(config.get("verified", ()))
        hardware = Hardware.choose(device, None if "bf16" in verified else "fp32", threads)
        with hardware.in_use():
            vectors = Vectors.load(folder) if settings.vectors else None
            tagger = cls(settings, _read_vocabulary(member(folder, VOCABULARY)), vectors, hardware, verified)
            tagger.network = with_weights(tagger.new_network, folder).to(hardware.device)
        return tagger

    def save(self, folder: PathLike) -> None:
        """Write a folder that `load` and --model open. It must be new or empty."""
        require_empty(folder := Path(folder), "Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        self.save_without_weights(folder)
        write_tensors(folder / WEIGHTS, self.network.state_dict(), {})

    def save_without_weights(self, folder: Path) -> None:
        write_json(folder / VOCABULARY, dataclasses.asdict(self.vocabulary))
        if self.vectors:
            self.vectors.save(folder)
        self.save_config(folder)

    def save_config(self, folder: Path) -> None:
        config = {"task": TASK, "settings": dataclasses.asdict(self.settings), "verified": sorted(self.verified)}
        write_json(folder / CONFIG, config)

    @cached_property
    def _fastest(self) -> Ensemble:
        return self.network.with_int8() if "int8" in self.verified else self.network

    def new_network(self) -> Ensemble:
        return Ensemble(self.settings, self.vocabulary, sum(source.width for source in self.pretrained))

    @property
    def term_index(self) -> Index:
        """A new copy of the index that reading the training file filled."""
        return {term: number for number, term in enumerate(self.vocabulary.terms)}

    @property
    def tag_index(self) -> Index:
        """Likewise. `predict` answers in these numbers."""
        return {tag: number for number, tag in enumerate(self.vocabulary.tags)}

    def tag(self, sentences: Iterable[Sequence[str] | str]) -> list[list[str]]:
        """The tags of each sentence, which is a list of words, or a string of them between spaces."""
        if isinstance(sentences, str):
            raise TypeError("tag() takes a list of sentences, as in tag([['A', 'dog', 'runs']]).")
        encoded = self.encode(each.split() if isinstance(each, str) else each for each in sentences)
        tags = np.array(self.vocabulary.tags, object)[self.best_tags(encoded)].tolist()
        spans = zip(encoded.sentences.starts.tolist(), encoded.sentences.lengths.tolist(), strict=True)
        return [tags[start : start + length] for start, length in spans]

    def predict(self, terms: Any, lengths: Any, term_index: Index | None = None) -> np.ndarray:
        """Tags [N, T], padded with 0, for terms [N, T] that are numbered by `term_index`, or else by the tagger's."""
        terms, lengths = np.asarray(terms), np.asarray(lengths)
        if terms.ndim != 2 or lengths.shape != terms.shape[:1] or ((lengths < 0) | (lengths > terms.shape[1])).any():
            raise UserError("predict() takes terms [N, T] and N lengths from 0 to T, as build_matrices gives them.")
        names = {number: term for term, number in (term_index or self.term_index).items()}
        try:
            encoded = self.encode(
                [names[term] for term in row[:n].tolist()] for row, n in zip(terms, lengths, strict=True)
            )
        except KeyError as error:
            raise UserError(
                f"Term {error} is not in the index. Give predict() the index that built the matrix."
            ) from None
        tags = np.zeros(terms.shape, np.int64)
        tags[length_mask(lengths, terms.shape[1]).astype(bool)] = self.best_tags(encoded)
        return tags

    def evaluate(self, gold: Sequence[Tagged]) -> dict[str, Any]:
        """What `nmt tag evaluate --json` prints, for sentences as `read_tagged` gives them."""
        return compare(gold, self.tag(terms_of(gold)), self.vocabulary.knows)

    def encode(self, sentences: Iterable[Iterable[str]]) -> Encoded:
        index: Index = {}
        numbered = extend(index, sentences)
        terms = list(index)
        with self.hardware.in_use():
            vectors = [source(terms, numbered) for source in self.pretrained if terms]
        vectors = vectors or [torch.empty(len(numbered.ids), 0)]
        pretrained = torch.cat(vectors, dim=1) if vectors[1:] else vectors[0]  # a copy could take a gigabyte
        return Encoded(numbered, self.vocabulary.spell(terms, self.settings), pretrained)

    def best_tags(self, encoded: Encoded) -> np.ndarray:
        with self.hardware.in_use():
            return best_tags(self._fastest, encoded)


def best_tags(network: Ensemble, encoded: Encoded) -> np.ndarray:
    """[words of all sentences]"""
    tags = np.zeros(len(encoded.sentences.ids), np.int64)
    for places, logits in logits_of(network, encoded, np.flatnonzero(encoded.sentences.lengths)):
        tags[places] = logits.argmax(-1).numpy()
    return tags


@torch.no_grad()
def logits_of(network: Ensemble, encoded: Encoded, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Tensor]]:
    """For each batch of the sentences `rows`: its words' places [words] among all, and their logits [words, tags]."""
    device, padded = network.device, network.needs_padding
    for batch in batches_by_tokens(encoded.sentences.lengths, BATCH_WORDS if padded else UNPADDED_BATCH_WORDS, rows):
        places, inside = encoded.places(batch)
        logits = network(Inputs._make(tensor.to(device) for tensor in encoded.inputs(batch, padded))).cpu()
        yield places[inside], logits[inside] if padded else logits[0]


def _read_vocabulary(path: Path) -> Vocabulary:
    stored = read_json(path)
    lists = [stored.get(field.name) for field in dataclasses.fields(Vocabulary)]
    if not all(isinstance(items, list) and all(isinstance(item, str) for item in items) for items in lists):
        raise damaged(path, "a list of terms, tags, words, characters or n-grams is missing")
    return Vocabulary(*lists)  # type: ignore[arg-type]
