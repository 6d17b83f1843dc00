"""The language pairs on offer, and which of them a request means."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from nmt.errors import UserError
from nmt.server.schema import Detection, Language
from nmt.text import languages
from nmt.text.identifying import likely_languages

AUTO = "auto"
SAMPLE = 4000  # characters that are enough to tell a language

_ARGOS_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}  # which older clients send
_CODE = re.compile(r"([a-z]{2,3})([-_][a-z]{4})?([-_]([a-z]{2}|\d{3}))?", re.IGNORECASE | re.ASCII)


class Pair(NamedTuple):
    """In standard tags, whatever a model calls them."""

    source: str
    target: str


class Pairs:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._targets: dict[str, list[str]] = {}
        pairs = list(pairs)
        self.first = pairs[0]
        for source, target in pairs:
            self._targets.setdefault(source, []).append(target)
        self._sources = list(self._targets)
        self._all = list(dict.fromkeys([*self._sources, *(target for _, target in pairs)]))
        self._bare = {languages.bare_language(code) for code in self._all}
        self.named = lru_cache(maxsize=1024)(self._named)

    def listed(self) -> list[Language]:
        """As in LibreTranslate, each language is among its own targets."""
        return [
            Language(code, languages.english_name(code), sorted({code, *self._targets.get(code, [])}))
            for code in self._all
        ]

    def needs_no_model(self, pair: Pair) -> bool:
        """A text is its own translation into its language, unless a model has that very pair."""
        return pair.source == pair.target and pair.target not in self._targets.get(pair.source, [])

    def detect(self, texts: list[str]) -> list[Detection]:
        """The likeliest first. A text that tells nothing gets the first pair's source, with no confidence."""
        sample = " ".join(text[:SAMPLE] for text in texts[:100])[:SAMPLE]
        found = likely_languages(sample, self.first.source, self._bare)
        named = [Detection(float(percent), self._match(code, self._all) or code) for code, percent in found]
        return named or [Detection(0.0, self.first.source)]

    def detected(self, texts: list[str], target: str) -> tuple[Pair, Detection]:
        detection = self.detect(texts)[0]
        source = detection.language
        if not detection.confidence or self._match(target, [source]):
            # Some of the text may still need translating, and the Translator leaves the rest alone.
            source = next((code for code in self._sources if self._match(target, self._targets[code])), source)
        return self.named(source, target), detection if detection.confidence else Detection(0.0, source)

    def _named(self, source: str, target: str) -> Pair:
        for code in (source, target):
            if not self._match(code, self._all):
                raise UserError(f"{code} is not supported")
        own_source = self._match(source, self._sources) or self._match(source, self._all)
        own_target = self._match(target, [*self._targets.get(own_source, []), own_source])
        if not own_target:
            wanted, given = (f"{languages.english_name(code)} ({code})" for code in (target, source))
            raise UserError(f"{wanted} is not available as a target language from {given}")
        return Pair(own_source, own_target)

    def _match(self, wanted: str, codes: Collection[str]) -> str:
        """The one that `wanted` means, as en for en-US, or else nothing."""
        own = wanted if wanted in codes else ""  # which may be no language's code
        wanted = _ARGOS_CODES.get(wanted.lower(), wanted)
        parts = _CODE.fullmatch(wanted)  # first, since `langcodes` remembers every string that it is shown
        if not parts or languages.bare_language(parts[1]) not in self._bare:
            return own
        return next(iter(languages.meant(wanted, codes)), own)
