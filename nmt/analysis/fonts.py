"""Installed fonts for the characters that matplotlib's own font lacks."""

import logging
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

log = logging.getLogger(__name__)

INSTALL = "Install a font that has them: on Debian and Ubuntu, `sudo apt install fonts-noto-core fonts-noto-cjk`."
NAMED = 5  # characters, in a warning


def families(texts: Iterable[str]) -> list[str]:
    """The default font, and then those that these texts need."""
    return list(dict.fromkeys([*rcParams["font.family"], *filter(None, map(_fallback, _unusual(texts)))]))


def undrawable(texts: Iterable[str]) -> list[str]:
    """The characters that no installed font has."""
    return [character for character in _unusual(texts) if not _fallback(character)]


def warn_of_boxes(texts: Iterable[str]) -> None:
    if missing := undrawable(texts):
        named = " ".join(map(repr, missing[:NAMED])) + (" and more" if len(missing) > NAMED else "")
        log.warning("No installed font has the characters %s, so they are drawn as boxes. %s", named, INSTALL)


def _unusual(texts: Iterable[str]) -> list[str]:
    default = _code_points(font_manager.findfont(font_manager.FontProperties()))
    others = (character for character in sorted(set().union(*texts)) if ord(character) not in default)
    return [character for character in others if unicodedata.category(character) != "Cf"]  # those are invisible


@cache
def _fallback(character: str) -> str | None:
    return next((_family(path) for path in _installed() if ord(character) in _code_points(path)), None)


@cache
def _installed() -> list[str]:
    """Plain ones first. They are looked up afresh, as matplotlib's list lacks whatever was installed after it."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).stem.lower()
        return "sans" not in name, "regular" not in name, path

    # macOS's LastResort has a box for every character.
    return sorted((path for path in font_manager.findSystemFonts() if "LastResort" not in path), key=rank)


@cache
def _code_points(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # a damaged font spoils no other
        font = FT2Font(path)
        if font.scalable:  # which colour emoji are not
            return frozenset(font.get_charmap())
    return frozenset()


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
