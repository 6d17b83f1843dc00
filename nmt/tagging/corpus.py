"""Tagged sentences in memory, and the indexes that number their terms and tags."""

from collections.abc import Collection, Iterable
from pathlib import Path

from nmt.errors import UserError
from nmt.folder import PathLike
from nmt.tagging.files import Column, TaggedFile
from nmt.text.sequences import Sequences

Index = dict[str, int]  # numbers its keys 0, 1, 2 ... without gaps
Tagged = list[tuple[str, str]]  # a sentence, as each term with its tag


def read_tagged(
    path: PathLike,
    term_index: Index | None = None,
    tag_index: Index | None = None,
    *,
    column: Column = "upos",
    encoding: str = "utf-8",
) -> list[Tagged]:
    """The sentences of a file in any tagged format. Each new term or tag gets the next free number in its index."""
    sentences = [sentence for sentence in TaggedFile(Path(path), column, encoding) if sentence.words]
    if not sentences:
        raise UserError(f"{path}: there is no tagged word in it. Give CoNLL-U, two columns, or lines of word/TAG.")
    if term_index is not None:
        extend(term_index, (sentence.words for sentence in sentences))
    if tag_index is not None:
        extend(tag_index, (sentence.tags for sentence in sentences))
    return [list(zip(sentence.words, sentence.tags, strict=True)) for sentence in sentences]


def check_tagset(path: Path, sentences: Iterable[Tagged], tagset: Collection[str]) -> None:
    tags = [tag for sentence in sentences for _, tag in sentence]
    if 2 * len(foreign := [tag for tag in tags if tag not in tagset]) > len(tags):
        fault = f"most of its tags, such as {foreign[0]!r}, are not in the training set"
        raise UserError(f"{path}: {fault}. Use one tag set; in CoNLL-U, --column chooses it.")


def extend(index: Index, sentences: Iterable[Iterable[str]]) -> Sequences:
    """Number what `index` lacks, and give the sentences as numbers."""
    return Sequences.from_lists([[index.setdefault(key, len(index)) for key in keys] for keys in sentences])


def terms_of(sentences: Iterable[Tagged]) -> list[list[str]]:
    return [[term for term, _ in sentence] for sentence in sentences]


def tags_of(sentences: Iterable[Tagged]) -> list[list[str]]:
    return [[tag for _, tag in sentence] for sentence in sentences]
