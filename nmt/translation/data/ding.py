"""A small English-German corpus from the Ding dictionary, for machines that reach apt and nothing else.

An entry reads `German | German :: English | English`, and the parts between bars translate each other in order.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmt.text.cleaning import clean_source
from nmt.text.download import unpack_debian_package
from nmt.text.lines import read_lines, write_lines
from nmt.translation.data.corpus import HELD_OUT

HELD_OUT_SHARE = 0.03  # of the sentences, for each of the three sets

_NOTES = re.compile(r"\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|<[^>]*>|(?<= )/[^ /]+/")  # grammar, field, remark, abbreviation
_ALTERNATIVES = re.compile(r" / [^ .,!?]+|(?<=\w)/[^ .,!?]+")  # of "fast/quick" the first is kept
_STAND_INS = re.compile(r"\b(sb|sth|etw|jd[mns]?)\.|…|[~/(){}\[\]]")
_SENTENCE = re.compile(r"[A-ZÄÖÜ].* .*[.!?]")
_WORD = re.compile(r"\w+")

Pair = tuple[str, str]  # English, German


def build(downloads: Path, folder: Path) -> None:
    unpack_debian_package("trans-de-en", downloads)
    for split, pairs in split_pairs(read_pairs(read_lines(downloads / "usr/share/trans/de-en"))).items():
        write_lines(folder / f"{split}.en", (english for english, _ in pairs))
        write_lines(folder / f"{split}.de", (german for _, german in pairs))


def read_pairs(entries: Iterable[str]) -> Iterator[Pair]:
    for entry in entries:
        german, _, english = (side.split(" | ") for side in entry.partition(" :: "))
        if not entry.startswith("#") and len(german) == len(english):
            for pair in zip(map(_first_wording, english), map(_first_wording, german), strict=True):
                if all(side and not _STAND_INS.search(side) for side in pair):
                    yield pair


def split_pairs(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    """Sentences for all four sets. Training also gets the phrases that teach those sentences' words."""
    sentences: dict[str, Pair] = {}
    phrases: dict[str, Pair] = {}
    for english, german in pairs:
        kind = sentences if _SENTENCE.fullmatch(english) and _SENTENCE.fullmatch(german) else phrases
        kind.setdefault(clean_source(english).lower(), (english, german))
    shuffled = sorted(sentences.values(), key=lambda pair: hashlib.sha256(pair[0].encode()).digest())
    size = max(1, int(HELD_OUT_SHARE * len(shuffled)))
    splits = {split: shuffled[index * size : (index + 1) * size] for index, split in enumerate(HELD_OUT)}
    training = shuffled[len(HELD_OUT) * size :]
    # The whole dictionary would outweigh the sentences, mostly with the names of birds and minerals.
    words = set(_WORD.findall(" ".join(map(" ".join, training)).lower()))
    familiar = [
        pair
        for key, pair in phrases.items()
        if key not in sentences and all(word in words for word in _WORD.findall(" ".join(pair).lower()))
    ]
    return {"train": training + familiar, **splits}


def _first_wording(part: str) -> str:
    wording = _ALTERNATIVES.sub("", " ".join(_NOTES.sub("", part).split(";")[0].split()))
    return re.sub(r" (?=[.,!?])", "", wording)
