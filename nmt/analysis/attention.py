"""Attention maps: every head's weights for one translated sentence, in memory and as .npz files."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nmt.errors import UserError
from nmt.folder import FORMAT, replacing

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine
    from nmt.translation.inference.results import Translation
    from nmt.translation.inference.translator import Translator

KINDS = {"encoder": "Encoder self-attention", "decoder": "Decoder self-attention", "cross": "Cross-attention"}
START, END = "<s>", "</s>"
WORD_START = "▁"  # SentencePiece's mark for a space
AT_ONCE = 16  # sentences whose maps are in memory together


@dataclass(frozen=True)
class AttentionMap:
    source: list[str]  # pieces, then END
    target: list[str]  # pieces, then END
    weights: dict[str, np.ndarray]  # by kind: [layers, heads, queries, keys]; a BiLSTM has only "cross"

    def axes(self, kind: str) -> tuple[list[str], list[str]]:
        """The pieces of the queries and of the keys.

        A decoder position reads one piece and writes the next. Its self-attention goes by what it reads,
        so that "itself" is the diagonal, and its cross-attention by what it writes, as in an alignment.
        """
        read = [START, *self.target[:-1]]
        return {"encoder": (self.source,) * 2, "decoder": (read, read), "cross": (self.target, self.source)}[kind]

    def save(self, path: Path) -> None:
        arrays = {"format": np.array(FORMAT), "source": np.array(self.source), "target": np.array(self.target)}
        with replacing(path) as partial:
            np.savez_compressed(partial, allow_pickle=False, **arrays, **self.weights)

    @classmethod
    def load(cls, path: Path) -> "AttentionMap":
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if arrays["format"] > FORMAT:
                    raise UserError(f"{path}: written by a newer nmt. Upgrade nmt.")
                source, target = ([str(piece) for piece in arrays[side]] for side in ("source", "target"))
                loaded = cls(
                    source, target, {kind: arrays[kind].astype(np.float32) for kind in KINDS if kind in arrays}
                )
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError):
            loaded = cls([], [], {})
        shapes = {kind: tuple(map(len, loaded.axes(kind))) for kind in loaded.weights}
        if not shapes or any(loaded.weights[kind].shape[2:] != shape for kind, shape in shapes.items()):
            raise UserError(f"{path}: not an attention dump. `nmt translate --attention DIR` writes those.")
        return loaded


def label(piece: str) -> str:
    """A piece as a reader wants it: "▁Hund" is "Hund", and the "chen" that continues it is "·chen"."""
    if piece.startswith(WORD_START):
        return piece[1:] or "␣"
    return "·" + piece if piece[:1].isalnum() else piece


def sentence(pieces: list[str]) -> str:
    return "".join(pieces[:-1]).replace(WORD_START, " ").strip()


def attention_maps(engine: "Engine", pairs: Sequence[tuple[list[int], list[int]]]) -> Iterator[AttentionMap]:
    """The map of each pair of source and target ids."""
    for start in range(0, len(pairs), AT_ONCE):
        some = pairs[start : start + AT_ONCE]
        sources, targets = zip(*some, strict=True)
        for (source, target), weights in zip(some, engine.attention(sources, targets), strict=True):
            read = engine.source.pieces([*engine.source_prefix, *source])
            written = engine.target.pieces([*engine.target_prefix, *target])
            yield AttentionMap([*read, END], [*written, END], weights)


def translate_with_maps(translator: "Translator", lines: list[str], beam: int | None = None) -> list[AttentionMap]:
    """A map for each sentence of `lines`, as the model translates it."""
    segments = [segment for translation in translator.trace(lines, beam) for segment in translation.segments]
    if not segments:
        raise UserError("The model translated no word of this text. Give another sentence with --text.")
    return list(attention_maps(translator.engine, [(each.source_ids, each.target_ids) for each in segments]))


def dump(translator: "Translator", translations: "list[Translation]", folder: Path, first_line: int) -> None:
    """Write 000007.npz for line 7, or 000007-1.npz, 000007-2.npz ... if it was translated in several parts."""
    names, pairs = [], []
    for line, translation in enumerate(translations, first_line):
        for part, segment in enumerate(translation.segments, 1):
            names.append(f"{line:06}-{part}.npz" if len(translation.segments) > 1 else f"{line:06}.npz")
            pairs.append((segment.source_ids, segment.target_ids))
    folder.mkdir(parents=True, exist_ok=True)
    for name, attention_map in zip(names, attention_maps(translator.engine, pairs), strict=True):
        attention_map.save(folder / name)
