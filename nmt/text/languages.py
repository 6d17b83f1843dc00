"""The one place for language codes and names.

A tag is a code as people write it: de, deu, pt-br, zh_Hans, eng_Latn. Corpora also name their sides src, tgt or xx,
so every function takes a tag that is no language. `langcodes` is slow to import, and is imported only when needed.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from decimal import Decimal

    from babel import Locale
    from langcodes import Language

# ISO 639's codes for no language in particular, and those that in a corpus always mean a side.
_NO_LANGUAGE = {"und", "mul", "mis", "zxx", "src", "tgt", "trg"}
_MODELS_OWN = {"pob": "pt-BR", "kor-Hang": "ko"}  # OPUS-MT's and NLLB's
_RIGHT_TO_LEFT = {"Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg"}
_SYLLABLE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # of Japanese, Chinese or Korean
_LETTERS_A_SYLLABLE = 3


class Separators(NamedTuple):
    decimal: str
    group: str


def canonical(code_or_name: str) -> str | None:
    """The standard tag: de for deu_Latn, German or Deutsch, and pt-BR for pt_br. None if it is no language."""
    return from_code(code_or_name) or from_name(code_or_name)


@lru_cache(maxsize=1024)
def from_code(code: str) -> str | None:
    """The standard tag for a code. Most strings of three letters are one: see `is_well_known`."""
    import langcodes

    code = code.strip().replace("_", "-")
    code = _MODELS_OWN.get(code, code)
    if not code.isascii() or not langcodes.tag_is_valid(code):
        return None
    language = langcodes.Language.get(code, normalize=False).language
    if language is None or language in _NO_LANGUAGE or language.startswith("x-"):
        return None
    return langcodes.standardize_tag(code, macro=True)


def from_name(name: str) -> str | None:
    """The standard tag for the name of a well-known language, in any language: Svenska, Portuguese (Brazil)."""
    language, _, variety = name.strip().removesuffix(")").partition("(")
    subtags = [_code_of("language", language)]
    if variety:
        subtags.append(_code_of("territory", variety) or _code_of("script", variety))
    tag = from_code("-".join(subtags)) if all(subtags) else None
    return tag if tag and is_well_known(tag) else None


def is_well_known(tag: str) -> bool:
    """Whether Unicode's locale data names the language. It names a few hundred, and not dev, old or raw."""
    language = _parse(tag)
    return language is not None and language.has_name_data()


def is_group(tag: str) -> bool:
    """Whether the code is for a family of languages, as gmw is for West Germanic."""
    from langcodes.registry_parser import parse_registry

    language = bare_language(tag)
    return any(entry.get("Subtag") == language and entry.get("Scope") == "collection" for entry in parse_registry())


def bare_language(tag: str) -> str:
    """The language alone, in two letters where it has them: de for deu, zh for zh-Hans. Others are only lower-cased."""
    if len(tag) == 2:
        return tag.lower()
    language = _parse(tag)
    return language.language if language and language.language else tag.lower()


def same_language(first: str, second: str) -> bool:
    """Whatever the spelling, script or region: true of en, eng, en-US and eng_Latn."""
    if first.lower() == second.lower():
        return True
    return bare_language(canonical(first) or first) == bare_language(canonical(second) or second)


def best_matches(wanted: str, tags: Iterable[str]) -> list[str]:
    """Those of `tags` that `wanted` may mean. pt means pt-BR and pt-PT alike, unless pt itself is there."""
    related = [tag for tag in tags if same_language(wanted, tag)]
    return (
        [tag for tag in related if tag.lower() == wanted.lower()]
        or [tag for tag in related if canonical(tag) == canonical(wanted)]
        or [tag for tag in related if not _other_variety(wanted, tag)]
    )


def meant(wanted: str, tags: Collection[str]) -> list[str]:
    """A language alone means its usual script: zh is cmn_Hans, rather than cmn_Hant or a cmn that mixes them."""
    found, script = best_matches(wanted, tags), likely_script(wanted)
    spelt_out = [tag for tag in tags if tag.endswith((f"_{script}", f"-{script}")) and same_language(wanted, tag)]
    if len(spelt_out) == 1:
        return spelt_out
    return [tag for tag in found if likely_script(tag) == script] or found


def likely_script(tag: str) -> str | None:
    """The ISO 15924 code of the script that the language is usually written in: Latn, Cyrl, Hans, Jpan, Thai."""
    language = _parse(tag)
    return language.maximize().script if language else None


def likely_locale(tag: str) -> str:
    """The language with its region, or else with the likeliest: de-DE for de, zh-TW for zh-Hant."""
    language = _parse(tag)
    return f"{language.language}-{language.maximize().territory}" if language else tag


def is_written_in_latin(tag: str) -> bool:
    """By its own name for itself, which is quicker to look up than its script."""
    locale = _locale(tag)
    if locale and locale.language_name:
        return locale.language_name[0] < "\u0250"
    return likely_script(tag) == "Latn"


def length_in_letters(text: str) -> int:
    """About the same for a sentence and its translation, whatever their scripts."""
    return len(text) + (_LETTERS_A_SYLLABLE - 1) * len(_SYLLABLE.findall(text))


def is_right_to_left(tag: str) -> bool:
    return likely_script(tag) in _RIGHT_TO_LEFT


def language_of_region(region: str) -> str | None:
    """The language most spoken there: de for DE, pt for BR."""
    import langcodes

    return langcodes.Language.make(territory=region).maximize().language


def english_name(tag: str) -> str:
    """German for deu, Portuguese (Brazil) for pt-br, and the tag itself if it is no language."""
    language = _parse(tag)
    return language.display_name("en") if language else tag


def separators(tag: str) -> Separators | None:
    """How the language writes numbers in Western digits, by Unicode's locale data."""
    locale = _locale(tag)
    if locale is None:
        return None
    symbols = locale.number_symbols["latn"]
    return Separators(symbols["decimal"], symbols["group"])


def measure_words(tag: str) -> set[str]:
    """What follows an amount in the language: units, currencies and large numbers, such as miles, euro and million."""
    locale = _locale(tag)
    if locale is None:
        return set()
    units = [name for names in locale.unit_display_names.values() for name in names.values()]
    large = [form.pattern for forms in locale.compact_decimal_formats["long"].values() for form in forms.values()]
    return {name.split()[-1] for name in (*units, *large, *locale.currencies.values()) if name.strip()}


@cache
def scale_words(tag: str) -> dict[str, int]:
    """The language's words for large numbers, and their powers of ten: 6 for million and Millionen, 5 for लाख."""
    locale = _locale(tag)
    forms = locale.compact_decimal_formats["long"].values() if locale else []
    patterns = [(form.pattern, len(size) - 1) for by_size in forms for size, form in by_size.items()]
    return {pattern[2:]: power for pattern, power in patterns if pattern.startswith("0 ")}


def in_scale_words(value: "Decimal", tag: str) -> str:
    """14 million, or 1400万, rounded to two decimals."""
    from babel.numbers import format_compact_decimal

    return format_compact_decimal(value, format_type="long", locale=_locale(tag) or "en", fraction_digits=2)


@cache
def place_names(tag: str) -> set[str]:
    """The words in the language's names for countries and large cities."""
    locale = _locale(tag)
    if locale is None:
        return set()
    cities = [zone["city"] for zone in locale.time_zones.values() if "city" in zone]
    return {word for name in (*locale.territories.values(), *cities) for word in name.replace("-", " ").split()}


def is_currency(code: str) -> bool:
    """Whether it is one of ISO 4217's codes, such as USD."""
    english = _locale("en")
    return english is not None and code in english.currencies


@cache
def _locale(tag: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    standard = tag if len(tag) == 2 else canonical(tag) or ""
    for name in (standard, bare_language(standard)):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(name, sep="-")
    return None


def _other_variety(first: str, second: str) -> bool:
    """Whether both tags name a script or a region, and these contradict each other."""
    one, other = _parse(first), _parse(second)
    if not (one and other and (one.script or one.territory) and (other.script or other.territory)):
        return False
    if one.territory and other.territory and one.territory != other.territory:
        return True
    return likely_script(first) != likely_script(second)


def _parse(tag: str) -> "Language | None":
    import langcodes

    standard = canonical(tag)
    return langcodes.Language.get(standard) if standard else None


def _code_of(category: str, name: str) -> str:
    """The code of a language, script or territory by its exact name, or else nothing."""
    from language_data.names import normalize_name

    if name.isprintable():
        for written_in in ("en", "und"):  # und is any language, and lacks the names on which languages disagree
            if codes := _names(category, written_in).get(normalize_name(name)):
                return codes[0].decode()
    return ""


@cache
def _names(category: str, written_in: str) -> Mapping[str, list[bytes]]:
    """The index behind `langcodes.find`, which itself also accepts a name with more after it, such as Chinese food."""
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename(f"trie/{written_in}/name_to_{category}.marisa"))
