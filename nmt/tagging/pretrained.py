"""Frozen vectors from elsewhere: a pretrained encoder's states, and word vectors from a text file."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nmt.errors import UserError, first_line
from nmt.folder import damaged, member, read_tensors, write_tensors
from nmt.hardware import Hardware
from nmt.progress import bar
from nmt.tagging.vocabulary import canonical
from nmt.text.batching import batches_by_tokens
from nmt.text.lines import read_lines
from nmt.text.sequences import Sequences

log = logging.getLogger(__name__)

VECTORS = "vectors.safetensors"
MOST_VECTORS = 200_000  # from the top of a file, where the commonest words are; later ones only if training has them

WINDOW = 254  # pieces; a longer sentence is read in parts
PIECES_A_WORD = 32  # of a longer one, only the end is read
BATCH_PIECES = 2048
STATE_SIZE = 0.25  # root mean square; at 1, the states would drown the vectors that are learnt


class Bert:
    """A word is its first piece, its last, and the mean of all, each averaged over the upper two thirds of layers."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        try:
            import transformers
        except ImportError:
            raise UserError('A pretrained encoder needs the extra: pip install ".[bert]" in nmt\'s folder.') from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        log.info("Loading %s, which is downloaded the first time.", name)
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.model = transformers.AutoModel.from_pretrained(
                name, dtype=hardware.dtype, use_safetensors=True, trust_remote_code=False
            ).to(hardware.device)
        except (OSError, ValueError) as error:
            cause = first_line(error).rstrip(".")
            raise UserError(f"{name}: cannot be loaded ({cause}). Check its name and the network.") from None
        self.width: int = 3 * self.model.config.hidden_size

    @torch.no_grad()
    def __call__(self, terms: list[str], sentences: Sequences) -> Tensor:
        """[words of all sentences, width]"""
        split = self.tokenizer([canonical(term) for term in terms], add_special_tokens=False)["input_ids"]
        spelt = [ids[-PIECES_A_WORD:] or [self.tokenizer.unk_token_id] for ids in split]
        words = Sequences.from_lists(spelt).take(sentences.ids)
        windows = Sequences(words.ids, np.fromiter(_window_sizes(words.lengths, sentences), np.int64))
        owners = Sequences(words.owners(), windows.lengths)  # in each window, the word of each piece
        vectors = torch.empty(len(words), self.width, dtype=torch.float16)
        for rows in bar(batches_by_tokens(windows.lengths + 2, BATCH_PIECES), "Encoding", unit="batch"):
            found, counts = torch.from_numpy(owners.take(rows).ids).unique_consecutive(return_counts=True)
            states, ends = self._states(windows, rows), counts.cumsum(0)
            means = torch.segment_reduce(states, "mean", lengths=counts)
            vectors[found] = torch.cat([states[ends - counts], states[ends - 1], means], dim=1).half()
        return vectors

    def _states(self, windows: Sequences, rows: np.ndarray) -> Tensor:
        """[pieces of those windows, width / 3]"""
        closed = torch.from_numpy(windows.padded(rows, self.tokenizer.sep_token_id))
        ids = functional.pad(closed, (1, 0), value=self.tokenizer.cls_token_id).to(self.model.device)
        places, lengths = torch.arange(ids.size(1)), torch.from_numpy(windows.lengths[rows, None])
        layers = self.model(ids, (places < lengths + 2).to(ids.device), output_hidden_states=True).hidden_states
        upper = layers[1 + self.model.config.num_hidden_layers // 3 :]  # the first is the embeddings
        states = torch.stack(upper).float().mean(0).cpu()[(places > 0) & (places <= lengths)]
        return STATE_SIZE * functional.layer_norm(states, states.shape[1:])


def _window_sizes(pieces: np.ndarray, sentences: Sequences) -> Iterator[int]:
    """`pieces` holds each word's number of them. No window splits a word or joins two sentences."""
    for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
        size = 0
        for count in pieces[start : start + length].tolist():
            if size + count > WINDOW:
                yield size
                size = 0
            size += count
        if size:
            yield size


class Vectors:
    """Word vectors. A term is looked up as written, then in lower case, and is zeros if neither is there."""

    def __init__(self, words: list[str], table: Tensor) -> None:
        self.rows, self.table, self.width = {word: row for row, word in enumerate(words, 1)}, table, table.size(1)

    @classmethod
    def read(cls, path: Path, encoding: str, terms: Collection[str]) -> "Vectors":
        """GloVe's, fastText's or word2vec's text format: a word and its numbers on each line."""
        wanted = {form for term in map(canonical, terms) for form in (term, term.lower())}
        vectors: dict[str, np.ndarray] = {}
        width = 0
        for number, line in enumerate(bar(read_lines(path, encoding), "Reading vectors", unit=" lines"), 1):
            if not width:
                cells = line.split()
                is_header = len(cells) == 2 and all(map(str.isdecimal, cells))  # "count width"
                width = int(cells[1]) if is_header else max(0, len(cells) - 1)
                if is_header:
                    continue
            if not line.strip() or (len(vectors) >= MOST_VECTORS and canonical(line.split(None, 1)[0]) not in wanted):
                continue
            word, *numbers = line.replace("\t", " ").rstrip(" ").rsplit(" ", width)
            try:
                vector = np.array(numbers, np.float32)
                if not 0 < len(vector) == width or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError:
                fault = f"this is not a word and {width or 'its'} numbers. Give word vectors in text form."
                raise UserError(f"{path}:{number}: {fault}") from None
            vectors.setdefault(canonical(word), vector)
        if not wanted & vectors.keys():
            raise UserError(f"{path}: it has no vector for any word of the training set. Check the file's language.")
        table = torch.from_numpy(np.stack([np.zeros(width, np.float32), *vectors.values()]))
        return cls(list(vectors), table.div_(table.square().mean().sqrt().clamp_min(1e-12)).half())

    @classmethod
    def load(cls, folder: Path) -> "Vectors":
        tensors, notes = read_tensors(path := member(folder, VECTORS))
        if "table" not in tensors or tensors["table"].shape[:-1] != (len(notes.get("words", ())) + 1,):
            raise damaged(path, "its words and vectors do not match")
        return cls(notes["words"], tensors["table"])

    def save(self, folder: Path) -> None:
        write_tensors(folder / VECTORS, {"table": self.table}, {"words": list(self.rows)})

    def __call__(self, terms: list[str], sentences: Sequences) -> Tensor:
        """[words of all sentences, width]"""
        rows = np.array([self.rows.get(form) or self.rows.get(form.lower(), 0) for form in map(canonical, terms)])
        return self.table[rows[sentences.ids]]
