"""From text to a model's ids and back: with our own subwords, or with those that a pretrained model came with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from sentencepiece import SentencePieceProcessor

from nmt.folder import damaged, member, read_json, replacing
from nmt.text.subwords import Specials, Subwords

SOURCE_SUBWORDS, TARGET_SUBWORDS = "source.spm", "target.spm"
VOCABULARY = "vocabulary.json"  # for each side of a pretrained model: its file in ORIGINAL, and its ids' pieces
ORIGINAL = "original"  # the files that it came with, but for the weights


class Vocabulary(Protocol):
    def encode(self, lines: list[str]) -> list[list[int]]:
        """Piece ids for each line, with no special one but UNK."""

    def encode_by_word(self, lines: list[str]) -> list[list[int]]:
        """The same, in the way that is quickest on one core."""

    def decode(self, sequences: list[list[int]]) -> list[str]: ...

    def pieces(self, ids: Iterable[int]) -> list[str]: ...

    def __len__(self) -> int: ...


def all_pieces(vocabulary: Vocabulary) -> list[str]:
    """In the order of their ids."""
    return vocabulary.pieces(range(len(vocabulary)))


@dataclass(frozen=True)
class Tokenizer:
    source: Vocabulary
    target: Vocabulary
    files: Mapping[str, bytes]  # all that it is stored as, by name

    @classmethod
    def of(cls, source: Subwords, target: Subwords) -> Self:
        return cls(source, target, {SOURCE_SUBWORDS: source.model, TARGET_SUBWORDS: target.model})

    @classmethod
    def load(cls, folder: Path, specials: Specials) -> Self:
        if not (folder / VOCABULARY).exists():
            return cls.of(*(Subwords.load(member(folder, name)) for name in (SOURCE_SUBWORDS, TARGET_SUBWORDS)))
        names = [VOCABULARY, *(f"{ORIGINAL}/{path.name}" for path in sorted((folder / ORIGINAL).glob("*")))]
        files = {name: member(folder, name).read_bytes() for name in names}
        sides = read_json(folder / VOCABULARY)
        try:
            source = _pretrained(sides["source"], files, specials)
            target = source if sides["target"] == sides["source"] else _pretrained(sides["target"], files, specials)
        except Exception as error:  # `tokenizers` raises nothing more exact
            raise damaged(folder / VOCABULARY, error) from None
        return cls(source, target, files)

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            with replacing(folder / name) as partial:
                partial.write_bytes(content)


def _pretrained(side: dict[str, Any], files: Mapping[str, bytes], specials: Specials) -> Vocabulary:
    model = files[f"{ORIGINAL}/{side['file']}"]
    if side["file"].endswith(".json"):
        return JsonVocabulary(model, side["size"], specials)
    return MappedVocabulary(model, side["pieces"], specials)


class MappedVocabulary:
    """SentencePiece cuts the text, and a list of the model's own numbers the pieces."""

    def __init__(self, model: bytes, pieces: Sequence[str], specials: Specials) -> None:
        self._processor = SentencePieceProcessor(model_proto=model)
        self._pieces, self._unk = pieces, specials.unk
        self._ids = {piece: id_ for id_, piece in enumerate(pieces) if id_ not in specials}

    def encode(self, lines: list[str]) -> list[list[int]]:
        cut = (self._processor.Encode(line, out_type=str) for line in lines)
        return [[self._ids.get(piece, self._unk) for piece in pieces] for pieces in cut]

    encode_by_word = encode

    def decode(self, sequences: list[list[int]]) -> list[str]:
        # A joint list has pieces that this side's model lacks, and it passes those through with their space marks.
        return [self._processor.DecodePieces(self.pieces(ids)).replace("▁", " ").strip() for ids in sequences]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._pieces[id_] for id_ in ids]

    def __len__(self) -> int:
        return len(self._pieces)


class JsonVocabulary:
    """A tokenizer.json. The network may have more rows than it has pieces, and those are no text."""

    def __init__(self, model: bytes, size: int, specials: Specials) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_buffer(model)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # as the text that they are
        self._size, self._unk = size, specials.unk
        marks = {id_ for id_, token in self._tokenizer.get_added_tokens_decoder().items() if token.special}
        self._marks = marks | set(specials)  # a user's text that spells one, such as </s>, must not act as one

    def encode(self, lines: list[str]) -> list[list[int]]:
        encoded = (self._tokenizer.encode(line, add_special_tokens=False).ids for line in lines)
        return [[self._unk if id_ in self._marks else id_ for id_ in ids] for ids in encoded]

    encode_by_word = encode

    def decode(self, sequences: list[list[int]]) -> list[str]:
        return [self._tokenizer.decode(ids) for ids in sequences]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._tokenizer.id_to_token(id_) or "" for id_ in ids]

    def __len__(self) -> int:
        return self._size
