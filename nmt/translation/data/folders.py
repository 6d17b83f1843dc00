"""Tell from their names what the files of a data folder are. Whatever is unclear is an error, never a guess."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UserError
from nmt.text.languages import (
    bare_language,
    best_matches,
    from_code,
    from_name,
    is_well_known,
    language_of_region,
    same_language,
)
from nmt.text.sides import match_sides
from nmt.translation.data.catalogues import Catalogue, only_looks_like_one
from nmt.translation.data.corpus import OneFile, ParallelFiles, Part
from nmt.translation.data.json_lines import JsonLines
from nmt.translation.data.tables import Table
from nmt.translation.data.tmx import TranslationMemory

log = logging.getLogger(__name__)

_SPLIT_NAMES = {
    "train": re.compile(r"train(ing)?(?![a-z])"),
    "valid": re.compile(r"(val|valid|validation|dev)(?![a-z])"),
    "public_test": re.compile(r"(public[-_ ]?)?test(set)?(?![a-z])"),
    "private_test": re.compile(r"private[-_ ]?test(set)?(?![a-z])"),
}
_FORMATS: dict[str, type[OneFile]] = {
    ".tsv": Table,
    ".csv": Table,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".json": JsonLines,
    ".tmx": TranslationMemory,
    **dict.fromkeys([".po", ".mo", ".xlf", ".xliff"], Catalogue),
}
_WRAPPING = re.compile(r"(\.txt)?(\.gz)?$", re.IGNORECASE)
# train.eng_Latn, train.es-419, train_pt-BR.txt. Only a region's capitals tell it from a second language.
_FULL_TAG = re.compile(r"[._-]([a-z]{2,3}([-_][A-Za-z]{4})?(?:[-_]([A-Z]{2}|\d{3}))?)$")
# train.en, train.de.gz, train.en.txt, train_en.txt, train.de-en.en, train.pt-br, train.src
_SIDE = re.compile(r".*?[._-](?P<language>[a-z]{2,3}|source|target|(?<=\.)[a-z]{2}[-_][a-z]{2,4})")
_NOT_LANGUAGES = {"txt", "gz", "zip", "bz", "xz", "zst", "tar", "tgz", "xml", "sgm", "xls", "bak", "old", "tmp"}
_NOT_DATA = re.compile(
    r"\..*|~\$.*|.*~|(readme|licen[cs]e|copying).*|.*\.md|.*_translations\.txt|thumbs\.db|desktop\.ini|__macosx"
)

LAYOUT = (
    "Name them train.en and train.de (or train.tsv, train.jsonl or train.tmx), "
    "and likewise valid.*, public_test.* and private_test.*"
)


@dataclass(frozen=True)
class DataFile:
    path: Path
    split: str
    language: str | None  # None: it holds both


def is_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not _entries(folder))


def discover(place: Path) -> list[DataFile]:
    """The data files of a folder. A file given by itself holds training pairs."""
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
    if len(unknown) == 1 and format_of(unknown[0]) and all(file.split != "train" for file in files):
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
    training = [file for file in files if file.split == "train"] or files
    sides = [file for file in training if file.language] or [file for file in files if file.language]
    languages = sorted({file.language for file in sides if file.language})
    if len(languages) < 2 and training[0].language is None:
        path = training[0].path
        return (format_of(path) or Table).direction(path, source, target)
    listing = f"{sides[0].path.parent}: {_names(file.path for file in sides)}"
    if len(languages) < 2:
        raise UserError(f"{listing} is in one language only. Add the other side, as in train.en and train.de.")
    given = source or target
    if not given:
        given = source = next(filter(_is_usual_source, languages), None)
    taken = best_matches(given, languages) if given else []
    if given and not taken:
        raise UserError(f"{listing}: none of these is in {given!r}. Choose --source and --target among them.")
    others = [language for language in languages if language not in taken]
    if len(others) != 1:
        example = f"--source {languages[0]} --target {languages[1]}"
        raise UserError(f"{listing}: which is to be translated into which? Say so, as in {example}.")
    return source or others[0], target or others[0]


def arrange(files: Iterable[DataFile], source: str, target: str, *, chosen: bool = False) -> dict[str, Part]:
    """One folder's files as one part for each split. Files in a third language are left alone.

    So is a private test set for another direction, if the user has `chosen` this one. Otherwise it casts doubt on it.
    """
    by_split = defaultdict(list)
    for file in files:
        by_split[file.split].append(file)
    parts = {split: _part(split, candidates, source, target, chosen) for split, candidates in by_split.items()}
    return {split: part for split, part in parts.items() if part}


def _part(split: str, files: list[DataFile], source: str, target: str, chosen: bool) -> Part | None:
    source_tags, target_tags = match_sides([file.language for file in files if file.language], source, target)
    sources = [file.path for file in files if file.language in source_tags]
    targets = [file.path for file in files if file.language in target_tags]
    both = [file.path for file in files if file.language is None]
    folder, names = files[0].path.parent, _names(file.path for file in files)
    if len(both) + max(len(sources), len(targets)) > 1:
        raise UserError(f"{folder}: more than one {split} set: {names}. Keep one here; --data can be given many times.")
    if both:
        return (format_of(both[0]) or Table)(both[0], source, target)
    if not sources and split == "private_test" and chosen:
        log.warning(f"{folder}: left out {names}, as there is no private_test.{source} to translate.")
        return None
    if not sources:
        raise UserError(f"{folder}: {names} but no {split}.{source}. Add it, or check --source and --target.")
    if not targets and split != "private_test":
        remedy = f", or name the file private_test.{source}" if split == "public_test" else ""
        raise UserError(f"{folder}: {names} but no {split}.{target}. Add it{remedy}, or check --source and --target.")
    return ParallelFiles(sources[0], targets[0] if targets else None)


def _is_usual_source(language: str) -> bool:
    return language in ("src", "source") or same_language(re.split("[-_]", language)[0], "en")


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _NOT_DATA.fullmatch(path.name.lower()))


def _recognise(path: Path) -> DataFile | None:
    name = path.name.lower()
    split = next((split for split, pattern in _SPLIT_NAMES.items() if pattern.match(name)), None)
    if split and format_of(path):
        return DataFile(path, split, None)
    if split and (language := language_in_name(path)):
        return DataFile(path, split, language)
    return None


def format_of(path: Path) -> type[OneFile] | None:
    if only_looks_like_one(path):
        return None
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def language_in_name(path: Path) -> str | None:
    """The language that a name ends in, spelt as it is there, or as a code if it is written out."""
    stem = _WRAPPING.sub("", path.name)
    if (full := _FULL_TAG.search(stem)) and _is_full_tag(full):
        return full[1].lower()
    if side := _SIDE.fullmatch(stem.lower()):
        return None if side["language"] in _NOT_LANGUAGES else side["language"]
    tag = from_name(re.split("[._-]", stem)[-1])  # train.german
    return tag and tag.lower()


def _is_full_tag(match: re.Match[str]) -> bool:
    tag, script, region = match.groups()
    if script:
        return bool(from_code(tag))
    if not region or not is_well_known(tag) or len(bare_language(tag)) > 2:  # as in train_new_DE
        return False
    return language_of_region(region) != region.lower()  # train_en_DE and train_de_DE are both plain de


def _names(paths: Iterable[Path], most: int = 20) -> str:
    names = [f"{path.name}/" if path.is_dir() else path.name for path in paths]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
