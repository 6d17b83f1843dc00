"""A corpus as a program's or a translator's file: gettext's PO and MO, or XLIFF. It is read whole."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import UserError
from nmt.text.languages import bare_language, same_language
from nmt.text.lines import read_bytes
from nmt.text.sides import fill_direction
from nmt.translation.data.corpus import OneFile, Row

if TYPE_CHECKING:
    from nmt.documents.pairs import Pair

_SIGNS = {".mo": re.compile(rb"\A(\xde\x12\x04\x95|\x95\x04\x12\xde)"), ".po": re.compile(rb'msgid\s*"')}


class Catalogue(OneFile):
    @staticmethod
    def direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
        try:
            original, translation = next(_pairs(path, None)).languages
        except (UserError, StopIteration):  # said when the file is read, if it is still so in the user's encoding
            original = translation = ""
        return fill_direction([original or "en", translation or "de"], source, target)

    def check(self, encoding: str) -> None:
        if next(self.rows(encoding), None) is None:
            raise UserError(f"{self.path}: it has no finished translations. Those marked for review are left out.")

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        """The file names its own encoding, unless the user names another than the default."""
        is_reversed = cache(self._is_reversed)
        for line, (original, translation), languages in _pairs(self.path, None if encoding == "utf-8" else encoding):
            yield (line, translation, original) if is_reversed(*languages) else (line, original, translation)

    def _is_reversed(self, original: str, translation: str) -> bool:
        def fits(first: str, second: str) -> bool:
            pairs = (original, first), (translation, second)
            return all(same_language(named, wanted) for named, wanted in pairs if named)

        forward, backward = fits(self.source, self.target), fits(self.target, self.source)
        if not (forward or backward):
            raise UserError(
                f"{self.path}: it translates from {original or 'en'} to {translation or 'an unnamed language'}, not "
                f"between {self.source} and {self.target}. Check --source and --target."
            )
        into_english = bare_language(self.target) == "en" != bare_language(self.source)
        return not forward or (backward and into_english)  # where nothing is named, the originals are English


def only_looks_like_one(path: Path) -> bool:
    """train.mo and train.po may also be one side of a corpus, in Moldavian or Polish."""
    sign = _SIGNS.get(_extension(path))
    if sign is None or not path.is_file():
        return False
    return not sign.search(next(read_bytes(path, str(path)), b"").replace(b"\0", b""))


def _pairs(path: Path, encoding: str | None) -> Iterator["Pair"]:
    from nmt.documents import pairs
    from nmt.documents.source import File

    reader = {".po": pairs.in_po, ".mo": pairs.in_mo}.get(_extension(path), pairs.in_xliff)
    return reader(File(b"".join(read_bytes(path, str(path))), str(path), encoding))


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
