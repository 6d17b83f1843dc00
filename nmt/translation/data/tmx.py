"""A corpus as a translation memory in TMX, streamed. Nothing outside the file is read, not even its DTD."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from xml.parsers import expat

import regex

from nmt.errors import UserError
from nmt.text.languages import same_language
from nmt.text.lines import read_bytes
from nmt.text.sides import fill_direction, match_sides
from nmt.translation.data.corpus import OneFile, Row

_SAMPLE = 2000  # units from which the languages are told
_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # they hold the original document's markup, not text
_GAP = "\0"  # stands for a placeholder, such as a line break; XML cannot hold this character
_GAP_BETWEEN_WORDS = regex.compile(r"(?<=[\p{Cased}\d.,;:!?])\0+(?=[\p{Cased}\d])")
_LINE_BREAK = regex.compile(r"(?<![ \t])[ \t]*+\n\s*")

Unit = tuple[int, dict[str, str]]  # the line where it begins, and its text by language


class TranslationMemory(OneFile):
    @staticmethod
    def direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
        parser = _Parser(path)
        tags = dict.fromkeys(tag for _, texts in islice(parser.units(), _SAMPLE) for tag in texts)
        return fill_direction(sorted(tags, key=lambda tag: not same_language(tag, parser.original)), source, target)

    def check(self, encoding: str) -> None:
        tags: set[str] = set()
        for _, texts in _Parser(self.path).units():
            if all(match_sides(list(texts), self.source, self.target)):
                return
            tags.update(texts)
        raise UserError(
            f"{self.path}: no unit has both {self.source} and {self.target}. "
            f"Choose --source and --target among its languages: {', '.join(sorted(tags)) or 'it has none'}."
        )

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        """XML names its own encoding. Units that lack either language are pairs with an empty side."""
        sides = cache(lambda tags: match_sides(tags, self.source, self.target))
        for line, texts in _Parser(self.path).units():
            sources, targets = sides(tuple(texts))
            if sources or targets:
                yield line, self._text(line, texts, sources), self._text(line, texts, targets)

    def _text(self, line: int, texts: dict[str, str], tags: list[str]) -> str:
        if len(tags) > 1:
            raise UserError(f"{self.path}:{line}: it has {' and '.join(tags)}. Choose one with --source or --target.")
        return texts[tags[0]] if tags else ""


class _Parser:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = ""  # the language that the memory was translated from
        self.finished: list[Unit] = []
        self.unit: Unit = (0, {})
        self.language = ""
        self.pieces: list[str] | None = None  # of the segment that is open
        self.code_depth = 0
        self.expat = expat.ParserCreate()
        self.expat.buffer_text = True
        self.expat.StartElementHandler = self._start
        self.expat.EndElementHandler = self._end
        self.expat.CharacterDataHandler = self._characters
        self.expat.EntityDeclHandler = self._refuse_entity
        self.expat.SkippedEntityHandler = self._refuse_entity

    def units(self) -> Iterator[Unit]:
        for chunk in read_bytes(self.path, str(self.path)):
            yield from self._feed(chunk)
        yield from self._feed(b"")

    def _feed(self, chunk: bytes) -> list[Unit]:
        try:
            self.expat.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            fault = f"this is not well-formed XML ({expat.ErrorString(error.code)})"
            raise self._malformed(f"{fault}. Mend it, or export it again as TMX in UTF-8.") from None
        except (LookupError, ValueError):
            raise self._malformed("its encoding cannot be read. Export it again in UTF-8 or UTF-16.") from None
        finished, self.finished = self.finished, []
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "header":
            self.original = attributes.get("srclang", "")
        elif name == "tu":
            self.unit = (self.expat.CurrentLineNumber, {})
        elif name == "tuv":
            self.language = attributes.get("xml:lang") or attributes.get("lang", "")  # lang before TMX 1.3
            if not self.language:
                raise self._malformed('this <tuv> has no language. Give it one, as in <tuv xml:lang="en">.')
        elif name == "seg":
            self.pieces = []
        elif name in _NATIVE_CODE:
            if name == "ph":
                self._characters(_GAP)
            self.code_depth += 1

    def _end(self, name: str) -> None:
        if name == "tu":
            self.finished.append(self.unit)
        elif name == "seg":
            text = _GAP_BETWEEN_WORDS.sub(" ", "".join(self.pieces or ())).replace(_GAP, "")
            _, texts = self.unit
            texts.setdefault(self.language, _LINE_BREAK.sub(" ", text).strip())
            self.pieces = None
        elif name in _NATIVE_CODE:
            self.code_depth -= 1

    def _characters(self, text: str) -> None:
        if self.pieces is not None and not self.code_depth:
            self.pieces.append(text)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._malformed(f"TMX allows no entity such as &{name};. Write out the text that it stands for.")

    def _malformed(self, fault: str) -> UserError:
        return UserError(f"{self.path}:{self.expat.CurrentLineNumber}: {fault}")
