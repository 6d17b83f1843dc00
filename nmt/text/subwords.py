"""SentencePiece BPE that loses nothing: any text encodes without UNK and decodes to itself."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmt import threads
from nmt.errors import UserError
from nmt.folder import replacing

PAD, UNK, BOS, EOS = 0, 1, 2, 3
MAX_PIECES = 2**16  # encoded corpora store an id in two bytes

# SentencePiece writes a space as "▁" and would decode a real one as a space, so that travels as a noncharacter.
_SPACE_MARK, _STAND_IN = "▁", "\ufdd0"
_THREADS_FROM = 200  # lines; for fewer, starting threads costs more than it saves


class Specials(NamedTuple):
    """The ids that are no text. Some models use one id for two of them."""

    pad: int = PAD
    unk: int = UNK
    bos: int = BOS  # what the decoder reads first
    eos: int = EOS


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = SentencePieceProcessor()
        self._processor.LoadFromSerializedProto(model)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(path.read_bytes())
        except (OSError, RuntimeError, ValueError):
            raise UserError(f"{path}: the subword model is missing or damaged. Copy the model folder again.") from None

    @classmethod
    def learn(cls, lines: Iterable[str], size: int, symbols: Sequence[str] = ()) -> Self:
        """Learn `size` pieces, or as many as the text can fill. Each of `symbols` stays one piece."""
        model = io.BytesIO()
        try:
            SentencePieceTrainer.Train(
                sentence_iterator=iter(lines),
                model_writer=model,
                model_type="bpe",
                vocab_size=min(size, MAX_PIECES),
                hard_vocab_limit=False,
                user_defined_symbols=list(symbols),
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                character_coverage=0.99995,  # the rarest characters are spelt in bytes
                byte_fallback=True,
                split_digits=True,  # a number is copied digit by digit, whether or not training saw it
                pad_id=PAD,
                unk_id=UNK,
                bos_id=BOS,
                eos_id=EOS,
                num_threads=1,
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
                raise UserError(
                    f"vocab_size={size} is too small: this text's characters alone take {needed[1]} pieces. Raise it."
                ) from None
            raise UserError(f"No subwords could be learnt with vocab_size={size}: {error}") from None
        return cls(model.getvalue())

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(self.model)

    def encode(self, lines: list[str]) -> list[list[int]]:
        """Piece ids for each line, without BOS or EOS. Long lists are encoded on several cores."""
        escaped = [line.replace(_SPACE_MARK, _STAND_IN) for line in lines]
        if len(lines) < _THREADS_FROM:  # given a list, it starts a thread even when asked for one only
            return [self._processor.Encode(line) for line in escaped]
        return self._processor.Encode(escaped, num_threads=threads.count())

    def encode_by_word(self, lines: list[str]) -> list[list[int]]:
        """The same, and quicker on one core: no piece crosses a space, so each distinct word is encoded once."""
        if len(lines) < _THREADS_FROM:  # so few have too few words in common
            return self.encode(lines)
        split = [words if all(words := line.split(" ")) else [line] for line in lines]  # odd spaces need their line
        distinct = list(set(chain.from_iterable(split)))
        pieces = dict(zip(distinct, self.encode(distinct), strict=True)).__getitem__
        return [list(chain.from_iterable(map(pieces, words))) for words in split]

    def decode(self, sequences: list[list[int]]) -> list[str]:
        few = len(sequences) < _THREADS_FROM
        texts = (
            map(self._processor.Decode, sequences)
            if few
            else self._processor.Decode(sequences, num_threads=threads.count())
        )
        return [text.replace(_STAND_IN, _SPACE_MARK) for text in texts]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._processor.IdToPiece(int(piece)) for piece in ids]

    def __len__(self) -> int:
        return self._processor.GetPieceSize()
