"""From --data and --corpus, or from nothing at all, to a Corpus."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.errors import UserError
from nmt.text.download import Unavailable
from nmt.translation.data.corpus import SPLITS, Corpus, Part
from nmt.translation.data.folders import LAYOUT, DataFile, arrange, direction, discover, is_empty
from nmt.translation.data.named import CORPORA, corpus_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Place:
    name: str
    path: Path
    files: list[DataFile]
    credit: str | None = None


def locate(
    data: Sequence[Path],
    corpus: Sequence[str],
    source: str | None,
    target: str | None,
    default_folder: Path,
    needed: str = "train",
) -> Corpus:
    """Everything given, pooled. With nothing given: `default_folder`, or the demonstration if that is empty.

    Without training pairs, the split that is `needed` will do.
    """
    source, target = source and source.lower(), target and target.lower()
    if (source and source == target) or not re.fullmatch(r"[\w-]*", (source or "") + (target or "")):
        raise UserError("--source and --target must be two different language codes, such as en and de.")
    if not data and not corpus:
        if is_empty(default_folder):
            return replace(_pool([_demonstration(default_folder)], source, target), demonstration=True)
        data = [default_folder]
    # The same place twice would silently double its pairs.
    places = [_Place(path.name, path, discover(path)) for path in dict.fromkeys(map(_resolved, data))]
    for name in dict.fromkeys(name.lower() for name in corpus):
        try:
            places.append(_named(name))
        except Unavailable as error:
            raise UserError(f"{error}\nTry again, or put its files in a folder and give that to --data.") from None
    return _pool(places, source, target, needed)


def _resolved(path: Path) -> Path:
    return Path(path).expanduser().resolve()


def _named(name: str) -> _Place:
    folder = corpus_folder(name).resolve()
    files = discover(folder)
    if name == "multi30k":  # validation is drawn from training, which frees its own for a second test set
        files = [replace(file, split="private_test") if file.split == "valid" else file for file in files]
    return _Place(name, folder, files, CORPORA[name].credit if name in CORPORA else None)


def _demonstration(empty: Path) -> _Place:
    log.info(f"There is no data in {empty}, so this is a demonstration.")
    try:
        return _named("multi30k")
    except Unavailable as error:
        log.warning(f"{error} Using Debian's Ding corpus instead of Multi30k; it is smaller and scores far lower.")
    try:
        return _named("ding")
    except Unavailable as error:
        raise UserError(f"{error}\nPut train.en and train.de in {empty}, or connect to a network.") from None


def _with_split(places: list[_Place], split: str) -> list[_Place]:
    return [place for place in places if any(file.split == split for file in place.files)]


def _pool(places: list[_Place], source: str | None, target: str | None, needed: str = "train") -> Corpus:
    training = _with_split(places, "train") or _with_split(places, needed)
    if not training:
        raise UserError(f"{places[0].path}: there are no training files. {LAYOUT}.")
    chosen = bool(source or target)
    source, target = direction(training[0].files, source, target)
    pooled: dict[str, list[Part]] = {split: [] for split in SPLITS}
    preferred: dict[str, list[Part]] = {split: [] for split in SPLITS}
    for place in places:
        # A folder without training files can only have been given for its validation or test sets, so those win.
        sets = pooled if place in training else preferred
        for split, part in arrange(place.files, source, target, chosen=chosen).items():
            sets[split].append(part)
    return Corpus(
        name=" + ".join(place.name for place in training),
        origin=", ".join(str(place.path) for place in places),
        source=source,
        target=target,
        splits={split: parts for split in SPLITS if (parts := preferred[split] or pooled[split])},
        credit="; ".join(place.credit for place in places if place.credit) or None,
    )
