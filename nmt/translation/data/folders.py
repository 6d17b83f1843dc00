"""Tell from their names what the files of a data folder are. Whatever is unclear is an error, never a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UserError
from nmt.translation.data.corpus import ParallelFiles, Part
from nmt.translation.data.tables import Table, table_direction

_SPLIT_NAMES = {
    "train": re.compile(r"train(ing)?(?![a-z])"),
    "valid": re.compile(r"(val|valid|validation|dev)(?![a-z])"),
    "public_test": re.compile(r"(public[-_ ]?)?test(set)?(?![a-z])"),
    "private_test": re.compile(r"private[-_ ]?test(set)?(?![a-z])"),
}
_TABLE = re.compile(r".*\.(tsv|csv)(\.gz)?")
# train.en, train.de.gz, train.en.txt, train_en.txt, train.de-en.en, train.pt-br, train.src
_SIDE = re.compile(r".*?[._-](?P<language>[a-z]{2,3}|source|target|(?<=\.)[a-z]{2}[-_][a-z]{2,4})(\.txt)?(\.gz)?")
_NOT_LANGUAGES = {"txt", "gz", "zip", "bz", "xz", "zst", "tar", "tgz", "tmx", "xml", "sgm", "xls", "bak", "old", "tmp"}
_NOT_DATA = re.compile(
    r"\..*|~\$.*|.*~|(readme|licen[cs]e|copying).*|.*\.md|.*_translations\.txt|thumbs\.db|desktop\.ini|__macosx"
)
_USUAL_SOURCE = re.compile(r"en|eng|en[-_].+|src|source")

LAYOUT = "Name them train.en and train.de (or train.tsv), and likewise valid.*, public_test.* and private_test.*"


@dataclass(frozen=True)
class DataFile:
    path: Path
    split: str
    language: str | None  # None: a table with both


def is_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not _entries(folder))


def discover(place: Path) -> list[DataFile]:
    """The data files of a folder. A file given by itself is a table of training pairs."""
    if not place.exists():
        raise UserError(f"{place}: no such folder. Give --data a folder with train.en and train.de, or a table.")
    if not place.is_dir():
        if (file := _recognise(place)) and file.language:
            raise UserError(f"{place} is one side of a corpus. Give --data its folder, {place.parent}.")
        return [DataFile(place, "train", None)]
    entries = _entries(place)
    found = {path: _recognise(path) for path in entries if not path.is_dir()}
    files = [file for file in found.values() if file]
    unknown = [path for path, file in found.items() if not file]
    if len(unknown) == 1 and _TABLE.fullmatch(unknown[0].name.lower()) and all(f.split != "train" for f in files):
        files.append(DataFile(unknown.pop(), "train", None))
    if unknown or (entries and not files):
        raise UserError(f"{place}: cannot tell what these are: {_names(unknown or entries)}.\n{LAYOUT}, or move them.")
    if not files:
        raise UserError(f"{place}: there is no data here. Put train.en and train.de in it.")
    return files


def direction(files: Sequence[DataFile], source: str | None, target: str | None) -> tuple[str, str]:
    """The languages to translate from and to: as given, or as the files' names or the table's header say."""
    if source and target:
        return source, target
    training = [file for file in files if file.split == "train"]
    sides = [file for file in training if file.language] or [file for file in files if file.language]
    languages = sorted({file.language for file in sides if file.language})
    if len(languages) < 2 and training[0].language is None:
        return table_direction(training[0].path, source, target)
    listing = f"{sides[0].path.parent}: {_names(file.path for file in sides)}"
    if len(languages) < 2:
        raise UserError(f"{listing} is in one language only. Add the other side, as in train.en and train.de.")
    if (given := source or target) and given not in languages:
        raise UserError(f"{listing}: none of these is in {given!r}. Choose --source and --target among them.")
    if not given:
        source = next(filter(_USUAL_SOURCE.fullmatch, languages), None)
    others = [language for language in languages if language not in (source, target)]
    if len(others) != 1:
        example = f"--source {languages[0]} --target {languages[1]}"
        raise UserError(f"{listing}: which is to be translated into which? Say so, as in {example}.")
    return source or others[0], target or others[0]


def arrange(files: Iterable[DataFile], source: str, target: str) -> dict[str, Part]:
    """One folder's files as one part for each split. Files in a third language are left alone."""
    by_split = defaultdict(list)
    for file in files:
        by_split[file.split].append(file)
    return {split: _part(split, candidates, source, target) for split, candidates in by_split.items()}


def _part(split: str, files: list[DataFile], source: str, target: str) -> Part:
    tables, sources, targets = ([f.path for f in files if f.language == side] for side in (None, source, target))
    folder, names = files[0].path.parent, _names(file.path for file in files)
    if len(tables) + max(len(sources), len(targets)) > 1:
        raise UserError(f"{folder}: more than one {split} set: {names}. Keep one here; --data can be given many times.")
    if tables:
        return Table(tables[0], source, target)
    if not sources:
        raise UserError(f"{folder}: {names} but no {split}.{source}. Add it, or check --source and --target.")
    if not targets and split != "private_test":
        remedy = f", or name the file private_test.{source}" if split == "public_test" else ""
        raise UserError(f"{folder}: {names} but no {split}.{target}. Add it{remedy}, or check --source and --target.")
    return ParallelFiles(sources[0], targets[0] if targets else None)


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _NOT_DATA.fullmatch(path.name.lower()))


def _recognise(path: Path) -> DataFile | None:
    name = path.name.lower()
    split = next((split for split, pattern in _SPLIT_NAMES.items() if pattern.match(name)), None)
    if split and _TABLE.fullmatch(name):
        return DataFile(path, split, None)
    if split and (side := _SIDE.fullmatch(name)) and side["language"] not in _NOT_LANGUAGES:
        return DataFile(path, split, side["language"])
    return None


def _names(paths: Iterable[Path], most: int = 20) -> str:
    names = [path.name + "/" * path.is_dir() for path in paths]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
