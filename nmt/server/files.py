"""The tasks for HTML and files: one worker reads a document, all translate its segments, and one writes it.

Between those steps the segments stay packed, so the event loop handles a few byte strings and never their text.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from nmt import documents
from nmt.server.models import Models
from nmt.server.pairs import SAMPLE, Pair
from nmt.server.tasks import Terms, glossary, names
from nmt.text.marked import Marked, Tag

PACK_SIZE = 1000  # characters


@dataclass(frozen=True)
class Original:
    name: str
    data: bytes
    format: str | None = None
    encoding: str | None = None
    translations: Sequence[bytes] = ()  # in packs

    def __len__(self) -> int:
        return len(self.data)

    def read(self, source: str | None = None, target: str | None = None) -> documents.Document:
        return documents.read(self.data, self.name, self.format, source=source, target=target, encoding=self.encoding)


class Reading(NamedTuple):
    packs: list[bytes]
    segments: int


class Written(NamedTuple):
    data: bytes
    flags: list[list[str]]  # for each segment


@dataclass(frozen=True)
class Sample:
    """Enough of each document's text to tell its language."""

    def __call__(self, _: Models, originals: list[Original]) -> list[str]:
        texts = ((part for segment in one.read().segments for part in segment) for one in originals)
        return [" ".join(part for part in islice(parts, SAMPLE) if isinstance(part, str))[:SAMPLE] for parts in texts]


@dataclass(frozen=True)
class Read:
    pair: Pair

    def __call__(self, _: Models, originals: list[Original]) -> list[Reading]:
        found = (one.read(*self.pair).segments for one in originals)
        return [Reading([pickle.dumps(pack) for pack in _packs(segments)], len(segments)) for segments in found]


@dataclass(frozen=True)
class Translate:
    pair: Pair
    terms: Terms

    def __call__(self, models: Models, packed: list[bytes]) -> list[bytes]:
        packs: list[list[Marked]] = [pickle.loads(one) for one in packed]
        segments = [segment for pack in packs for segment in pack]
        done = iter(models.translator(self.pair).translate_marked(segments, glossary=glossary(self.terms)))
        return [pickle.dumps(list(islice(done, len(pack)))) for pack in packs]


@dataclass(frozen=True)
class Write:
    """It reads each document again, which costs far less than translating it."""

    pair: Pair

    def __call__(self, _: Models, originals: list[Original]) -> list[Written]:
        return [self._write(one) for one in originals]

    def _write(self, original: Original) -> Written:
        document = original.read(*self.pair)
        results = (result for pack in original.translations for result in pickle.loads(pack))
        known = dict(zip(_distinct(document.segments), results, strict=True))
        done = [known[tuple(segment)] for segment in document.segments]
        return Written(document.write([translation for translation, _ in done]), [names(flags) for _, flags in done])


def _distinct(segments: list[Marked]) -> list[tuple[str | Tag, ...]]:
    """Repeats are translated once."""
    return list(dict.fromkeys(map(tuple, segments)))


def _packs(segments: list[Marked]) -> Iterator[list[Marked]]:
    pack, size = [], 0
    for segment in _distinct(segments):
        pack.append(list(segment))
        size += sum(map(len, segment))
        if size >= PACK_SIZE:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack
