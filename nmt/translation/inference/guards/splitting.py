"""Where to cut text: into sentences, and a sentence that is too much for the model into two."""

import re

import sentencex

from nmt.text.languages import bare_language

_MAY_END_SENTENCE = re.compile(r"[.!?;].|[^ -\u052f]").search  # in Greek, a semicolon ends a question
# The splitter keeps a quotation whole, however many sentences it has. A model would drop all but one.
_ENCLOSING = re.compile(r"""&quot;|["()\[\]]|(?<!\w)'|'(?!\w)""")
# It also takes the end of 0.85.x. or example.org/a. for an abbreviation.
_FALSE_ABBREVIATION = re.compile(r"(?:(?<=\w\w\.)|(?<=\d\.)|(?<=[/=_]))[a-z]{1,4}(?=[ ]?\.)")
_MISSING_TITLE = re.compile(r"M[sx]\.(?<!\w...)")  # and it lacks these
_MISSING_WORD = re.compile(r"\b(app?rox|incl|excl)\.(?= [a-z0-9])")
# It knows few abbreviations of other languages than these. An initial is one, and so is much before a small letter.
_WELL_SPLIT = ("en", "de")
_INITIAL = re.compile(r"(?<![^\s(.-])(?:डॉ|د|(?P<letter>[^\W\d_Я]))\.$").search  # M. Dupont
_SHORTENED = re.compile(r"(?<![^\s(.])(?:[^\W\d_]{1,3}|\d{1,3})\.$").search  # 5 млн. долларов, 2. katta
_CLAUSE_END = re.compile(r"(?:[,:)]|(?<!&quot)(?<!&apos)(?<!&amp);| [-–—]) | (?=\()|[，、；：]")
_UNSPACED_LETTER = re.compile(r"[\u0e00-\u1dff\u3040-\ud7ff](?<=\w)")
_REACH = 400  # characters either side of the middle in which to look for a clause's end


def sentences(line: str, language: str) -> list[str]:
    """The sentences of a cleaned line. Only the spaces between them are left out."""
    if not _MAY_END_SENTENCE(line):
        return [line]
    bare = _ENCLOSING.sub(lambda match: " " * len(match[0]), line)
    bare = _FALSE_ABBREVIATION.sub(lambda match: "0" * len(match[0]), bare)
    bare = _MISSING_WORD.sub(r"\1 ", _MISSING_TITLE.sub("Mr.", bare))
    cuts, end, code, is_cased = [0], 0, bare_language(language), not line.islower()
    for sentence in sentencex.segment(code, bare)[:-1]:
        last, end = end + len(sentence.rstrip()), end + len(sentence)
        gap = line[last:end]  # spaces, quotes and brackets
        if " " in gap:
            is_small = line[end : end + 3].lstrip("-–— ")[:1].islower()
            is_quotation = gap[0] != " " and is_small  # "Stop!" she said.
            if not (is_quotation or (code not in _WELL_SPLIT and _is_abbreviation(bare, last, is_small and is_cased))):
                cuts.append(last + gap.rindex(" "))
        elif line[last - 1 : last] in ("。", "！", "？"):
            cuts.append(end)
    parts = (line[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(line)], strict=True))
    return [part for part in parts if part]


def _is_abbreviation(text: str, end: int, before_small_letter: bool) -> bool:
    """Whether the word that ends there is one."""
    if (initial := _INITIAL(text, max(end - 3, 0), end)) and (not initial["letter"] or initial["letter"].isupper()):
        return True
    word = _SHORTENED(text, max(end - 4, 0), end)
    return bool(word and before_small_letter and not word[0].istitle())


def clause_boundary(text: str) -> int | None:
    """The start of the clause that is nearest to the middle, if one is near enough."""
    middle = len(text) // 2
    reach = min(_REACH, len(text) * 2 // 5)
    starts = (match.end() for match in _CLAUSE_END.finditer(text, middle - reach, middle + reach))
    return min(starts, key=lambda start: abs(start - middle), default=None)


def word_boundary(text: str) -> int | None:
    """The start of the word that is nearest to the middle. Where a script has no spaces, any letter starts one."""
    middle = len(text) // 2
    starts = [text.rfind(" ", 0, middle) + 1, text.find(" ", middle) + 1]
    if not any(starts) and (letter := _UNSPACED_LETTER.search(text, middle)):
        starts = [letter.start()]
    return min((start for start in starts if 0 < start < len(text)), key=lambda at: abs(at - middle), default=None)
